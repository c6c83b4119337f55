"""What differs between two sides at each step, in words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from passline.analysis.reconciling.alignment import align, reached, same_classes, scores_of
from passline.analysis.reconciling.sides import Side
from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import counted, some_of
from passline.metrics.curves import Curve
from passline.tables.model import Boxes
from passline.toolkits.registry import behaviours, find_toolkit
from passline.toolkits.summaries import own_roles
from passline.toolkits.toolkit import Toolkit

SAME = "the same"
_ABOUT_PROTOCOLS = re.compile(r"(?<=\.) [^.]*\b(a run|confidence bound)\b[^.]*\.$")
_MATCHING_TOPICS = ("Overlap", "Matching", "Set aside", "Cap", "Fault")


@dataclass(frozen=True)
class Difference:
    topic: str
    a: str
    b: str


@dataclass(frozen=True)
class Account:
    summary: str
    """A few words."""
    differences: tuple[Difference, ...] = ()
    notes: tuple[str, ...] = ()


def of_integration(a: Side, b: Side) -> Account:
    names = [_integration_name(side) for side in (a, b)]
    if names[0] == names[1]:
        return Account(SAME)
    rules = (
        _rules(side.toolkit).get("AP", name) if side.integration is side.toolkit.integration else name
        for side, name in zip((a, b), names, strict=True)
    )
    return Account(" to ".join(names), (Difference("AP", *rules),))


def of_matching(a: Side, b: Side) -> Account:
    if a.toolkit.name == b.toolkit.name:
        return Account(SAME)
    rules = _rules(a.toolkit), _rules(b.toolkit)
    stated = {topic: tuple(own.get(topic, "None.") for own in rules) for topic in _MATCHING_TOPICS}
    return Account(f"{a.toolkit.name} to {b.toolkit.name}", _differing(stated))


def of_configuration(a: Side, b: Side) -> Account:
    stated = {
        name: tuple("none" if value is None else f"{value:.12g}" for value in (getattr(a, name), getattr(b, name)))
        for name in ("min_score", "max_detections")
    }
    differences = _differing(stated)
    if not differences:
        return Account(SAME)
    return Account(", ".join(f"{own.topic} {own.a} to {own.b}" for own in differences), differences, _already_cut(a, b))


def of_labels(a: Side, b: Side, partner: Ints) -> Account:
    """`partner` pairs the labels of the two sides."""
    if a.labels is b.labels:
        return Account(SAME)
    notes = (*_frame_notes(a, b), *_class_notes(a, b))
    stated = {
        "Frames": [len(side.labels.frames) for side in (a, b)],
        "Labels": [len(a.labels.objects), len(b.labels.objects)],
    }
    sizes = _differing({topic: tuple(f"{size:,}" for size in both) for topic, both in stated.items()})
    aside_a, aside_b = (own_roles(b.toolkit, side.labels.objects).set_aside for side in (a, b))
    marked = int((aside_a[partner != NO_ROW] != aside_b[partner[partner != NO_ROW]]).sum())
    summary = _edits(a.labels.objects, b.labels.objects, partner, marked)
    return Account(summary or ("other frames or classes" if notes else "the same boxes"), sizes, notes)


def of_detections(before: Side, after: Side, partner: Ints) -> Account:
    if before.detections is after.detections:
        return Account(SAME)
    scores = before.detections.score, after.detections.score
    stated = {
        "Detections": tuple(f"{own.size:,}" for own in scores),
        "Lowest score": tuple(f"{own.min():.6g}" if own.size else "none" for own in scores),
    }
    return Account(_edits(before.detections, after.detections, partner) or "the same boxes", _differing(stated))


def _differing(stated: Mapping[str, tuple[str, ...]]) -> tuple[Difference, ...]:
    return tuple(Difference(topic, a, b) for topic, (a, b) in stated.items() if a != b)


def _integration_name(side: Side) -> str:
    toolkit, name = side.toolkit, side.integration.name
    is_odd = side.integration is toolkit.integration and toolkit.average_precision is not Curve.average_precision
    return f"{name} ({toolkit.name.split()[0]} variant)" if is_odd else name


def _rules(toolkit: Toolkit) -> dict[str, str]:
    """Those of the listed behaviour that has the same pieces. A copy of pycocotools lists only where it departs."""

    def pieces(own: Toolkit) -> tuple[object, ...]:
        return own.name.split()[0], own.greedy, own.integration.name, own.roles, own.summarise, own.average_precision

    flat = [own for own in behaviours() if own.side_by_side]
    rules = next((own.rules for own in flat if pieces(find_toolkit(own.pinned)) == pieces(toolkit)), {})
    original = next(own.rules for own in flat if own.name == "pycocotools")
    merged = {**(original if "Rules" in rules else {}), **rules}
    return {topic: _ABOUT_PROTOCOLS.sub("", text) for topic, text in merged.items()}


def _already_cut(a: Side, b: Side) -> tuple[str, ...]:
    """A looser configuration cannot bring back detections that were never saved."""
    if np.logical_or(*a.cut_from(a.detections)).any():
        return ()
    admitted = np.logical_or(*a.cut_from(b.detections)) & ~np.logical_or(*b.cut_from(b.detections))
    if not admitted.any():
        return ()
    return (
        f"Side A's file was already cut to its configuration, so side B's looser one finds nothing more in it. What "
        f"only side B's admits ({counted(int(admitted.sum()), 'detection')}) comes in at the last step. Swap the sides "
        "to see it as configuration.",
    )


def _edits(before: Boxes, after: Boxes, partner: Ints, marked: int = 0) -> str:
    own = np.flatnonzero(partner != NO_ROW)
    counts = {
        "only in A": len(before) - own.size,
        "only in B": len(after) - own.size,
        "moved": int((before.box[own] != after.box[partner[own]]).any(axis=1).sum()),
        "set aside on one side only": marked,
        "with another score": int((scores_of(before)[own] != scores_of(after)[partner[own]]).sum()),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _frame_notes(a: Side, b: Side) -> Iterator[str]:
    rows = align(a, b).frames
    alone = (
        (a, "A", np.flatnonzero(rows == NO_ROW), "leave"),
        (b, "B", np.flatnonzero(~reached(rows, len(b.labels.frames))), "come in"),
    )
    if (rows == NO_ROW).all():
        yield "No frame has the same id or file name on both sides, so this step swaps one whole set for the other."
    for side, letter, own, moves in alone:
        if own.size:
            ids = some_of(map(side.labels.frames.id_at, own[:6].tolist()))
            yield (
                f"Only side {letter} has {counted(own.size, 'frame')} ({ids}). The labels and side {letter}'s "
                f"detections there {moves} at this step."
            )


def _class_notes(a: Side, b: Side) -> Iterator[str]:
    for letter, moves, side, other in (("A", "leave", a, b), ("B", "join", b, a)):
        own = _labelled_classes(side)
        if alone := list(compress(own, same_classes(own, _labelled_classes(other)) == NO_ROW)):
            unnamed = list(compress(alone, same_classes(alone, other.detections.classes) == NO_ROW))
            yield (
                f"Only side {letter} has labels of {counted(len(alone), 'class', 'classes')} ({some_of(alone)}). "
                f"Such classes {moves} the mean at this step"
                + (f", and so do side {letter}'s detections ({some_of(unnamed)})." if unnamed else ".")
            )


def _labelled_classes(side: Side) -> list[str]:
    return list(compress(side.labels.classes, np.bincount(side.labels.objects.category)))
