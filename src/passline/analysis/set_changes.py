"""What differs between two test sets. Labels are paired by hashing whole columns, never one by one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.analysis.cases import label_in_words
from passline.analysis.changes import LOOSENS, MAY_LOOSEN, Change, Effect
from passline.analysis.rulings import tally
from passline.base.arrays import NO_ROW, Bits, Floats, Ints, Mask
from passline.base.errors import counted, shorten, some_of
from passline.tables.columns import Attributes, Column, Numbers, fold
from passline.tables.joining import rows_in
from passline.tables.model import Labels, Objects, Revision

_EXAMPLES = 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Pairs:
    """Rows of the two sets that are the same frame, or the same label."""

    old: Ints
    new: Ints


def set_changes(old: Labels, new: Labels) -> list[Change]:
    frame_in_new = rows_in(old.frames.ids.cast(pa.string()), new.frames.ids.cast(pa.string()))
    frames = _Pairs(np.flatnonzero(frame_in_new != NO_ROW), frame_in_new[frame_in_new != NO_ROW])
    changes = [
        *_frames(old, new, frames),
        *_classes(old, new),
        *_labels(old, new, frames, frame_in_new),
    ]
    if (added := new_revisions(old, new)) and not _account_for(added, changes):
        sentence = "The recorded rulings do not account for all of these changes."
        changes.append(Change(effect=MAY_LOOSEN, where="revisions", sentence=sentence))
    if lost := [own for own in old.revisions if own not in new.revisions]:
        sentence = f"The record of {counted(len(lost), 'revision')}, with the reasons, is no longer in the set."
        changes.append(Change(effect=MAY_LOOSEN, where="revisions", sentence=sentence, count=len(lost)))
    return changes


def new_revisions(old: Labels, new: Labels) -> tuple[Revision, ...]:
    return tuple(own for own in new.revisions if own not in old.revisions)


def _account_for(revisions: Sequence[Revision], changes: Sequence[Change]) -> bool:
    """By their numbers. Without ids, a corrected box shows as one label removed and one added."""
    made = tally([ruling for own in revisions for ruling in own.rulings])
    most = dict.fromkeys(("labels.box", "labels.class", "object.area"), made["Corrected"])
    most |= {"labels.removed": made["Removed."] + made["Corrected"], "labels.added": made["Added"] + made["Corrected"]}
    return all((own.count or 1) <= most.get(own.where, 0) for own in changes)


def _change(effect: Effect, where: str, what: str, rows: Ints, example: Callable[[int], str]) -> Iterator[Change]:
    """`what` follows the count, as in `3 labels` `removed`."""
    if rows.size:
        shown = "; ".join(shorten(example(row), 200) for row in rows[:_EXAMPLES].tolist())
        more = f"; and {rows.size - _EXAMPLES:,} more" * (rows.size > _EXAMPLES)
        noun = "frame" if where.startswith("frame") else "label"
        sentence = f"{counted(rows.size, noun)} {what}: {shown}{more}."
        yield Change(effect=effect, where=where, sentence=sentence, count=rows.size)


def _without(size: int, rows: Ints) -> Mask:
    left = np.ones(size, bool)
    left[rows] = False
    return left


def _frames(old: Labels, new: Labels, pairs: _Pairs) -> Iterator[Change]:
    sides: list[tuple[Effect, str, Labels, Ints]] = [
        (LOOSENS, "removed", old, pairs.old),
        # Easy frames dilute a rate, and copies narrow its bounds.
        (MAY_LOOSEN, "added", new, pairs.new),
    ]
    for effect, verb, labels, kept in sides:
        alone = _without(len(labels.frames), kept)
        what = f"{verb}, with {counted(int(alone[labels.objects.frame].sum()), 'label')}"
        yield from _change(effect, f"frames.{verb}", what, np.flatnonzero(alone), labels.frames.id_at)
    yield from _attributes(
        "frame", old.frames.attributes, new.frames.attributes, pairs, lambda row: f"frame {old.frames.id_at(row)}"
    )


def _classes(old: Labels, new: Labels) -> Iterator[Change]:
    was, now = (dict(zip(own.classes, own.class_ids or own.classes, strict=True)) for own in (old, new))
    lists = {
        "Classes no longer declared: {}.": [name for name in was if name not in now],
        "Classes newly declared: {}.": [name for name in now if name not in was],
        "Classes with another id, which changes how detections are read: {}.": [
            name for name in was if now.get(name, was[name]) != was[name]
        ],
    }
    for sentence, names in lists.items():
        if names:
            yield Change(effect=MAY_LOOSEN, where="classes", sentence=sentence.format(some_of(names, 20)))


def _labels(old: Labels, new: Labels, frames: _Pairs, frame_in_new: Ints) -> Iterator[Change]:
    was, now = old.objects, new.objects
    names = {name: at for at, name in enumerate(map(fold, (*old.classes, *new.classes)))}
    class_was, class_now = (
        np.array([names[fold(name)] for name in own.classes], np.int64)[own.objects.category] for own in (old, new)
    )
    shape_was, shape_now = _shapes(was), _shapes(now)
    frame_was = frame_in_new[was.frame]
    shared = frame_was != NO_ROW, ~_without(len(new.frames), frames.new)[now.frame]
    shapes = _hashed(frame_was, *shape_was.T), _hashed(now.frame, *shape_now.T)
    keys = [(_hashed(shapes[0], class_was), _hashed(shapes[1], class_now)), shapes]
    if "id" in was.attributes and "id" in now.attributes:
        ids = _codes(was.attributes["id"], now.attributes["id"])
        by_id = _hashed(frame_was, ids[0]), _hashed(now.frame, ids[1])
        keys = [(_hashed(keys[0][0], ids[0]), _hashed(keys[0][1], ids[1])), *keys, by_id]
    pairs = _paired(keys, *shared)
    before, after = partial(_label_at, old), partial(_label_at, new)

    def both(at: int) -> str:
        earlier, later = label_in_words(old, pairs.old[at]), after(pairs.new[at])
        return later if later.startswith(earlier) else f"{earlier} is now {later}"

    removed, added = shared[0] & _without(len(was), pairs.old), shared[1] & _without(len(now), pairs.new)
    yield from _change(LOOSENS, "labels.removed", "removed", np.flatnonzero(removed), before)
    yield from _change(MAY_LOOSEN, "labels.added", "added", np.flatnonzero(added), after)
    crowd_was, crowd_now, frame = was.crowd[pairs.old], now.crowd[pairs.new], now.frame[pairs.new]
    differences: list[tuple[Effect, str, str, Mask]] = [
        (LOOSENS, "made_crowd", "made crowd, so neither hit nor miss", crowd_now & ~crowd_was),
        (MAY_LOOSEN, "no_longer_crowd", "no longer crowd", crowd_was & ~crowd_now),
        (MAY_LOOSEN, "class", "given another class", class_was[pairs.old] != class_now[pairs.new]),
        (MAY_LOOSEN, "box", "given another box", (shape_was[pairs.old] != shape_now[pairs.new]).any(axis=1)),
        (MAY_LOOSEN, "order", "put in another order, which breaks ties", _is_out_of_order(frame, pairs.new)),
    ]
    for effect, key, what, differs in differences:
        yield from _change(effect, f"labels.{key}", what, np.flatnonzero(differs), both)
    yield from _attributes("object", was.attributes, now.attributes, pairs, before)


def _label_at(labels: Labels, row: int) -> str:
    return f"{label_in_words(labels, row)} in frame {labels.frames.id_at(labels.objects.frame[row])}"


def _is_out_of_order(frame: Ints, rows: Ints) -> Mask:
    return np.append(False, (frame[1:] == frame[:-1]) & (rows[1:] < rows[:-1]))[: rows.size]


def _shapes(objects: Objects) -> Floats:
    """(n, 11) box and cuboid. No coordinate is infinite, so that stands for an absent one and equals itself."""
    cuboid = np.full((len(objects), 7), np.nan) if objects.cuboid is None else objects.cuboid
    shapes: Floats = np.nan_to_num(np.hstack([objects.box, cuboid]), copy=False, nan=np.inf) + 0.0
    return shapes


def _hashed(*columns: Floats | Ints | Bits) -> Bits:
    """A collision could pair the wrong labels, but hides nothing: paired labels are compared in full."""
    mixed = np.zeros(columns[0].size, np.uint64)
    for column in columns:
        mixed ^= column.view(np.uint64) if column.itemsize == 8 else column.astype(np.uint64)
        mixed *= _ODD
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _paired(keys: Sequence[tuple[Bits, Bits]], old_takes_part: Mask, new_takes_part: Mask) -> _Pairs:
    """By each key in turn, among the labels that are still alone. In the order of the old set."""
    partner, is_free = np.full(old_takes_part.size, NO_ROW), new_takes_part.copy()
    for old_key, new_key in keys:
        old, new = np.flatnonzero(old_takes_part & (partner == NO_ROW)), np.flatnonzero(is_free)
        found = rows_in(pa.array(_numbered(old_key[old])), pa.array(_numbered(new_key[new])))
        partner[old[found != NO_ROW]] = new[found[found != NO_ROW]]
        is_free[partner[partner != NO_ROW]] = False
    return _Pairs(np.flatnonzero(partner != NO_ROW), partner[partner != NO_ROW])


def _numbered(keys: Bits) -> Bits:
    """Tells repeats apart, so that the second of one set is paired with the second of the other."""
    order = np.argsort(keys, kind="stable")
    ordered, repeat = keys[order], np.empty(keys.size, np.int64)
    repeat[order] = np.arange(keys.size) - np.searchsorted(ordered, ordered)
    return _hashed(keys, repeat)


def _codes(old: Column, new: Column) -> tuple[Ints, Ints]:
    """Equal values get equal numbers in both columns, and so do gaps."""
    parts = [old.to_arrow(), new.to_arrow()]
    if not (isinstance(old, Numbers) and isinstance(new, Numbers)):
        parts = [part.cast(pa.string()) for part in parts]
    codes = pc.dictionary_encode(pa.concat_arrays(parts), null_encoding="encode").indices.to_numpy().astype(np.int64)
    return codes[: len(parts[0])], codes[len(parts[0]) :]


def _attributes(
    owner: str, old: Attributes, new: Attributes, pairs: _Pairs, describe: Callable[[int], str]
) -> Iterator[Change]:
    for name in sorted(old.keys() ^ new.keys()):
        sentence = f"The attribute {owner}.{name} was {'removed' if name in old else 'added'}."
        yield Change(effect=MAY_LOOSEN, where=f"{owner}.{name}", sentence=sentence)
    for name in sorted(old.keys() & new.keys()):
        yield from _values(f"{owner}.{name}", old[name], new[name], pairs, describe)


def _values(name: str, old: Column, new: Column, pairs: _Pairs, describe: Callable[[int], str]) -> Iterator[Change]:
    was, now = _codes(old.take(pairs.old), new.take(pairs.new))

    def example(at: int) -> str:
        values = (own.text_at(rows[at]) or "nothing" for own, rows in ((old, pairs.old), (new, pairs.new)))
        return f"{' to '.join(values)} for {describe(pairs.old[at])}"

    changed = np.flatnonzero(was != now)
    yield from _change(MAY_LOOSEN, name, f"with another {name}", changed, example)
    if changed.size and name not in ("object.area", "object.id"):
        before, after = (np.count_nonzero(np.bincount(codes)) for codes in (was, now))
        if after > before:
            sentence = (
                f"The groups by {name} were split, from {before:,} into {after:,}. Where they are the independent "
                "units, the bounds get narrower with no new data."
            )
            yield Change(effect=LOOSENS, where=f"{name}.split", sentence=sentence)
