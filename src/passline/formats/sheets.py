"""Tables as people save them: any common separator, a title above the header, blank rows, decimal commas."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from passline.base.arrays import Ints
from passline.base.errors import Refusal, shorten
from passline.base.files import decode_text
from passline.tables.columns import Arrow, fold

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 50


@dataclass(frozen=True)
class Sheet:
    source: str
    columns: dict[str, Arrow]
    """By folded heading, in the file's order."""
    lines: Ints
    """The line of the file that each row stands on."""

    def locate(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"


def read_sheet(content: bytes, source: str) -> Sheet:
    text = decode_text(content, source)
    try:
        separator, header_line, headings = _find_header(text, source)
        table = pyarrow.csv.read_csv(
            io.BytesIO(text.encode() + b"\n"),
            pyarrow.csv.ReadOptions(skip_rows=header_line, column_names=list(map(str, range(len(headings))))),
            pyarrow.csv.ParseOptions(separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types={str(at): pa.string() for at in range(len(headings))}),
        )
    except (pa.ArrowInvalid, csv.Error) as error:
        raise Refusal(f"{source}: {shorten(error, 200)}. Give every row as many cells as the header.") from None
    cells = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
    filled = np.array([pc.not_equal(column, "").to_numpy(zero_copy_only=False) for column in cells])
    rows = np.flatnonzero(filled.any(axis=0))
    columns: dict[str, Arrow] = {}
    for at, (heading, column) in enumerate(zip(map(fold, headings), cells, strict=True)):
        if heading in columns:
            raise Refusal(f"{source}, line {header_line}: the heading '{heading}' stands twice. Rename one.")
        if heading or filled[at].any():
            columns[heading or f"column {at + 1}"] = _with_decimal_points(column.take(rows), separator)
    return Sheet(source, columns, rows + header_line + 1)


def _find_header(text: str, source: str) -> tuple[str, int, list[str]]:
    """The separator that gives the most rows one width, and the first full row under it."""
    best: tuple[int, str, int, list[str]] | None = None
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text[: 1 << 20], newline=""), delimiter=separator)
        rows = [(reader.line_num, row) for row in islice(reader, _ROWS_SEARCHED) if "".join(row).strip()]
        widths = Counter(len(row) for _, row in rows if len(row) > 1)
        if widths:
            width, agreeing = max(widths.items(), key=lambda item: item[::-1])
            full = [(line, row) for line, row in rows if len(row) == width and sum(map(bool, map(str.strip, row))) > 1]
            if full and (best is None or agreeing > best[0]):
                best = (agreeing, separator, *full[0])
    if best is None:
        raise Refusal(f"{source}: no header row with two or more columns was found. Save the table as CSV.")
    return best[1:]


def _with_decimal_points(column: Arrow, separator: str) -> Arrow:
    if separator != "," and pc.all(pc.match_substring_regex(column, r"^([+-]?\d+(,\d+)?)?$")).as_py():
        return pc.replace_substring(column, ",", ".")
    return column
