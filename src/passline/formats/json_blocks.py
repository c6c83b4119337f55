"""The quick way through a block of JSON records whose fields are known. Helper processes run it too.

It imports msgspec and little else, so that a helper starts in a few hundredths of a second.
"""

import gc
import marshal
import mmap
import os
import re
import sys
from operator import attrgetter
from typing import Any, Literal, TypeAlias

import msgspec

Box = tuple[float, float, float, float]
Kind: TypeAlias = Literal["number", "box", "any", "unread"]
Packed: TypeAlias = tuple[int, bytes | dict[str, Any]]
"""How many records there are, and then all of them as MessagePack if they hold only numbers. Otherwise, each kept
field: numbers as MessagePack, texts joined by SEPARATOR, and anything else as a list."""
Offer: TypeAlias = tuple[int, int, Packed] | None
"""A helper's block: where in the file it starts, where the next one starts, and its records."""

LENGTH_BYTES = 8
SEPARATOR = "\0"
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*(?=\{)")
_TYPES = {"number": float, "box": Box, "any": Any, "unread": msgspec.Raw}


class Field(msgspec.Struct, frozen=True, array_like=True):
    name: str
    kind: Kind
    is_required: bool
    is_kept: bool


class Plan(msgspec.Struct, frozen=True):
    fields: tuple[Field, ...]
    is_complete: bool
    """A record with any other field does not suit the plan."""


class Job(msgspec.Struct, frozen=True):
    """A helper's share of a file: a block for each of `range(*ends)`, cut at the last gap before that place."""

    plan: Plan
    ends: tuple[int, int, int]
    block_bytes: int


class Unpacker:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._slots = {f"field{at}": field for at, field in enumerate(plan.fields)}
        members: list[Any] = [
            (slot, _TYPES[own.kind]) if own.is_required else (slot, _TYPES[own.kind], None)
            for slot, own in self._slots.items()
        ]
        names = {slot: own.name for slot, own in self._slots.items()}
        record: Any = msgspec.defstruct(
            "Record", members, rename=names, forbid_unknown_fields=plan.is_complete, gc=False, kw_only=True
        )
        self._decoder = msgspec.json.Decoder(list[record], strict=False)
        self._anchors: list[Any] = []

    def packed(self, array: bytes) -> Packed:
        """Raises msgspec's errors."""
        records = self._decoder.decode(array)
        # Python returns memory that holds no object any more, and fetching it again would add a quarter to the time.
        self._anchors = records[::256]
        if all(own.kind in ("number", "box") for own in self.plan.fields):
            return len(records), msgspec.msgpack.encode(records)
        columns: dict[str, Any] = {}
        for slot, own in self._slots.items():
            if own.is_kept:
                values = list(map(attrgetter(slot), records))
                columns[own.name] = _joined(values) if own.kind == "any" else msgspec.msgpack.encode(values)
        return len(records), columns

    def packed_if_suited(self, content: bytes | mmap.mmap, start: int, end: int) -> Packed | None:
        """None unless `content[start:end]` is whole records that all suit the plan."""
        try:
            return self.packed(b"".join((b"[", memoryview(content)[start:end], b"]")))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None


def _joined(values: list[Any]) -> str | list[Any]:
    try:
        text = SEPARATOR.join(values)
    except TypeError:
        return values
    return text if text.count(SEPARATOR) == len(values) - 1 else values


def last_gap(content: bytes | mmap.mmap, start: int, end: int) -> tuple[int, int] | None:
    """Where one record seems to end and the next to start. Only decoding up to there shows that it really does."""
    at = end
    while (at := content.rfind(b"}", start, at)) >= 0:
        if gap := _BETWEEN_RECORDS.match(content, at, end):
            return at + 1, gap.end()
    return None


def serve(job_json: str) -> None:
    """A helper's whole life. Its standard input is the file, and it writes an `Offer` for each block."""
    job = msgspec.json.decode(job_json, type=Job)
    unpacker = Unpacker(job.plan)
    gc.disable()
    # Once glibc has seen a block this large freed, it keeps smaller ones, and their pages need not be fetched again.
    bytes(16 * job.block_bytes)
    with os.fdopen(sys.stdout.fileno(), "wb") as output:
        for end in range(*job.ends):
            message = marshal.dumps(_offer(unpacker, end, job.block_bytes), 2)
            output.write(len(message).to_bytes(LENGTH_BYTES))
            output.write(message)
            output.flush()


def _offer(unpacker: Unpacker, end: int, block_bytes: int) -> Offer:
    earliest = max(end - 2 * block_bytes, 0)
    base = earliest - earliest % mmap.ALLOCATIONGRANULARITY
    with mmap.mmap(sys.stdin.fileno(), end - base, access=mmap.ACCESS_READ, offset=base) as content:
        middle = end - block_bytes - base
        before, after = last_gap(content, earliest - base, middle), last_gap(content, middle, end - base)
        if before and after and (packed := unpacker.packed_if_suited(content, before[1], after[0])):
            return base + before[1], base + after[1], packed
    return None
