"""From side A's figure to side B's, changing one thing at a time.

Every stage is scored by a toolkit's own summary, and the last stage is side B. So the steps leave no remainder.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from passline.analysis.reconciling import accounts
from passline.analysis.reconciling.accounts import Account, Difference
from passline.analysis.reconciling.alignment import align, carried_over, reached, same_classes
from passline.analysis.reconciling.changes import COLUMNS, Pairs, changes_between, pairs_between
from passline.analysis.reconciling.sides import Scored, Side
from passline.base.arrays import NO_ROW, Ints
from passline.base.errors import Refusal, choices, shorten
from passline.tables.columns import Arrow

STEPS = ("integration", "matching", "configuration", "labels", "detections")
ORDER_MATTERS = (
    "The order of the steps affects their shares: each is measured with the earlier ones already made. "
    "Their sum is the same in any order."
)
WORST_SHOWN = 12

_ROUNDING_NOISE = 1e-12
_RANKING_ONLY = (
    "No outcome changes here. The figure moves because detections rank differently: by other scores, or in another "
    "order among equal scores."
)


@dataclass(frozen=True, kw_only=True)
class SideFigure:
    name: str
    labels: str
    detections: str
    toolkit: str
    integration: str
    min_score: float | None
    max_detections: int | None
    value: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ClassMove:
    name: str
    before: float | None
    """None where the class has no labels that count, and so is not in the mean."""
    after: float | None


@dataclass(frozen=True)
class Transition:
    kind: str
    """`label` or `detection`."""
    before: str
    after: str
    count: int


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    """One of STEPS."""
    before: float
    after: float
    change: float
    summary: str
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    classes: tuple[ClassMove, ...]
    """Those whose AP moves, most first."""
    labels_changed: int
    detections_changed: int
    transitions: tuple[Transition, ...]
    """The changes of outcome by kind, commonest first."""
    worst: tuple[dict[str, Any], ...]
    """The first rows of `changes`."""
    changes: Arrow = field(compare=False, repr=False)
    """A pyarrow table of every label and detection whose outcome changes, worst first."""


@dataclass(frozen=True, kw_only=True)
class Reconciliation:
    figure: str
    """`mAP50` or `mAP50-95`."""
    class_name: str | None
    a: SideFigure
    b: SideFigure
    gap: float
    """Side B's figure less side A's, and the sum of the steps' changes."""
    steps: tuple[Step, ...]

    @property
    def title(self) -> str:
        return self.figure if self.class_name is None else f"{self.figure.removeprefix('m')} of {self.class_name}"

    def to_json(self) -> bytes:
        """Everything but the full tables of changes."""
        content = asdict(replace(self, steps=tuple(replace(step, changes=None) for step in self.steps)))
        for step in content["steps"]:
            del step["changes"]
        return json.dumps(content, indent=1).encode() + b"\n"


def reconcile_sides(a: Side, b: Side, figure: str, class_name: str | None) -> Reconciliation:
    first, last = Scored(a, figure), Scored(b, figure)
    ends = _side_figure(first, class_name), _side_figure(last, class_name)
    stages = _stages(first, last)
    steps = tuple(_step(name, *both, a, b, class_name) for name, both in zip(STEPS, pairwise(stages), strict=True))
    return Reconciliation(
        figure=figure, class_name=class_name, a=ends[0], b=ends[1], gap=ends[1].value - ends[0].value, steps=steps
    )


def _stages(first: Scored, last: Scored) -> list[Scored]:
    """One before each step, and side B. Stages that are alike are one object, and are scored once."""
    a, b = first.side, last.side
    # A toolkit's oddities in the curve, such as a ramp at its end, go with its integration.
    own_matching = replace(a.toolkit, average_precision=b.toolkit.average_precision)
    carried = a.detections if a.labels is b.labels else carried_over(a, b)
    sides = [
        replace(a, toolkit=own_matching, integration=b.integration),
        replace(a, toolkit=b.toolkit, integration=b.integration),
        replace(b, labels=a.labels, detections=a.detections),
        replace(b, detections=carried),
    ]
    scored = {_makeup(a): first, _makeup(b): last}
    return [first, *(scored.setdefault(_makeup(side), Scored(side, first.figure)) for side in sides), last]


def _makeup(side: Side) -> tuple[object, ...]:
    return side.integration.name, side.toolkit.average_precision, *_what_decides_outcomes(side)


def _what_decides_outcomes(side: Side) -> tuple[object, ...]:
    return side.toolkit.name, side.min_score, side.max_detections, id(side.labels), id(side.detections)


def _side_figure(stage: Scored, class_name: str | None) -> SideFigure:
    side = stage.side
    if stage.mean is None and any(value is not None for value in stage.figures.stats.values()):
        advice = (
            "Leave out --figure, to reconcile mAP50." if stage.figures.map50 is not None else "Choose one that has."
        )
        raise Refusal(f"{side.name}: the toolkit {side.toolkit.name} has no {stage.figure}. {advice}")
    return SideFigure(
        name=side.name,
        labels=side.labels.source,
        detections=side.detections.source,
        toolkit=side.toolkit.name,
        integration=side.integration.name,
        min_score=side.min_score,
        max_detections=side.max_detections,
        value=_value(stage, class_name),
        notes=(*side.doubts, *(note for note in stage.figures.notes if not note.startswith("Precision and recall"))),
    )


def _value(stage: Scored, class_name: str | None) -> float:
    value = stage.mean
    if value is not None and class_name is not None:
        value = stage.by_class[_place(stage, class_name)]
    if value is None:
        raise Refusal(
            f"{stage.side.labels.source}: no label {f'of {shorten(class_name)} ' if class_name else ''}counts under "
            f"{stage.side.toolkit.name}, so there is no figure to reconcile. "
            + ("Choose another class, or leave out --class." if class_name else "Check that these are the labels.")
        )
    return value


def _place(stage: Scored, class_name: str) -> int:
    if (place := int(same_classes([class_name], stage.classes)[0])) == NO_ROW:
        advice = choices(class_name, stage.classes)
        raise Refusal(f"{stage.side.labels.source}: there is no class '{shorten(class_name)}'. {advice}")
    return place


def _step(name: str, before: Scored, after: Scored, a: Side, b: Side, class_name: str | None) -> Step:
    values = _value(before, class_name), _value(after, class_name)
    only = None if class_name is None else (_place(before, class_name), _place(after, class_name))
    alignment = align(before.side, after.side)
    pairs = pairs_between(before, after, alignment)
    is_alike = _what_decides_outcomes(before.side) == _what_decides_outcomes(after.side)
    changes = COLUMNS.empty_table() if is_alike else changes_between(before, after, pairs, only)
    account, transitions = _account(name, a, b, before.side, pairs), _transitions(changes)
    classes = _class_moves(before, after, alignment.classes, only)
    is_ranking_only = bool(classes) and not is_alike and not transitions
    return Step(
        name=name,
        before=values[0],
        after=values[1],
        change=values[1] - values[0],
        summary=account.summary,
        differences=account.differences,
        notes=(*account.notes, *[_RANKING_ONLY] * is_ranking_only),
        classes=classes,
        labels_changed=sum(own.count for own in transitions if own.kind == "label"),
        detections_changed=sum(own.count for own in transitions if own.kind == "detection"),
        transitions=transitions,
        worst=tuple(changes.slice(0, WORST_SHOWN).to_pylist()),
        changes=changes,
    )


def _account(name: str, a: Side, b: Side, before: Side, pairs: Pairs) -> Account:
    if name == "labels":
        return accounts.of_labels(a, b, pairs.objects)
    if name == "detections":
        return accounts.of_detections(before, b, pairs.detections)
    of_methods = {"integration": accounts.of_integration, "matching": accounts.of_matching}
    return of_methods.get(name, accounts.of_configuration)(a, b)


def _transitions(changes: Arrow) -> tuple[Transition, ...]:
    tally = changes.group_by(["kind", "before", "after"], use_threads=False).aggregate([([], "count_all")])
    every = (Transition(row["kind"], row["before"], row["after"], row["count_all"]) for row in tally.to_pylist())
    return tuple(sorted(every, key=lambda own: (-own.count, own.kind, own.before, own.after)))


def _class_moves(before: Scored, after: Scored, places: Ints, only: Sequence[int] | None) -> tuple[ClassMove, ...]:
    later, names = [*after.by_class, None], after.classes
    earlier = zip(before.classes, before.by_class, places, strict=True)
    moves = [ClassMove(name, value, later[at]) for name, value, at in earlier]
    if only:
        moves = [moves[only[0]]]
    else:
        moves += [ClassMove(names[at], None, later[at]) for at in np.flatnonzero(~reached(places, len(names)))]

    def size(move: ClassMove) -> float:
        """A class that joins or leaves the mean comes first."""
        if move.before is None or move.after is None:
            return 0.0 if move.before == move.after else np.inf
        return abs(move.after - move.before)

    return tuple(sorted((move for move in moves if size(move) > _ROUNDING_NOISE), key=size, reverse=True))
