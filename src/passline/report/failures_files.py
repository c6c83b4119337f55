"""The outcome table for other programs: all of it as Parquet, and the failures as CSV."""

import codecs
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from passline.acceptance.diagnosis.table import OutcomeTable
from passline.report.exports import inert
from passline.tables.columns import Arrow, flat

_PLAIN = r"^[0-9A-Za-z][ -~]*$"
"""Text that `inert` would leave as it is. Most ids are, and so need no call of it."""


def outcomes_parquet(tables: Sequence[OutcomeTable]) -> bytes:
    whole = pa.concat_tables(side for own in tables for side in (own.labels, own.detections))
    sink = pa.BufferOutputStream()
    pq.write_table(
        whole,
        sink,
        use_dictionary=[field.name for field in whole.schema if pa.types.is_dictionary(field.type)],
        column_encoding={"row": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        # Readers then see plain text columns.
        store_schema=False,
        write_batch_size=1 << 16,
    )
    return bytes(sink.getvalue())


def failures_csv(tables: Sequence[OutcomeTable]) -> bytes:
    return table_csv(pa.concat_tables(own.failures() for own in tables))


def table_csv(table: Arrow) -> bytes:
    """Text stays text in a spreadsheet, which the byte-order mark tells that it is UTF-8."""
    sink = pa.BufferOutputStream()
    columns = [_inert_column(flat(column)) for column in table.columns]
    pyarrow.csv.write_csv(pa.table(columns, names=list(map(inert, table.column_names))), sink)
    return codecs.BOM_UTF8 + bytes(sink.getvalue())


def _inert_column(column: Arrow) -> Arrow:
    if not pa.types.is_string(column.type):
        return column
    encoded = column.dictionary_encode()
    words = encoded.dictionary
    is_odd = pc.invert(pc.match_substring_regex(words, _PLAIN))
    mended = pa.array(map(inert, words.filter(is_odd).to_pylist()), pa.string())
    return pc.replace_with_mask(words, is_odd, mended).take(encoded.indices)
