"""The outcome table for other programs: all of it as Parquet, and the failures as CSV."""

import codecs
import io
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from passline.acceptance.bench import Bench
from passline.acceptance.diagnosis.table import OutcomeTable
from passline.base.compiled import side_by_side
from passline.report.exports import inert
from passline.tables.columns import Arrow, flat

_PLAIN = r"^[0-9A-Za-z][ -~]*$"
"""Text that `inert` would leave as it is. Most ids are, and so need no call of it."""


def outcome_tables(bench: Bench, points: tuple[tuple[str, float], ...]) -> tuple[Arrow, Arrow]:
    """A shard's part of each file."""
    tables = [OutcomeTable(bench, name, cutoff) for name, cutoff in points]
    outcomes = pa.concat_tables(side for own in tables for side in (own.labels, own.detections))
    return outcomes, pa.concat_tables(own.failures() for own in tables)


def write_outcomes(parts: Iterable[tuple[Arrow, Arrow]], parquet: BinaryIO, csv: BinaryIO) -> None:
    with ExitStack() as stack:
        writer = None
        for outcomes, failures in parts:
            rows = partial(_write_csv, failures, csv, is_start=writer is None)
            writer = writer or stack.enter_context(_parquet_writer(parquet, outcomes.schema))
            side_by_side(partial(writer.write_table, outcomes), rows)


def table_csv(table: Arrow) -> bytes:
    content = io.BytesIO()
    _write_csv(table, content, is_start=True)
    return content.getvalue()


def _parquet_writer(file: BinaryIO, schema: Any) -> Any:
    return pq.ParquetWriter(
        file,
        schema,
        use_dictionary=[field.name for field in schema if pa.types.is_dictionary(field.type)],
        column_encoding={"row": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        # Readers then see plain text columns.
        store_schema=False,
        write_batch_size=1 << 16,
    )


def _write_csv(table: Arrow, file: BinaryIO, is_start: bool) -> None:
    """Text stays text in a spreadsheet, which the byte-order mark tells that it is UTF-8."""
    columns = [_inert_column(flat(column)) for column in table.columns]
    file.write(codecs.BOM_UTF8 * is_start)
    options = pyarrow.csv.WriteOptions(include_header=is_start, batch_size=1 << 15)
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(inert, table.column_names))), file, options)


def _inert_column(column: Arrow) -> Arrow:
    if not pa.types.is_string(column.type):
        return column
    encoded = column.dictionary_encode()
    words = encoded.dictionary
    is_odd = pc.invert(pc.match_substring_regex(words, _PLAIN))
    mended = pa.array(map(inert, words.filter(is_odd).to_pylist()), pa.string())
    return pc.replace_with_mask(words, is_odd, mended).take(encoded.indices)
