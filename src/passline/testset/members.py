"""A Parquet table inside a frozen set, read in place and straight into the arrays that will hold it."""

import io
import struct
import threading
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from passline.base.compiled import in_threads
from passline.tables.columns import Arrow, flat
from passline.testset.digest import ROWS_AT_ONCE

MOST_VALUES = 2_000_000_000
"""Rows times columns, in one table."""

_LOCAL_HEADER = struct.Struct("<26xHH")
"""Of a ZIP member. It ends with the lengths of the name and of the extra field, which come before the content."""


class _Stretch(io.RawIOBase):
    """Part of a file as a file. zipfile's own goes back to the member's start whenever it has to seek backwards."""

    def __init__(self, file: BinaryIO, lock: threading.Lock, start: int, size: int) -> None:
        self._file, self._lock, self._start, self._size, self._at = file, lock, start, size, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._at, 0)
        with self._lock:
            self._file.seek(self._start + self._at)
            content = self._file.read(left if size < 0 else min(size, left))
        self._at += len(content)
        return content


class StoredTable:
    def __init__(self, file: BinaryIO, member: zipfile.ZipInfo) -> None:
        file.seek(member.header_offset)
        start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size)))
        self._place = (file, threading.Lock(), start, member.file_size)
        parquet = pq.ParquetFile(_Stretch(*self._place))
        self._metadata, self.rows = parquet.metadata, int(parquet.metadata.num_rows)
        self.types: dict[str, Any] = {field.name: field.type for field in parquet.schema_arrow}
        if self.rows * self._metadata.num_columns > MOST_VALUES:
            raise ValueError(f"a table has over {MOST_VALUES:,} values")
        sizes = [self._metadata.row_group(group).num_rows for group in range(self._metadata.num_row_groups)]
        if sum(sizes) != self.rows or min(sizes, default=0) < 0 or len(self.types) != self._metadata.num_columns:
            raise ValueError("a table's rows or columns do not add up")
        self._starts = np.cumsum([0, *sizes]).tolist()

    def column(self, name: str, *, encoded: bool = False) -> Arrow:
        """`encoded` holds each different text only once."""
        column = self._open(read_dictionary=[name] * encoded).read([name], use_threads=False)[name]
        if len(column) != self.rows:
            raise ValueError(f"its column {name} is not whole")
        return column.combine_chunks() if encoded else flat(column)

    def fill(self, arrays: Mapping[str, np.ndarray[Any, Any]]) -> None:
        """Reads each named column into its array. A gap becomes NaN or False, and is an error among whole numbers."""

        def fill_group(group: int) -> None:
            at = self._starts[group]
            for batch in self._open().iter_batches(ROWS_AT_ONCE, [group], list(arrays), use_threads=False):
                for name, array in arrays.items():
                    array[at : at + len(batch)] = _as_numpy(batch[name], array.dtype, name)
                at += len(batch)
            if at != self._starts[group + 1]:
                raise ValueError("a table lacks some of its rows")

        in_threads(fill_group, range(self._metadata.num_row_groups if arrays else 0))

    def _open(self, **options: Any) -> Any:
        """A reader serves one thread."""
        return pq.ParquetFile(_Stretch(*self._place), metadata=self._metadata, pre_buffer=False, **options)


def _as_numpy(values: Arrow, kind: np.dtype[Any], name: str) -> Any:
    values = values.cast(pa.from_numpy_dtype(kind))
    if values.null_count and kind.kind == "i":
        raise ValueError(f"its column {name} has gaps")
    return (values.fill_null(False) if kind.kind == "b" else values).to_numpy(zero_copy_only=False)
