"""Agreed rulings applied to a set, giving its next revision."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from passline.analysis.added_labels import with_added
from passline.analysis.cases import (
    SAME_OBJECT,
    Case,
    Kind,
    Placed,
    Shape,
    close_pairs,
    geometry_of,
    label_in_words,
    plain_overlap,
    shape_of,
)
from passline.base.arrays import NO_ROW, Floats, Ints
from passline.base.errors import Refusal, choices
from passline.tables.building import take_objects
from passline.tables.columns import Numbers, fold
from passline.tables.model import Labels, Objects, Revision, Ruling
from passline.tables.records import to_corner_and_size

FAVOURS = " This favours the detector."
"""Ends a stored ruling that does, so that the set's digest covers the admission."""
_SAME_BOX = 0.8
"""An added label that overlaps one of another class this much is that object under another name."""


class Choice(StrEnum):
    KEEP = "keep"
    REMOVE = "remove"
    ADD = "add"
    CORRECT_BOX = "correct box"
    CHANGE_CLASS = "change class"


@dataclass(frozen=True, kw_only=True)
class Ruled:
    """A case on which every party made the same choice."""

    place: str
    case: Case
    choice: Choice
    reason: str
    name: str | None
    box: tuple[float, ...] | None
    cuboid: tuple[float, ...] | None
    attributes: Mapping[str, str]


def favourable(rulings: Sequence[Ruling]) -> int:
    return sum(own.ruling.endswith(FAVOURS) for own in rulings)


def tally(rulings: Sequence[Ruling]) -> Counter[str]:
    """By the first word of each stored ruling: `Removed.`, `Added`, `Corrected`, `Kept.` or `Left`."""
    return Counter(own.ruling.partition(" ")[0] for own in rulings)


def revised(labels: Labels, digest: str, ruled: Sequence[Ruled]) -> Labels:
    """`digest` is that of `labels`."""
    edits: dict[int, tuple[Ruled, Shape | None]] = {}
    added: list[tuple[Ruled, Shape]] = []
    record = []
    for own in ruled:
        _check_complete(own)
        shape = _outcome(labels, own)
        if own.choice is Choice.ADD and shape:
            added.append((own, shape))
        elif own.choice is not Choice.KEEP and own.case.label is not None:
            other, other_shape = edits.setdefault(own.case.label, (own, shape))
            if other_shape != shape:
                raise Refusal(f"{own.place}: {other.place} changes the same label in another way. Rule on it once.")
        record.append(_recorded(labels, own, shape))
    edited = _edited(labels, {row: shape for row, (_, shape) in edits.items() if shape})
    additions = [(own.place, own.case.frame, shape, own.attributes) for own, shape in added]
    objects = with_added(replace(labels, objects=edited), additions)
    kept = np.ones(len(objects), bool)
    kept[[row for row, (_, shape) in edits.items() if shape is None]] = False
    touched = {row: own for row, (own, shape) in edits.items() if shape}
    touched |= {row: own for row, (own, _) in enumerate(added, len(edited))}
    _refuse_twins(replace(labels, objects=objects), labels.objects, np.flatnonzero(kept), touched)
    order = np.argsort(objects.frame, kind="stable")
    objects = take_objects(objects, order[kept[order]])
    attributes = {name: column for name, column in objects.attributes.items() if column.present().any()}
    revisions = (*labels.revisions, Revision(digest, tuple(record)))
    return replace(labels, objects=replace(objects, attributes=attributes), revisions=revisions)


def _check_complete(own: Ruled) -> None:
    for problem in _problems(own):
        raise Refusal(f"{own.place}: the ruling is '{own.choice}', but {problem}")


def _problems(own: Ruled) -> Iterator[str]:
    choice, has_box = own.choice, bool(own.box or own.cuboid)
    if choice is not Choice.KEEP and not any(map(str.isalpha, own.reason)):
        yield "it has no reason. Say what the image shows."
    if choice is Choice.ADD and own.case.kind is not Kind.NO_LABEL:
        yield "this object already has a label. Choose 'correct box' or 'change class'."
    if choice not in (Choice.ADD, Choice.KEEP) and own.case.label is None:
        yield "this case has no label, and a detection cannot be changed. Choose 'keep' if the detection is wrong."
    if choice is Choice.REMOVE and own.case.kind is Kind.NO_LABEL:
        yield "this case is about a detection, which cannot be removed. Choose 'keep' if the detection is wrong."
    if choice is Choice.CORRECT_BOX and not has_box:
        yield "no corrected box is given. Fill it in."
    if choice is Choice.CHANGE_CLASS and not own.name:
        yield "no corrected class is given. Fill it in."
    if choice in (Choice.KEEP, Choice.REMOVE) and (has_box or own.name):
        yield "a corrected box or class is filled in, and would be ignored. Clear it, or change the ruling."
    if choice is not Choice.ADD and own.attributes:
        yield f"object.{next(iter(own.attributes))} is filled in, which is for added labels only. Clear it."


def _outcome(labels: Labels, own: Ruled) -> Shape | None:
    """The label as it will be; None where none is added or corrected."""
    if own.choice is Choice.ADD:
        start = own.case.detection
    else:
        start = None if own.case.label is None else shape_of(labels.objects, labels.classes, own.case.label)
    if start is None or own.choice in (Choice.KEEP, Choice.REMOVE):
        return None
    wanted = own.name or start.name
    name = wanted if wanted in labels.classes else {fold(name): name for name in labels.classes}.get(fold(wanted))
    if name is None:
        raise Refusal(
            f"{own.place}: the set has no class '{wanted}'. Give one of its own as the corrected class. "
            f"{choices(wanted, labels.classes)}"
        )
    if own.box and start.box:
        _check_box(own.place, own.box, start.box)
    shape = Shape(name, own.box or start.box, own.cuboid or start.cuboid)
    if own.choice is not Choice.ADD and str(shape) == str(start):
        raise Refusal(f"{own.place}: the correction is the label as it stands. Change it, or choose 'keep'.")
    return shape


def _check_box(place: str, box: tuple[float, ...], old: tuple[float, ...]) -> None:
    as_typed = _overlap(box, old, False)
    as_corners = tuple(to_corner_and_size(np.array([box]), "xyxy")[0].tolist())
    if min(as_corners[2:]) > 0 and _overlap(as_corners, old, False) > max(2 * as_typed, 0.3):
        raise Refusal(f"{place}: the corrected box looks like two corners. Write left, top, width and height.")
    if not as_typed:
        raise Refusal(
            f"{place}: the corrected box does not touch the box that it corrects. Write left, top, width and height, "
            "in pixels."
        )


def _overlap(first: tuple[float, ...], second: tuple[float, ...], in_3d: bool) -> float:
    row = np.zeros(1, np.int32)
    return float(plain_overlap(in_3d).between(np.array([first]), np.array([second]), row, row, np.zeros(1, bool))[0])


def _recorded(labels: Labels, own: Ruled, shape: Shape | None) -> Ruling:
    case = own.case
    is_of_detection = case.kind is Kind.NO_LABEL and own.choice in (Choice.KEEP, Choice.ADD)
    subject = (
        f"detection {case.detection}"
        if is_of_detection or case.label is None
        else f"label {label_in_words(labels, case.label)}"
    )
    done = {
        Choice.KEEP: "Left without a label." if is_of_detection else "Kept.",
        Choice.REMOVE: "Removed.",
        Choice.ADD: f"Added as {shape}.",
    }.get(own.choice, f"Corrected to {shape}.")
    ruling = done + FAVOURS * _favours_detector(labels, own, shape)
    return Ruling(labels.frames.id_at(case.frame), f"{subject}, {case.kind}", ruling, own.reason)


def _favours_detector(labels: Labels, own: Ruled, shape: Shape | None) -> bool:
    """A change to a miss or a false positive can only help. In doubt, so does a change to a match."""
    case = own.case
    if own.choice is Choice.KEEP:
        return False
    if case.is_missed or case.label is None or case.detection is None:
        return True
    old, found = shape_of(labels.objects, labels.classes, case.label), case.detection
    if shape is None or shape.name != old.name:
        return False
    sides = ((old.box, shape.box, found.box, False), (old.cuboid, shape.cuboid, found.cuboid, True))
    return any(
        _overlap(after, target, in_3d) >= _overlap(before, target, in_3d)
        for before, after, target, in_3d in sides
        if before and after and target and after != before
    )


def _edited(labels: Labels, shapes: Mapping[int, Shape]) -> Objects:
    old = labels.objects
    category, box, cuboid = old.category.copy(), old.box.copy(), None if old.cuboid is None else old.cuboid.copy()
    for row, shape in shapes.items():
        category[row], box[row] = labels.classes.index(shape.name), shape.box or np.nan
        if cuboid is not None:
            cuboid[row] = shape.cuboid or np.nan
    attributes = dict(old.attributes)
    if isinstance(stated := attributes.get("area"), Numbers):
        attributes["area"] = Numbers(_rescaled(stated.values, old.box, box))
    return replace(old, category=category, box=box, cuboid=cuboid, attributes=attributes)


def _rescaled(area: Floats, old: Floats, new: Floats) -> Floats:
    """COCO states the area of the outline. It keeps its share of the box."""
    before, after = old[:, 2] * old[:, 3], new[:, 2] * new[:, 3]
    scaled = np.divide(area * after, before, out=after.copy(), where=before > 0)
    return np.where((before == after) | np.isnan(before), area, scaled)


def _refuse_twins(labels: Labels, before: Objects, kept: Ints, touched: Mapping[int, Ruled]) -> None:
    """A second label on one object would turn a duplicate detection into a second hit."""
    objects, rows = labels.objects, np.array(list(touched), np.int64)
    in_3d = not objects.has_2d
    geometry, group = geometry_of(objects, in_3d), np.where(objects.crowd, NO_ROW, 0)
    sides = (Placed(objects.frame[own], group[own], geometry[own]) for own in (rows, kept))
    first, second, overlaps = close_pairs(next(sides), next(sides), plain_overlap(in_3d), SAME_OBJECT)
    for row, other, overlap in zip(rows[first].tolist(), kept[second].tolist(), overlaps.tolist(), strict=True):
        is_twin = objects.category[row] == objects.category[other] or (row >= len(before) and overlap >= _SAME_BOX)
        if row != other and is_twin and not _were_close(before, row, other, in_3d):
            raise Refusal(
                f"{touched[row].place}: this would give one object two labels, since "
                f"{label_in_words(labels, other)} is in the same place. Keep one of them, and correct it."
            )


def _were_close(before: Objects, row: int, other: int, in_3d: bool) -> bool:
    """Two people may stand that close, and the labeller then said so."""
    if max(row, other) >= len(before) or before.category[row] != before.category[other]:
        return False
    first, second = (tuple(own) for own in geometry_of(before, in_3d)[[row, other]].tolist())
    return _overlap(first, second, in_3d) >= SAME_OBJECT / 2
