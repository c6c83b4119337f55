"""A JSON array of flat records, as columns. It is decoded a block at a time, so memory follows the columns alone."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa

from passline.base.arrays import Floats
from passline.base.errors import Refusal, shorten
from passline.tables.columns import Arrow, fold
from passline.tables.records import Locate

BLOCK_BYTES = 1 << 18
LARGEST_RECORD_BYTES = 1 << 26
MOST_FIELDS = 1_000
Box = tuple[float, float, float, float]

_Block = tuple[int, dict[str, Any]]
_FIRST_BLOCK_BYTES = 1 << 12
_EXACT_INTEGERS = 2**53
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*(?=\{)")
_GAP = re.compile(r"\s*,?\s*")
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
_BAGS = ("attributes", "extra")
"""Fields whose members are attributes under their own names. Members of other objects are `field.member`."""


@dataclass(frozen=True)
class Shape:
    """Which fields to read."""

    required: Mapping[str, Any]
    """Each field's type: `float`, `Box` or `Any`."""
    remedy: str
    wanted: Collection[str] | None = None
    """Further fields, by folded name; None for all of them."""
    skipped: Collection[str] = field(default_factory=tuple)


def read_records(
    stream: BinaryIO, shape: Shape, locate: Locate, advance: Callable[[int], None] = lambda done: None
) -> dict[str, Any]:
    """Each `float` or `Box` field as a numpy array, and each other field as an Arrow array."""
    columns: dict[str, _Growing] = {}
    rows = 0
    for size, block in _Decoder(shape, locate).blocks(stream, advance):
        for name, values in block.items():
            columns.setdefault(name, _Growing()).add(values, rows)
        rows += size
    return {name: columns.pop(name).finished(rows, shape.required.get(name, Any)) for name in list(columns)}


def standard_json(content: bytes, source: str) -> bytes:
    """The same document with null for the NaN and Infinity that Python writes and JSON does not have."""
    try:
        return msgspec.json.encode(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{source}: this is not whole, valid JSON ({shorten(error)}). Export it again.") from None


class _Decoder:
    """Decodes into a typed record, which it fits anew whenever a block does not suit it."""

    def __init__(self, shape: Shape, locate: Locate) -> None:
        self.shape, self.locate, self.rows = shape, locate, 0
        self.kinds: dict[str, Any] = {}
        self.slots: dict[str, str] = {}
        self._is_kept = cache(self._keeps)
        self.typed: msgspec.json.Decoder[Any] | None = None

    def blocks(self, stream: BinaryIO, advance: Callable[[int], None]) -> Iterator[_Block]:
        pending = stream.read(_FIRST_BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip().removeprefix(b"[")
        while more := stream.read(max(BLOCK_BYTES if self.typed else 1, len(pending))):
            advance(len(more))
            pending += more
            if cut := _last_gap(pending):
                block, unread = self._decode(pending, cut.start() + 1)
                pending = pending[cut.start() + 1 - unread if unread else cut.end() :]
                yield block
            if len(pending) > LARGEST_RECORD_BYTES:
                raise self._broken()
        pending = pending.rstrip()
        if not pending.endswith(b"]"):
            raise self._broken()
        block, unread = self._decode(pending, len(pending) - 1)
        if unread:
            raise self._broken()
        yield block

    def _decode(self, pending: bytes, end: int) -> tuple[_Block, int]:
        """The records in `pending[:end]`, and the bytes left where that cuts a record in two."""
        columns, unread = None, 0
        if self.typed:
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                records = self.typed.decode(b"".join((b"[", memoryview(pending)[:end], b"]")))
                columns = self._columns(records)
        if columns is None or not all(map(_is_exact, (columns[name] for name in self._counting_fields()))):
            records, unread = self._decode_with_care(pending[:end])
            columns = self._columns(records)
        self.rows += len(records)
        return (len(records), columns), unread

    def _columns(self, records: list[Any]) -> dict[str, Any]:
        if records and all(kind in (float, Box) for kind in self.kinds.values()):
            return {name: values for name, values in _in_place(records, self.kinds).items() if self._is_kept(name)}
        columns: dict[str, Any] = {}
        for name in filter(self._is_kept, self.kinds):
            values, kind = list(map(attrgetter(self.slots[name]), records)), self.kinds[name]
            columns |= _flatten(name, values) if kind is Any else _in_place(values, {name: kind}, keyed=False)
        return columns

    def _counting_fields(self) -> list[str]:
        """Read as floats for speed alone: they may be ids, which a float holds only up to 2**53."""
        as_float = (name for name, kind in self.kinds.items() if kind is float and self._is_kept(name))
        return [name for name in as_float if self.shape.required.get(name, Any) is Any]

    def _keeps(self, name: str) -> bool:
        wanted = self.shape.wanted
        if name in self.shape.required or name in self.shape.skipped or wanted is None:
            return name not in self.shape.skipped
        return any(name in _BAGS or fold(name) in (full, full.partition(".")[0]) for full in wanted)

    def _fit(self, plain: list[Any]) -> msgspec.json.Decoder[Any]:
        """A field that has been a number in every record so far is decoded as one, which is far quicker."""
        records = [record for record in plain if isinstance(record, dict)]
        finds_fields = self.shape.wanted is None or bool(self.shape.wanted)
        seen = {name: None for record in records for name in record} if finds_fields else {}
        for name in {**self.shape.required, **self.kinds, **seen}:
            is_number = self.kinds.get(name, float) is float and all(_is_small_number(own.get(name)) for own in records)
            stated = self.shape.required.get(name, Any)
            otherwise = Any if self._is_kept(name) else msgspec.Raw
            self.kinds[name] = stated if stated is not Any else float if is_number else otherwise
        if len(self.kinds) > MOST_FIELDS:
            raise Refusal(f"{self.locate(self.rows)}: over {MOST_FIELDS:,} different fields. Remove the unused ones.")
        self.slots = {name: f"field{at}" for at, name in enumerate(self.kinds)}
        fields: list[Any] = [
            (self.slots[name], kind) if name in self.shape.required or kind is float else (self.slots[name], kind, None)
            for name, kind in self.kinds.items()
        ]
        rename = {slot: name for name, slot in self.slots.items()}
        record: Any = msgspec.defstruct(
            "Record", fields, rename=rename, forbid_unknown_fields=finds_fields, gc=False, kw_only=True
        )
        self.typed = msgspec.json.Decoder(list[record], strict=False)
        return self.typed

    def _decode_with_care(self, block: bytes) -> tuple[list[Any], int]:
        """For the first block, and one with a new field, a NaN, a bad record or a cut inside a record."""
        plain, at, parser = [], 0, json.JSONDecoder(parse_constant=lambda name: None)
        try:
            text = block.decode().lstrip()
            while at < len(text):
                record, at = parser.raw_decode(text, at)
                plain.append(record)
                at = _GAP.match(text, at).end()  # type: ignore[union-attr]
        except json.JSONDecodeError:
            pass  # Cut inside a record, which more bytes will complete; if they do not, the caller refuses.
        except (ValueError, RecursionError):
            raise self._broken(len(plain)) from None
        try:
            return self._fit(plain).decode(msgspec.json.encode(plain)), len(text[at:].encode())
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$[")
            row, _, member = place.rstrip("`").partition("]")
            problem = problem.replace("got `null`", "got null, NaN or infinity")
            raise Refusal(
                f"{self.locate(self.rows + int(row))}: {member.lstrip('.') or 'the record'} is not usable ({problem}) "
                f"in {shorten(json.dumps(plain[int(row)]), 200)}. {self.shape.remedy}"
            ) from None
        except (ValueError, RecursionError):
            raise self._broken() from None

    def _broken(self, further: int = 0) -> Refusal:
        return Refusal(
            f"{self.locate(self.rows + further)}: from about here the file is not whole, valid JSON in UTF-8. "
            "It may have been cut short: export it again."
        )


def _last_gap(pending: bytes) -> re.Match[bytes] | None:
    at = len(pending)
    while (at := pending.rfind(b"}", 0, at)) >= 0:
        if gap := _BETWEEN_RECORDS.match(pending, at):
            return gap
    return None


def _is_small_number(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < _EXACT_INTEGERS  # type: ignore[arg-type, operator]


def _is_exact(values: Floats) -> bool:
    return not values.size or bool(np.abs(values).max() < _EXACT_INTEGERS)


def _in_place(items: list[Any], kinds: Mapping[str, Any], keyed: bool = True) -> dict[str, Floats]:
    """Records of floats, or one field's values, as arrays.

    MessagePack writes every float as one tag and eight bytes, so all items are equally long and numpy can read them
    where they lie. That spares a Python step for each value.
    """
    packed = msgspec.msgpack.encode(items)
    if not items:
        return {name: np.empty((0, 4) if kind is Box else 0) for name, kind in kinds.items()}
    width = len(msgspec.msgpack.encode(items[0]))
    end, columns = len(packed) - width * (len(items) - 1), {}
    for name, kind in reversed(list(kinds.items())):
        shape, strides = ((len(items), 4), (width, 9)) if kind is Box else ((len(items),), (width,))
        end -= 36 if kind is Box else 9
        columns[name] = np.ndarray(shape, ">f8", packed, end + 1, strides).astype(np.float64)
        end -= (kind is Box) + keyed * len(msgspec.msgpack.encode(name))
    return columns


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
            columns |= _flatten(member if name in _BAGS else f"{name}.{member}", inner, depth + 1)
        values = [None if isinstance(value, dict) else value for value in values]
    # A member must not hide a field of the record itself.
    columns = {f"{name}.{key}" if key in ("id", "score", "bbox") else key: column for key, column in columns.items()}
    return {name: pa.array([_as_text(value) for value in values], pa.string()), **columns}


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.encode(value, order="sorted").decode().removesuffix(".0")


class _Growing:
    """One column. Numbers grow in one buffer, so that they are never held twice."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.rows = 0

    def add(self, values: Any, first_row: int) -> None:
        if first_row > self.rows:
            self.parts.append(pa.nulls(first_row - self.rows))
        if not isinstance(values, np.ndarray):
            self.parts.append(values)
        elif self.parts and isinstance(self.parts[-1], bytearray):
            self.parts[-1] += values.data
        else:
            self.parts.append(bytearray(values.data))
        self.rows = first_row + len(values)

    def finished(self, rows: int, kind: Any) -> Any:
        if kind is not Any:
            return np.frombuffer(self.parts[0]).reshape((-1, 4) if kind is Box else -1)
        self.add(pa.nulls(0), rows)
        parts = [_numbers(np.frombuffer(part)) if isinstance(part, bytearray) else part for part in self.parts]
        parts = [part for part in parts if len(part)] or parts
        kinds = {part.type for part in parts} - {pa.null()}
        common = (
            kinds.pop() if len(kinds) == 1 else pa.float64() if kinds <= {pa.int64(), pa.float64()} else pa.string()
        )
        parts = [part.cast(common, safe=False) for part in parts]
        return pa.concat_arrays(parts) if parts[1:] else parts[0]


def _numbers(values: Floats) -> Arrow:
    """Whole numbers go back to integers, where they lie and a piece at a time."""
    pieces = [values[at : at + 65_536] for at in range(0, values.size, 65_536)]
    if not all((piece == np.floor(piece)).all() for piece in pieces):
        return pa.array(values)
    for piece in pieces:
        piece.view(np.int64)[:] = piece.astype(np.int64)
    return pa.array(values.view(np.int64))
