"""A study with one build's detections: matched once, then sliced."""

import numpy as np

from passline.acceptance.matcher import Matcher
from passline.acceptance.matching_rules import require_geometry
from passline.acceptance.rows import Rows
from passline.acceptance.scope import class_places, first_met
from passline.acceptance.strata import Stratified
from passline.acceptance.study import Study
from passline.base.arrays import NO_ROW, Floats, Ints
from passline.matching.outcomes import Outcomes, Status
from passline.tables.model import Detections

ANY_SCORE = -np.inf


class Bench:
    """Its answers never change; it only remembers them. A threshold of None is each object's own."""

    def __init__(self, study: Study, detections: Detections) -> None:
        self.study, self.detections = study, detections
        protocol, every = study.protocol, np.arange(len(detections), dtype=np.int32)
        scale = study.scope.objects.mm_per_pixel
        self.rows = Rows(
            detections.source, "detection", study.labels.frames, detections, every, scale, detections.classes
        )
        self.detection_class = class_places(protocol, detections.classes, detections, detections.source)
        for at, (name, own) in enumerate(protocol.classes.items()):
            if own.rule != "iou" or not self.rows.has("box.left"):
                require_geometry(own.rule, self.rows.only(self.detection_class == at), name)
        self.unmatched_exclusion = first_met(
            [(at, own) for at, own in enumerate(protocol.exclusions) if own.detections], self.rows
        )
        """For each detection, the exclusion that sets it aside if it stays unmatched, or NO_ROW."""
        self.matcher = Matcher(study, detections, self.detection_class)
        self._outcomes: dict[tuple[float, float | None], Outcomes] = {}
        self._false: dict[tuple[tuple[str, ...], float, float | None], Stratified] = {}
        self._rankings: dict[float | None, list[tuple[Ints, Ints]]] = {}

    def outcomes(self, cutoff: float, threshold: float | None = None) -> Outcomes:
        if (cutoff, threshold) not in self._outcomes:
            self._outcomes[cutoff, threshold] = self.outcomes_once(cutoff, threshold)
        return self._outcomes[cutoff, threshold]

    def outcomes_once(self, cutoff: float, threshold: float | None = None) -> Outcomes:
        """Not remembered."""
        if self.matcher.is_greedy and cutoff != ANY_SCORE:
            return self.outcomes(ANY_SCORE, threshold).at_cutoff(self.detections.score, cutoff)
        outcomes = self.matcher.outcomes(cutoff, threshold)
        excluded = np.flatnonzero(self.unmatched_exclusion != NO_ROW)
        outcomes = outcomes.with_status(excluded[outcomes.status[excluded] == Status.FALSE], Status.EXCLUDED)
        return outcomes if cutoff == ANY_SCORE else outcomes.at_cutoff(self.detections.score, cutoff)

    def false_positives(self, classes: tuple[str, ...], cutoff: float, threshold: float | None = None) -> Stratified:
        if (classes, cutoff, threshold) not in self._false:
            rows = self.outcomes(cutoff, threshold).rows(Status.FALSE)
            rows = rows[self.study.is_among(self.detection_class[rows], classes)]
            self._false[classes, cutoff, threshold] = Stratified(self.study.protocol, self.rows.only(rows))
        return self._false[classes, cutoff, threshold]

    def hits_and_false(self, name: str, threshold: float | None) -> tuple[Ints, Ints]:
        """One class's hits and false positives in a greedy toolkit's order, and each one's object or NO_ROW."""
        if threshold not in self._rankings:
            ranked = self.matcher.ranked((threshold,), self.unmatched_exclusion != NO_ROW)
            counted = [(own, (own.hit | own.false) & np.uint64(1) == 1) for own in ranked]
            self._rankings[threshold] = [(own.detections[kept], own.partner[kept]) for own, kept in counted]
        return self._rankings[threshold][self.study.class_names.index(name)]

    def closeness(self, detections: Ints, objects: Ints) -> Floats:
        """Of pairs of rows, by the rule of each object's class: an IoU, or minus a distance."""
        return self.matcher.closeness(detections, objects)
