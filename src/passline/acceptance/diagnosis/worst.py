"""Single failures, worst first, for a person to look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal, TypeAlias

import numpy as np

from passline.acceptance.diagnosis.causes import CAUSE_WORDS, Cause, Failures
from passline.acceptance.diagnosis.cells import CellFailures
from passline.acceptance.diagnosis.records import Failure
from passline.acceptance.diagnosis.table import label_ids
from passline.acceptance.matching_rules import geometry_for
from passline.acceptance.measures.registry import METRICS
from passline.base.arrays import NO_ROW, Floats, Ints
from passline.matching.ordering import falling_order
from passline.protocol.classes import closeness

Kind: TypeAlias = Literal["miss", "false positive"]


@dataclass(frozen=True)
class Case:
    failure: Failure
    cell: CellFailures
    frame: int
    label: int | None
    detection: int | None
    """These three are rows."""


def kinds_that_count(metric: str) -> tuple[Kind, ...]:
    """The failures that make a metric worse."""
    own = METRICS[metric]
    misses: tuple[Kind, ...] = ("miss",) if own.needs_objects else ()
    return (*misses, "false positive") if own.sees_false_positives else misses


def worst_in(cell: CellFailures, kind: Kind, most: int) -> list[Case]:
    """The causes take turns, so that each is seen."""
    failed = cell.misses if kind == "miss" else cell.false
    if failed is None or not failed.rows.size:
        return []
    order = falling_order(_gravity(cell, kind, failed.rows))
    by_cause = [order[failed.cause[order] == cause][:most] for cause in reversed(Cause)]
    turns = np.concatenate([np.arange(own.size) for own in by_cause])
    return _cases(cell, kind, failed.only(np.concatenate(by_cause)[np.argsort(turns, kind="stable")[:most]]))


def worst_of(cells: Sequence[CellFailures], most: int) -> list[Case]:
    """The cells take turns, in their order. No label or detection is shown twice."""
    queues = [worst_in(cell, kind, 2 * most) for cell in cells for kind in kinds_that_count(cell.clause.metric)]
    chosen: list[Case] = []
    shown: set[tuple[object, ...]] = set()
    for case in filter(None, chain.from_iterable(zip_longest(*queues))):
        rows = {"label": case.label, "detection": case.detection}
        own = {(case.cell.question.bench, side, row) for side, row in rows.items() if row is not None}
        if len(chosen) < most and shown.isdisjoint(own):
            chosen.append(case)
            shown |= own
    return chosen


def _gravity(cell: CellFailures, kind: Kind, rows: Ints) -> Floats:
    """The surest false positives; the nearest or largest missed objects, unless that is a secret."""
    bench = cell.question.bench
    objects, rules = bench.study.labels.objects, bench.study.rules.of_class
    if kind != "miss":
        return bench.detections.score[rows]
    if bench.study.protocol.test_set.disclose == "nothing":
        return np.zeros(rows.size)
    in_image = (np.array(rules) == "iou")[bench.study.scope.object_class[rows]]
    distance = 0.0 if objects.cuboid is None else np.hypot(objects.cuboid[rows, 0], objects.cuboid[rows, 1])
    gravity: Floats = np.where(in_image, objects.box[rows, 2] * objects.box[rows, 3], -distance)
    return gravity


def _cases(cell: CellFailures, kind: Kind, failed: Failures) -> list[Case]:
    bench, study, is_miss = cell.question.bench, cell.question.study, kind == "miss"
    objects, found = study.labels.objects, bench.detections
    labels, detections = (failed.rows, failed.beside) if is_miss else (failed.beside, failed.rows)
    own, classes = (objects, study.scope.object_class) if is_miss else (found, bench.detection_class)
    ids = iter(label_ids(objects, labels[labels != NO_ROW]).to_pylist())
    cases = []
    for row, label, detection, cause in np.column_stack([failed.rows, labels, detections, failed.cause]).tolist():
        other = None
        if cause == Cause.WRONG_CLASS:
            other = found.classes[found.category[detection] if is_miss else objects.category[label]]
        rule = study.rules.of_class[classes[row]]
        failure = Failure(
            kind=kind,
            cause=CAUSE_WORDS[cause],
            name=study.class_names[classes[row]],
            frame=study.labels.frames.id_at(own.frame[row]),
            label_id=None if label == NO_ROW else next(ids),
            score=None if detection == NO_ROW else float(found.score[detection]),
            other_class=other,
            place=None if study.protocol.test_set.disclose == "nothing" else _place(geometry_for(rule, own)[row]),
        )
        rows = (None if at == NO_ROW else at for at in (label, detection))
        cases.append(Case(failure, cell, int(own.frame[row]), *rows))
    return cases


def overlap_of(case: Case) -> float | None:
    """By the rule of the failure's class: an IoU, or a distance. None where nothing lies beside it."""
    if case.label is None or case.detection is None:
        return None
    bench, rules = case.cell.question.bench, case.cell.question.study.rules
    rule, first = bench.study.protocol.classes[case.failure.name].rule, np.zeros(1, np.int32)
    found = geometry_for(rule, bench.detections)[[case.detection]]
    true = geometry_for(rule, bench.study.labels.objects)[[case.label]]
    return closeness(rule, float(rules.measure(rule, 1.0).between(found, true, first, first, np.zeros(1, bool))[0]))


def _place(geometry: Floats) -> tuple[float, float, float, float] | tuple[float, float, float]:
    first, second, third, *rest = geometry.tolist()
    return (first, second, third, rest[0]) if len(rest) == 1 else (first, second, third)
