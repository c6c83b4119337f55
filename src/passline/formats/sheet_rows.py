"""A small table that people work in, row by row and as text."""

import re
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from passline.base.errors import Refusal
from passline.formats import sources
from passline.formats.sheets import Sheet

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_preferring(source: sources.Source, worksheet: str) -> Sheet:
    """Of a workbook with several sheets, the one with this name."""
    if (path := sources.path_of(source)) and path.suffix.lower() in _WORKBOOKS:
        with suppress(Refusal):
            return sources.read_table(f"{path}#{worksheet}")
    return sources.read_table(source)


def rows_of(sheet: Sheet) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place and cells, without the apostrophe that keeps a CSV cell from being run as a formula."""
    columns = [column.cast(pa.string()).fill_null("").to_pylist() for column in sheet.columns.values()]
    for at, cells in enumerate(zip(*columns, strict=True)):
        texts = (re.sub(r"^'(?=[=+@-])", "", cell) for cell in cells)
        yield sheet.locate(at), dict(zip(sheet.columns, texts, strict=True))
