"""How far detections lie from their objects, in the unit in which a tolerance is written."""

from dataclasses import dataclass

import numpy as np

from passline.acceptance.bench import Bench
from passline.acceptance.matching_rules import geometry_for
from passline.acceptance.rows import Rows, settled
from passline.acceptance.shards.counting import Selection
from passline.acceptance.study import Study
from passline.base.arrays import NO_ROW, Floats, Ints, Mask
from passline.base.errors import Refusal
from passline.geometry.cuboids import centre_distance, heading_differences
from passline.matching.candidates import Contest, find_candidates
from passline.matching.greedy import Greedy, Lanes, assign
from passline.matching.ordering import settle_ties
from passline.matching.outcomes import Status
from passline.protocol.values import METRES_IN
from passline.tables.model import Boxes
from passline.tables.records import first_where


@dataclass(frozen=True)
class Ruler:
    """Measures one class's errors in the image or in space, whichever gives the unit."""

    study: Study
    name: str
    unit: str | None
    """None: a share of the box's own side."""
    error: str = "total"

    @property
    def in_image(self) -> bool:
        own = self.study.protocol.classes[self.name]
        if self.error != "total" or self.unit in (None, "px"):
            return self.unit == "px" or (self.error == "total" and own.rule == "iou")
        return own.rule == "iou" and (own.size is not None or self.study.scope.objects.mm_per_pixel is not None)

    def bodies(self, boxes: Boxes, rows: Ints) -> Floats:
        """As cuboids. An image box is a flat one, in pixels."""
        own = geometry_for("iou" if self.in_image else "iou_3d", boxes).take(rows, axis=0)
        if not self.in_image:
            return own
        zeros = np.zeros(rows.size)
        return np.column_stack([own[:, :2] + own[:, 2:] / 2, zeros, own[:, 2:], zeros + 1, zeros])

    def scale(self, objects: Ints) -> Floats:
        """For each object, the unit's worth of one pixel or metre."""
        if self.unit not in METRES_IN:
            return np.ones(objects.size)
        labels, size = self.study.labels.objects, self.study.protocol.classes[self.name].size
        metres, mm_per_pixel = np.ones(objects.size), self.study.scope.objects.mm_per_pixel
        if self.in_image and size is not None:
            metres = size / np.maximum(labels.box[objects, 2], 1e-9)
        elif self.in_image and mm_per_pixel is not None:
            metres = mm_per_pixel[labels.frame[objects]] / 1000
        return metres / float(METRES_IN[str(self.unit)])

    def errors(self, bench: Bench, detections: Ints, objects: Ints) -> Floats:
        true = self.known(self.study.scope.objects.only(objects))
        found = self.known(bench.rows.only(detections))
        apart = found[:, :3] - true[:, :3]
        if self.error == "heading":
            return settled(np.degrees(heading_differences(found[:, 6], true[:, 6])))
        if self.unit is None:
            cos, sin = np.cos(true[:, 6]), np.sin(true[:, 6])
            along = np.column_stack(
                [apart[:, 0] * cos + apart[:, 1] * sin, apart[:, 1] * cos - apart[:, 0] * sin, apart[:, 2]]
            )
            return settled((np.abs(along) / np.maximum(true[:, 3:6], 1e-9)).max(axis=1, initial=0))
        axes = {"total": [0, 1, 2], "longitudinal": [0], "lateral": [1]}[self.error]
        return settled(np.sqrt(np.square(apart[:, axes]).sum(axis=1)) * self.scale(objects))

    def known(self, rows: Rows) -> Floats:
        bodies = self.bodies(rows.boxes, rows.rows) if rows.boxes is not None else np.empty((0, 7))
        if (at := first_where(np.isnan(bodies[:, 0]))) is not None:
            scale = (
                ", the class's size, or test_set.mm_per_pixel" if self.error == "total" and not self.in_image else ""
            )
            raise Refusal(
                f"{rows.describe(at)}: the {self.error} error of {self.name} in {self.unit} cannot be measured here. "
                f"Give {'2D' if self.in_image else '3D'} boxes{scale}."
            )
        return bodies


@dataclass(frozen=True)
class Errors:
    objects: Ints
    errors: Floats


def errors_of_found(bench: Bench, cell: Selection, unit: str | None, error: str) -> Errors:
    objects, found_by = cell.objects(bench.study).rows, bench.outcomes(cell.cutoff, cell.threshold).found_by
    found = objects[found_by[objects] != NO_ROW]
    ruler = Ruler(bench.study, cell.classes[0], unit, error)
    return Errors(bench.place.objects[found], ruler.errors(bench, found_by[found], found))


@dataclass(frozen=True)
class Pairs:
    objects: Ints
    closeness: Floats
    errors: Floats
    meets_rule: Mask
    meets_tolerance: Mask


def pairs_of(
    bench: Bench, name: str, tolerance: float, unit: str | None, cutoff: float, threshold: float | None
) -> Pairs:
    """The class's matches and, so that the matching rule does not choose its own evidence, its near misses."""
    study, ruler, outcomes = bench.study, Ruler(bench.study, name, unit), bench.outcomes(cutoff, threshold)
    objects = study.objects((name,)).rows.rows
    found_by = outcomes.found_by[objects]
    false = outcomes.rows(Status.FALSE)
    false = false[bench.detection_class[false] == study.class_names.index(name)]
    near = _near_misses(bench, ruler, tolerance, objects[found_by == NO_ROW], false)
    detections = np.concatenate([found_by[found_by != NO_ROW], near[0]])
    objects = np.concatenate([objects[found_by != NO_ROW], near[1]])
    closeness, errors = bench.closeness(detections, objects), ruler.errors(bench, detections, objects)
    lanes = study.rules.lanes((threshold,))
    meets_rule = closeness >= lanes.limits[lanes.rule_of_object[objects], 0]
    return Pairs(bench.place.objects[objects], closeness, errors, meets_rule, errors <= tolerance)


def _near_misses(bench: Bench, ruler: Ruler, tolerance: float, missed: Ints, false: Ints) -> tuple[Ints, Ints]:
    """By falling score, each false positive takes the nearest missed object within its size or twice the tolerance."""
    if not missed.size or not false.size:
        return false[:0], missed[:0]
    true, found = ruler.known(bench.study.scope.objects.only(missed)), ruler.known(bench.rows.only(false))
    diagonal = np.hypot(true[:, 3], true[:, 4])
    reach = np.maximum(diagonal, 2 * tolerance * (diagonal if ruler.unit is None else 1 / ruler.scale(missed)))
    none = np.zeros(missed.size, bool)
    contest = Contest(
        frames=len(bench.study.labels.frames),
        classes=1,
        object_frame=bench.study.labels.objects.frame[missed],
        object_class=np.zeros(missed.size, np.int32),
        object_box=true,
        is_region=none,
        detection_frame=bench.detections.frame[false],
        detection_class=np.zeros(false.size, np.int32),
        detection_box=found,
        score=bench.detections.score[false],
    )
    lanes = Lanes(
        limits=-reach[:, np.newaxis],
        rule_of_object=np.arange(missed.size),
        ignored=none.astype(np.uint64),
        reusable=none,
    )
    matched = assign(
        find_candidates(contest, centre_distance(float(reach.max())), -float(reach.max()), False),
        Greedy(second_choice=True, later_label_wins=False),
        lanes,
        lambda rows: settle_ties(rows, contest.detection_frame, contest.score, list(found.T)),
    )
    paired = matched.partner != NO_ROW
    return false[matched.detections[paired]], missed[matched.partner[paired]]
