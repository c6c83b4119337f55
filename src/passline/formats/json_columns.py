"""From the decoded blocks of a JSON array to whole columns."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.arrays import Floats
from passline.formats.json_blocks import SEPARATOR, Field, Packed, Plan
from passline.tables.columns import Arrow

MOST_FIELDS = 1_000
BAGS = ("attributes", "extra")
"""Fields whose members are attributes under their own names. Members of other objects are `field.member`."""

_FLOAT_BYTES = 9
_PLAIN_KINDS = {
    frozenset[type](kinds): arrow
    for kinds, arrow in (
        ((), pa.null()),
        ((int,), pa.int64()),
        ((float,), pa.float64()),
        ((int, float), pa.float64()),
        ((str,), pa.string()),
        ((bool,), pa.bool_()),
    )
}


def columns_of(packed: Packed, plan: Plan) -> dict[str, Any]:
    """One block's kept fields: numbers and boxes as numpy arrays, and the rest as Arrow arrays."""
    rows, content = packed
    if isinstance(content, bytes):
        return _in_place(content, rows, plan.fields, keyed=True)
    columns: dict[str, Any] = {}
    for own in plan.fields:
        values = content.get(own.name)
        if isinstance(values, bytes):
            columns |= _in_place(values, rows, [own], keyed=False)
        elif isinstance(values, str):
            columns[own.name] = pc.split_pattern(pa.array([values], pa.string()), SEPARATOR).values
        elif values is not None:
            columns |= _flatten(own.name, values)
    return columns


def _in_place(packed: bytes, rows: int, fields: Sequence[Field], keyed: bool) -> dict[str, Floats]:
    """Records of floats, or one field's values, as arrays.

    MessagePack writes every float as one tag and eight bytes, so all items are equally long and numpy can read them
    where they lie. That spares a Python step for each value.
    """
    if not rows:
        return {own.name: np.empty((0, 4) if own.kind == "box" else 0) for own in fields if own.is_kept}
    end = width = len(packed) // rows
    columns = {}
    for own in reversed(fields):
        is_box = own.kind == "box"
        shape, strides = ((rows, 4), (width, _FLOAT_BYTES)) if is_box else ((rows,), (width,))
        end -= _FLOAT_BYTES * (4 if is_box else 1)
        if own.is_kept:
            columns[own.name] = _native(np.ndarray(shape, ">f8", packed, end + 1, strides))
        end -= is_box + keyed * len(msgspec.msgpack.encode(own.name))
    return columns


def _native(values: Any) -> Floats:
    native = np.empty(values.shape)
    # numpy is slow over rows as short as four.
    for target, source in zip(np.atleast_2d(native.T), np.atleast_2d(values.T), strict=True):
        target[:] = source
    return native


def _flatten(name: str, values: list[Any], depth: int = 0) -> dict[str, Arrow]:
    kind = _PLAIN_KINDS.get(frozenset(map(type, values)) - {type(None)})
    if kind is not None:
        with suppress(pa.ArrowException, OverflowError):
            return {name: pa.array(values, kind)}
    members = {member: None for value in values if isinstance(value, dict) for member in value}
    columns: dict[str, Arrow] = {}
    if depth < 3 and len(members) <= MOST_FIELDS:
        for member in members:
            inner = [value.get(member) if isinstance(value, dict) else None for value in values]
            columns |= _flatten(member if name in BAGS else f"{name}.{member}", inner, depth + 1)
        values = [None if isinstance(value, dict) else value for value in values]
    # A member must not hide a field of the record itself.
    columns = {f"{name}.{key}" if key in ("id", "score", "bbox") else key: column for key, column in columns.items()}
    return {name: pa.array([_as_text(value) for value in values], pa.string()), **columns}


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.encode(value, order="sorted").decode().removesuffix(".0")


class Growing:
    """One column. Numbers grow in one buffer, so that they are never held twice."""

    def __init__(self) -> None:
        self._parts: list[Any] = []
        self._rows = 0

    def add(self, values: Any, first_row: int, rows_expected: int = 0) -> None:
        if first_row > self._rows:
            self._parts.append(pa.nulls(first_row - self._rows))
        if isinstance(values, np.ndarray):
            if not (self._parts and isinstance(self._parts[-1], _Numbers)):
                self._parts.append(_Numbers(values.shape[1:]))
            self._parts[-1].add(values, rows_expected - first_row)
        else:
            self._parts.append(values)
        self._rows = first_row + len(values)

    def floats(self) -> Floats:
        """Where every record had a number or a box."""
        numbers: _Numbers = self._parts[0]
        return numbers.floats()

    def arrow(self, rows: int) -> Arrow:
        self.add(pa.nulls(0), rows)
        parts = [part.arrow() if isinstance(part, _Numbers) else part for part in self._parts]
        parts = [part for part in parts if len(part)] or parts
        kinds = {part.type for part in parts} - {pa.null()}
        common = (
            kinds.pop() if len(kinds) == 1 else pa.float64() if kinds <= {pa.int64(), pa.float64()} else pa.string()
        )
        parts = [part.cast(common, safe=False) for part in parts]
        return pa.concat_arrays(parts) if parts[1:] else parts[0]


class _Numbers:
    def __init__(self, row_shape: tuple[int, ...]) -> None:
        self._buffer, self._rows = np.empty((0, *row_shape)), 0

    def add(self, values: Floats, rows_to_come: int) -> None:
        end = self._rows + len(values)
        if end > len(self._buffer):
            # Room that is never written to takes no memory.
            larger = np.empty((max(2 * end, self._rows + rows_to_come * 5 // 4), *values.shape[1:]))
            larger[: self._rows] = self.floats()
            self._buffer = larger
        self._buffer[self._rows : end] = values
        self._rows = end

    def floats(self) -> Floats:
        return self._buffer[: self._rows]

    def arrow(self) -> Arrow:
        """Whole numbers go back to integers, where they lie and a piece at a time."""
        values = self.floats()
        pieces = [values[at : at + 32_768] for at in range(0, values.size, 32_768)]
        if not all((piece == np.floor(piece)).all() for piece in pieces):
            return pa.array(values)
        for piece in pieces:
            piece.view(np.int64)[:] = piece.astype(np.int64)
        return pa.array(values.view(np.int64))
