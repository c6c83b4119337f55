"""A JSON array of flat records, as columns. It is decoded a block at a time, so memory follows the columns alone."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import numpy as np
import pyarrow as pa

from passline.base.errors import Refusal, shorten
from passline.tables.columns import Arrow, fold
from passline.tables.records import Locate

BLOCK_BYTES = 1 << 18
LARGEST_RECORD_BYTES = 1 << 26
MOST_FIELDS = 1_000
Box = tuple[float, float, float, float]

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
    decoder = _Decoder(shape, locate)
    blocks = [decoder.columns(records) for records in decoder.blocks(stream, advance)]
    sizes = [size for size, _ in blocks]
    names = {name: None for _, columns in blocks for name in columns}
    return {name: _join([columns.pop(name, None) for _, columns in blocks], sizes) for name in names}


def standard_json(content: bytes, source: str) -> bytes:
    """The same document with null for the NaN and Infinity that Python writes and JSON does not have."""
    try:
        return msgspec.json.encode(json.loads(content))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{source}: this is not whole, valid JSON ({shorten(error)}). Export it again.") from None


class _Decoder:
    """Decodes into a typed record, which it widens whenever the file shows a new field."""

    def __init__(self, shape: Shape, locate: Locate) -> None:
        self.shape, self.locate, self.rows = shape, locate, 0
        self._know(list(shape.required))

    def blocks(self, stream: BinaryIO, advance: Callable[[int], None]) -> Iterator[list[Any]]:
        pending = stream.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip().removeprefix(b"[")
        while more := stream.read(max(BLOCK_BYTES, len(pending))):
            advance(len(more))
            pending += more
            if cut := _last_gap(pending):
                records, used = self._decode(pending, cut.start() + 1, cut.end())
                pending = pending[used:]
                yield records
            if len(pending) > LARGEST_RECORD_BYTES:
                raise self._broken()
        pending = pending.rstrip()
        if not pending.endswith(b"]"):
            raise self._broken()
        records, used = self._decode(pending, len(pending) - 1, len(pending) - 1)
        if used != len(pending) - 1:
            raise self._broken()
        yield records

    def columns(self, records: list[Any]) -> tuple[int, dict[str, Any]]:
        columns: dict[str, Any] = {}
        for name, slot in self.slots.items():
            if name in self.shape.required or self._is_wanted(name):
                values = list(map(attrgetter(slot), records))
                kind = self.shape.required.get(name, Any)
                columns |= _flatten(name, values) if kind is Any else {name: _floats(values, kind)}
        return len(records), columns

    def _is_wanted(self, name: str) -> bool:
        wanted = self.shape.wanted
        if name in self.shape.skipped or wanted is None:
            return name not in self.shape.skipped
        return any(name in _BAGS or fold(name) in (full, full.partition(".")[0]) for full in wanted)

    def _know(self, names: list[str]) -> None:
        self.slots = {name: f"field{at}" for at, name in enumerate(names)}
        fields = [
            (slot, self.shape.required[name])
            if name in self.shape.required
            else (slot, Any, None)
            if self._is_wanted(name)
            else (slot, msgspec.Raw, msgspec.Raw())
            for name, slot in self.slots.items()
        ]
        record: Any = msgspec.defstruct(
            "Record",
            fields,
            rename={slot: name for name, slot in self.slots.items()},
            forbid_unknown_fields=self.shape.wanted is None or bool(self.shape.wanted),
            gc=False,
        )
        self.typed = msgspec.json.Decoder(list[record], strict=False)

    def _decode(self, pending: bytes, end: int, next_start: int) -> tuple[list[Any], int]:
        """The records in `pending[:end]`, and where the next one starts."""
        try:
            records = self.typed.decode(b"".join((b"[", memoryview(pending)[:end], b"]")))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            records, unread = self._decode_with_care(pending[:end])
            next_start = end - unread if unread else next_start
        self.rows += len(records)
        return records, next_start

    def _decode_with_care(self, block: bytes) -> tuple[list[Any], int]:
        """For a block with a new field, a NaN, a bad record, or a cut inside a record. Also gives the bytes left."""
        plain, at, parser = [], 0, json.JSONDecoder()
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
        names = {**self.slots, **{name: None for record in plain if isinstance(record, dict) for name in record}}
        if len(names) > MOST_FIELDS:
            raise Refusal(f"{self.locate(self.rows)}: over {MOST_FIELDS:,} different fields. Remove the unused ones.")
        try:
            self._know(list(names))
            return self.typed.decode(msgspec.json.encode(plain)), len(text[at:].encode())
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$[")
            row, _, member = place.rstrip("`").partition("]")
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


def _floats(values: list[Any], kind: Any) -> Any:
    """MessagePack writes a float as one tag and eight bytes, so numpy can read its output in place."""
    packed = msgspec.msgpack.encode(values)
    width, tags = (37, 2) if kind is Box else (9, 1)
    shape, strides = ((len(values), 4), (width, 9)) if kind is Box else ((len(values),), (width,))
    if not values:
        return np.empty(shape)
    return np.ndarray(shape, ">f8", packed, len(packed) - width * len(values) + tags, strides).astype(np.float64)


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


def _join(parts: list[Any], sizes: list[int]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    parts = [pa.nulls(size) if part is None else part for part, size in zip(parts, sizes, strict=True)]
    kinds = {part.type for part in parts} - {pa.null()}
    kind = kinds.pop() if len(kinds) == 1 else pa.float64() if kinds <= {pa.int64(), pa.float64()} else pa.string()
    return pa.concat_arrays([part.cast(kind, safe=False) for part in parts])
