"""The KITTI object benchmark, as its C++ devkit scores it: 2D, bird's-eye view, 3D and orientation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from passline.base.arrays import NO_ROW, Floats, Mask
from passline.base.errors import Refusal, counted
from passline.geometry.cuboids import BEV_IOU, IOU_3D
from passline.geometry.rectangles import IOU
from passline.matching.candidates import Batch, find_candidates
from passline.matching.greedy import Greedy
from passline.matching.kitti import assign_at
from passline.matching.pairs import Pairs, qualifying_pairs
from passline.tables.model import Detections, Labels, Objects
from passline.toolkits.spatial import toolkit as shared
from passline.toolkits.spatial.kitti_curve import CURVE, SAMPLINGS, SLOTS, Counts, counts_at, sampled_thresholds
from passline.toolkits.spatial.toolkit import Cell, SpatialToolkit, Summary, class_places, cuboids_of, numbers_of
from passline.toolkits.toolkit import Behaviour, Roles, Toolkit


@dataclass(frozen=True)
class Difficulty:
    height_px: float
    occlusion: int
    truncation: float


DIFFICULTIES = {"easy": Difficulty(40, 0, 0.15), "moderate": Difficulty(25, 1, 0.3), "hard": Difficulty(25, 2, 0.5)}
OVERLAPS = {"Car": 0.7, "Pedestrian": 0.5, "Cyclist": 0.5}
_PLACES = {"car": 0, "pedestrian": 1, "cyclist": 2}
_NEIGHBOURS = {"van": 0, "person_sitting": 1}
_MEASURES = {"iou": IOU, "bev_iou": BEV_IOU, "iou_3d": IOU_3D}
_VIEWS = {"2D": IOU, "BEV": BEV_IOU, "3D": IOU_3D}

BEHAVIOURS = (
    Behaviour(
        name="kitti",
        rules={
            "Overlap": "IoU in the image, on the ground (BEV) or in 3D. It must exceed 0.7 for Car, and 0.5 for "
            "Pedestrian and Cyclist.",
            "Matching": "Anew at each score threshold: in file order, each label takes the free detection that "
            "overlaps it most.",
            "Set aside": "Labels beyond the difficulty, Van for Car, Person_sitting for Pedestrian, detections that "
            "are too short for the difficulty, and unmatched detections on a DontCare region.",
            "AP": "In percent: the mean of the best precision from each of 40 (R40) or 11 (R11) sampled scores on.",
        },
        side_by_side=False,
    ),
)


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if version:
        return None
    return SpatialToolkit(
        name=name,
        measure=IOU,
        greedy=Greedy(second_choice=True, later_label_wins=False),
        integration=shared.own_integration("40 sampled scores"),
        named_integrations=("40-point", "11-point"),
        region_class="dontcare",
        roles=_roles,
        summarise=shared.summarising(_summarise),
        label_attributes=("truncation", "occlusion", "alpha"),
        detection_attributes=("alpha",),
        limit=shared.just_above,
        matching_rules=tuple(_MEASURES),
        measure_for=lambda rule, loosest: _MEASURES[rule],
        assign_at=assign_at,
        own_curve=CURVE,
    )


def _roles(objects: Objects, excluded: Mask) -> Roles:
    """The reader marks DontCare as a crowd."""
    return Roles(
        set_aside=objects.crowd, absent=np.zeros(len(objects), bool), reusable=objects.crowd, is_region=objects.crowd
    )


class Scoring:
    """One pair of files. Each view is matched once, across classes, and then narrowed to a class and a difficulty."""

    def __init__(self, toolkit: Toolkit, labels: Labels, detections: Detections) -> None:
        self.toolkit, self.labels, self.detections = toolkit, labels, detections
        self.regions = labels.objects.crowd | (class_places(labels.classes, labels.objects, {"dontcare": 0}) == 0)
        self.own_class = np.where(self.regions, NO_ROW, class_places(labels.classes, labels.objects, _PLACES))
        self.neighbour_of = class_places(labels.classes, labels.objects, _NEIGHBOURS)
        self.found_class = class_places(detections.classes, detections, _PLACES)
        self._batches: dict[str, list[Batch]] = {}
        self._pairs: dict[tuple[str, float], Pairs] = {}

    @cached_property
    def beyond(self) -> dict[str, dict[str, Mask]]:
        """For each difficulty, the labels that fail each of its three tests."""
        objects = self.labels.objects
        return {
            level: {
                "height": objects.box[:, 3] <= limits.height_px,
                "occlusion": numbers_of(objects, "occlusion") > limits.occlusion,
                "truncation": numbers_of(objects, "truncation") > limits.truncation,
            }
            for level, limits in DIFFICULTIES.items()
        }

    @cached_property
    def has_angles(self) -> bool:
        """One detection without alpha turns AOS off."""
        scored = numbers_of(self.labels.objects, "alpha")[self.own_class != NO_ROW]
        return not (np.isnan(numbers_of(self.detections, "alpha")).any() or np.isnan(scored).any())

    def cell(self, name: str, level: str) -> Cell:
        place = _PLACES[name.lower()]
        small = self.detections.box[:, 3] < DIFFICULTIES[level].height_px
        counts = (self.own_class == place) & ~np.logical_or.reduce(list(self.beyond[level].values()))
        return Cell(counted=counts, small=small, chargeable=(self.found_class == place) & ~small)

    def views(self, name: str) -> list[str]:
        """Those for which some detection of the class has a box."""
        own = self.found_class == _PLACES[name.lower()]
        sizes = cuboids_of(self.detections)[own, 3:6] > 0
        in_space = self.labels.objects.cuboid is not None
        has_box = {
            "2D": (self.detections.box[own, 0] >= 0).any(),
            "BEV": in_space and sizes[:, :2].all(axis=1).any(),
            "3D": in_space and sizes.all(axis=1).any(),
        }
        return [view for view in _VIEWS if has_box[view]]

    def counts(self, view: str, name: str, level: str, thresholds: Floats | None = None) -> Counts:
        """At falling score thresholds: the devkit's own, unless they are given."""
        place, cell, score = _PLACES[name.lower()], self.cell(name, level), self.detections.score
        pairs = self._qualifying(view, OVERLAPS[name])
        # The devkit tests a detection's height before its class, so a small one of any class can use up a label.
        takes_part = ((self.own_class == place) | (self.neighbour_of == place))[pairs.label]
        pairs = pairs.only(takes_part & (cell.small | cell.chargeable)[pairs.rows])
        similarity = None
        if view == "2D" and self.has_angles:
            true, found = numbers_of(self.labels.objects, "alpha"), numbers_of(self.detections, "alpha")
            similarity = np.nan_to_num((1 + np.cos(true[pairs.label] - found[pairs.rows])) / 2)
        thresholds = sampled_thresholds(pairs, cell, score) if thresholds is None else thresholds
        return counts_at(thresholds, pairs, cell, score, similarity)

    def _qualifying(self, view: str, overlap: float) -> Pairs:
        one_rule = np.zeros(self.regions.size, np.int32)
        if view not in self._batches:
            contest = replace(
                shared.cuboid_contest(self.toolkit, self.labels, self.detections),
                classes=1,
                object_class=one_rule,
                detection_class=np.zeros(len(self.detections), np.int32),
                is_region=self.regions,
            )
            if view == "2D":
                contest = replace(contest, object_box=self.labels.objects.box, detection_box=self.detections.box)
            self._batches[view] = find_candidates(contest, _VIEWS[view], min(OVERLAPS.values()), False)
        if (view, overlap) not in self._pairs:
            lanes = shared.single_lane([self.toolkit.limit(overlap)], one_rule, self.regions)
            self._pairs[view, overlap] = qualifying_pairs(self._batches[view], lanes)
        return self._pairs[view, overlap]


def _summarise(toolkit: Toolkit, labels: Labels, detections: Detections) -> Summary:
    for source, boxes in ((labels.source, labels.objects), (detections.source, detections)):
        if np.isnan(boxes.box).any():
            raise Refusal(
                f"{source}: kitti judges difficulty by the height of the 2D box, also in 3D, and 2D boxes are missing "
                "here. Add each box's projection into the image."
            )
    scoring = Scoring(toolkit, labels, detections)
    shared.require_classes(labels, scoring.own_class, OVERLAPS, toolkit.name)
    rows = {title: figures for name in OVERLAPS for title, figures in _rows(scoring, name)}
    counts = dict(_counts(scoring))
    stats = {f"{title} moderate R40": figures["moderate R40"] for title, figures in rows.items()}
    return Summary(stats=stats, rows=rows, counts=counts, notes=_notes(scoring, counts))


def _rows(scoring: Scoring, name: str) -> Iterator[tuple[str, dict[str, float | None]]]:
    levels = [level for level in DIFFICULTIES if scoring.cell(name, level).counted.any()]

    def averaged(slots: dict[str, Floats]) -> dict[str, float | None]:
        return {
            f"{level} {sampling}": 100 * float(slots[level][chosen].mean()) if level in slots else None
            for sampling, chosen in SAMPLINGS.items()
            for level in DIFFICULTIES
        }

    for view in scoring.views(name):
        counts = {level: scoring.counts(view, name, level) for level in levels}
        yield f"{name} {view}", averaged({level: own.slots(own.hits) for level, own in counts.items()})
        if view == "2D" and scoring.has_angles:
            yield f"{name} AOS", averaged({level: own.slots(own.similarity) for level, own in counts.items()})


def _counts(scoring: Scoring) -> Iterator[tuple[str, int]]:
    others = (scoring.own_class == NO_ROW) & ~scoring.regions
    yield "dontcare_regions", int(scoring.regions.sum())
    yield "neighbour_labels", int((others & (scoring.neighbour_of != NO_ROW)).sum())
    yield "labels_of_other_classes", int((others & (scoring.neighbour_of == NO_ROW)).sum())
    yield "detections_of_other_classes", int((scoring.found_class == NO_ROW).sum())
    for name, place in _PLACES.items():
        for level, tests in scoring.beyond.items():
            cell, left = scoring.cell(name, level), scoring.own_class == place
            yield f"{name}_{level}_counted", int(cell.counted.sum())
            yield f"{name}_{level}_excluded", int((left & ~cell.counted).sum())
            for reason, fails in tests.items():
                yield f"{name}_{level}_excluded_by_{reason}", int((left & fails).sum())
                left = left & ~fails
            yield f"{name}_{level}_small_detections", int((cell.small & (scoring.found_class == place)).sum())


def _notes(scoring: Scoring, counts: Mapping[str, int]) -> Iterator[str]:
    yield "Figures are in percent."
    for level, limits in DIFFICULTIES.items():
        excluded = {name: counts[f"{name}_{level}_excluded"] for name in _PLACES}
        shares = (
            f"{size:,} of {size + counts[f'{name}_{level}_counted']:,} {name}s" for name, size in excluded.items()
        )
        yield (
            f"{level.capitalize()} excludes labels up to {limits.height_px:g} px high, or with occlusion above "
            f"{limits.occlusion} or truncation above {limits.truncation:g}: {', '.join(shares)}. It also sets aside "
            f"{counted(sum(counts[f'{name}_{level}_small_detections'] for name in _PLACES), 'detection')} under "
            f"{limits.height_px:g} px."
        )
    for attribute in ("occlusion", "truncation"):
        if attribute not in scoring.labels.objects.attributes:
            yield f"The labels have no {attribute}, so none is excluded for it."
    for name in OVERLAPS:
        views = scoring.views(name)
        if omitted := [view for view in _VIEWS if view not in views]:
            yield f"{name} is not scored in {' or '.join(omitted)}: the files have no such boxes to compare."
        for level in DIFFICULTIES if views else ():
            if 0 < (objects := counts[f"{name.lower()}_{level}_counted"]) < SLOTS:
                yield (
                    f"{name}, {level}, has only {counted(objects, 'object')}. With 40 or fewer, even a perfect "
                    f"detector stays below 100: here R40 cannot exceed {2.5 * (objects - 1):g}."
                )
    if not scoring.has_angles:
        yield "AOS is not scored: some boxes have no observation angle (alpha)."
