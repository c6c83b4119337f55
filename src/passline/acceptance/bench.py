"""A study with one build's detections: matched once, then sliced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from passline.acceptance.rows import Rows
from passline.acceptance.scope import class_places, first_met
from passline.acceptance.strata import Stratified
from passline.acceptance.study import Study
from passline.base.arrays import NO_ROW, Bits, Floats, Ints
from passline.matching.candidates import Contest, Shard, find_candidates
from passline.matching.greedy import Lanes, assign
from passline.matching.ordering import settle_ties
from passline.matching.outcomes import Outcomes, Status, outcomes_of
from passline.tables.columns import Numbers
from passline.tables.model import Detections

ANY_SCORE = -np.inf
TEN_THRESHOLDS = tuple(percent / 100 for percent in range(50, 100, 5))


@dataclass(frozen=True)
class Ranked:
    """One class's detections in the toolkit's order, with a lane for each threshold."""

    detections: Ints
    hit: Bits
    false: Bits
    partner: Ints
    """In lane 0."""


class Bench:
    """Its answers never change; it only remembers them."""

    def __init__(self, study: Study, detections: Detections) -> None:
        self.study, self.detections = study, detections
        scope, protocol = study.scope, study.protocol
        frames, every = study.labels.frames, np.arange(len(detections), dtype=np.int32)
        self.rows = Rows(detections.source, "detection", frames, detections, every, scope.objects.mm_per_pixel)
        self.detection_class = class_places(protocol, detections.classes, detections, detections.source)
        self.unmatched_exclusion = first_met(
            [(at, own) for at, own in enumerate(protocol.exclusions) if own.detections], self.rows
        )
        """For each detection, the exclusion that sets it aside if it stays unmatched, or NO_ROW."""
        self._outcomes: dict[float, Outcomes] = {}
        self._false: dict[tuple[tuple[str, ...], float], Stratified] = {}
        self._rankings: dict[float | None, list[tuple[Ints, Ints]]] = {}

    def outcomes(self, cutoff: float) -> Outcomes:
        """Under each class's own rule. Tied scores go by box, so row order changes no count."""
        if cutoff not in self._outcomes:
            self._outcomes[cutoff] = (
                self._at_any_score()
                if cutoff == ANY_SCORE
                else self.outcomes(ANY_SCORE).at_cutoff(self.detections.score, cutoff)
            )
        return self._outcomes[cutoff]

    def false_positives(self, classes: tuple[str, ...], cutoff: float) -> Stratified:
        if (classes, cutoff) not in self._false:
            rows = self.outcomes(cutoff).rows(Status.FALSE)
            rows = rows[self.study.is_among(self.detection_class[rows], classes)]
            self._false[classes, cutoff] = Stratified(self.study.protocol, self.rows.only(rows))
        return self._false[classes, cutoff]

    def ranked(self, thresholds: tuple[float | None, ...]) -> Iterator[Ranked]:
        """For each class. A threshold of None is the class's own."""
        matched = assign(self._shards, self.study.toolkit.greedy, self._lanes(thresholds))
        false = ~(matched.hit | matched.absorbed)
        false[self.unmatched_exclusion[matched.detections] != NO_ROW] = 0
        for order in self._class_orders:
            yield Ranked(matched.detections[order], matched.hit[order], false[order], matched.partner[order])

    def hits_and_false(self, name: str, threshold: float | None) -> tuple[Ints, Ints]:
        """One class's hits and false positives in the toolkit's order, and each one's object or NO_ROW."""
        if threshold not in self._rankings:
            counted = [(own, (own.hit | own.false) & np.uint64(1) == 1) for own in self.ranked((threshold,))]
            self._rankings[threshold] = [(own.detections[kept], own.partner[kept]) for own, kept in counted]
        return self._rankings[threshold][self.study.class_names.index(name)]

    @cached_property
    def contest(self) -> Contest:
        study, scope = self.study, self.study.scope
        whole = study.toolkit.contest(study.labels, self.detections, scope.roles)
        left_out, none = scope.frame_exclusion != NO_ROW, np.int32(NO_ROW)
        deleted = scope.roles.absent & (scope.object_exclusion == NO_ROW)
        return replace(
            whole,
            classes=len(study.class_names),
            object_class=np.where(deleted, none, scope.object_class),
            detection_class=np.where(left_out[self.detections.frame], none, self.detection_class),
        )

    @cached_property
    def _shards(self) -> list[Shard]:
        toolkit, clauses = self.study.toolkit, self.study.protocol.clauses.values()
        lowest = self._lanes((None, TEN_THRESHOLDS[0], *{min(own.iou) for own in clauses if own.iou})).limits.min()
        return find_candidates(self.contest, toolkit.measure, lowest, toolkit.greedy.later_label_wins)

    @cached_property
    def _class_orders(self) -> list[Ints]:
        rows = np.concatenate([shard.detections for shard in self._shards])
        return self.study.toolkit.rank_classes(self.contest, rows)

    def _lanes(self, thresholds: Sequence[float | None]) -> Lanes:
        study, scope = self.study, self.study.scope
        limits = [
            [study.toolkit.limit(rule.iou if threshold is None else threshold) for threshold in thresholds]
            for rule in study.protocol.classes.values()
        ]
        return Lanes(
            limits=np.array(limits),
            rule_of_object=scope.object_class,
            ignored=np.where(scope.counts, np.uint64(0), ~np.uint64(0)),
            reusable=scope.roles.reusable,
        )

    def _at_any_score(self) -> Outcomes:
        detections = self.detections
        keys: list[Floats] = [*detections.box.T]
        for _, column in sorted(detections.attributes.items()):
            keys.append(column.values if isinstance(column, Numbers) else column.groups().astype(np.float64))
        matched = assign(
            self._shards,
            self.study.toolkit.greedy,
            self._lanes((None,)),
            lambda rows: settle_ties(rows, detections.frame, detections.score, keys),
        )
        outcomes = outcomes_of(matched, len(detections), len(self.study.labels.objects))
        excluded = np.flatnonzero(self.unmatched_exclusion != NO_ROW)
        return outcomes.with_status(excluded[outcomes.status[excluded] == Status.FALSE], Status.EXCLUDED)
