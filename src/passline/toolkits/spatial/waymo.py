"""The Waymo Open Dataset's detection metrics: AP and APH, and their longitudinal-error-tolerant (LET) forms."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from passline.base.arrays import NO_ROW, Floats, Ints, Mask
from passline.base.compiled import in_threads
from passline.base.errors import Refusal, counted, shorten
from passline.geometry.cuboids import BEV_IOU, IOU_3D, Point, heading_differences, let_iou, longitudinal_affinities
from passline.geometry.measure import Measure
from passline.geometry.rectangles import IOU
from passline.matching.candidates import Batch, Contest, find_candidates
from passline.matching.greedy import Greedy
from passline.matching.optimal import assign_at
from passline.matching.pairs import Pairs, qualifying_pairs
from passline.tables.model import Detections, Labels, Objects
from passline.toolkits.spatial import toolkit as shared
from passline.toolkits.spatial.toolkit import SpatialToolkit, Summary, class_places, numbers_of, points_in
from passline.toolkits.spatial.waymo_curve import CURVE, area, sweep_of
from passline.toolkits.toolkit import Behaviour, Toolkit

TYPES = ("VEHICLE", "PEDESTRIAN", "SIGN", "CYCLIST")
RANGES = ("[0, 30)", "[30, 50)", "[50, +inf)")
_PLACES = {prefix + name.lower(): at for at, name in enumerate(TYPES) for prefix in ("", "type_")}
_OVERLAPS, _LET_OVERLAPS = (0.7, 0.5, 0.5, 0.5), (0.5, 0.3, 0.3, 0.3)
_RANGE_BORDERS_M = (30, 50)
_SMALLEST_SIZE_M = 0.01
_FEW_POINTS = 5
_DIFFICULTY, _NO_LABEL_ZONE = "detection_difficulty_level", "overlap_with_nlz"
_TOP_POINTS, _CAMERA = "num_top_lidar_points_in_box", "most_visible_camera_name"
_SYNCED = tuple(
    f"synced_{name}" for name in ("center_x", "center_y", "center_z", "length", "width", "height", "heading")
)

BEHAVIOURS = (
    Behaviour(
        name="waymo",
        rules={
            "Overlap": "3D IoU of at least 0.7 for vehicles and 0.5 for the others. LET-IoU, which forgives some "
            "error in depth, of at least 0.5 and 0.3.",
            "Matching": "The assignment of greatest total overlap, anew at each of 101 score cutoffs.",
            "Set aside": "Labels with no lidar points are deleted. At level 1, a level 2 label is no miss, but still "
            "a hit. Unmatched detections in a no-label zone are no false positives.",
            "AP": "The area under the curve, sloping over at most 0.05 of recall. APH weighs each hit by its "
            "heading, and APL by its depth.",
        },
        settings={
            "longitudinal_tolerance": "LET: the error in depth that is forgiven, as a share of the range. 0.1.",
            "least_tolerance_m": "LET: the least error in depth that is forgiven, in metres. 0.5.",
            "sensor": "LET: where lines of sight start, as x,y,z in metres. 1.43,0,2.18.",
        },
        side_by_side=False,
    ),
)


@dataclass(frozen=True)
class Tolerance:
    share: float = 0.1
    least_m: float = 0.5
    sensor: Point = (1.43, 0.0, 2.18)

    def affinities(self, found: Floats, true: Floats) -> Floats:
        return longitudinal_affinities(found, true, self.share, self.least_m, self.sensor)


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """The counts at each cutoff, for one type or for one type in one range."""

    objects: int
    hits: Floats
    false: Floats
    misses: Mapping[int, Floats]
    """By level."""
    credits: Mapping[str, Floats]
    """The numerator of precision, by the figure's name."""

    def figure(self, name: str, level: int) -> float:
        return area(self.credits[name], self.hits, self.false, self.misses[level])


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if version:
        return None
    tolerance = let_tolerance(settings)
    measures = {"iou": IOU, "bev_iou": BEV_IOU, "iou_3d": _measure(None), "let_iou": _measure(tolerance)}
    return SpatialToolkit(
        name=name,
        measure=IOU,
        greedy=Greedy(second_choice=True, later_label_wins=False),
        integration=shared.own_integration("101 score cutoffs"),
        named_integrations=("trapezoid",),
        roles=shared.roles_without_empty,
        summarise=shared.summarising(partial(_summarise, tolerance)),
        label_attributes=(*shared.POINTS, _DIFFICULTY, _TOP_POINTS, _CAMERA, *_SYNCED),
        detection_attributes=(_NO_LABEL_ZONE,),
        limit=_limit,
        matching_rules=tuple(measures),
        measure_for=lambda rule, loosest: measures[rule],
        assign_at=assign_at,
        own_curve=CURVE,
        affinity=tolerance.affinities,
    )


def let_tolerance(settings: Mapping[str, str]) -> Tolerance:
    def numbers(name: str, size: int, low: float, high: float, form: str) -> list[float]:
        try:
            values = [float(part) for part in settings[name].split(",")]
        except ValueError:
            values = []
        if len(values) != size or not all(low <= value <= high for value in values):
            raise Refusal(f"The setting {name} is '{shorten(settings[name])}'. Give {form}.")
        return values

    own = Tolerance()
    if (name := "longitudinal_tolerance") in settings:
        own = replace(own, share=numbers(name, 1, 0, 1, "a share from 0 to 1, such as 0.1 for 10%")[0])
    if (name := "least_tolerance_m") in settings:
        own = replace(own, least_m=numbers(name, 1, 1e-6, 1e3, "metres above 0, such as 0.5")[0])
    if (name := "sensor") in settings:
        x, y, z = numbers(name, 3, -1e3, 1e3, "x,y,z in metres, such as 1.43,0,2.18")
        own = replace(own, sensor=(x, y, z))
    return own


def _limit(overlap: float) -> float:
    """It compares in single precision, so whatever rounds to the threshold is enough."""
    single = np.float32(overlap)
    return (float(single) + float(np.nextafter(single, np.float32(0)))) / 2


def _measure(tolerance: Tolerance | None) -> Measure:
    plain = let_iou(tolerance.share, tolerance.least_m, tolerance.sensor) if tolerance else IOU_3D

    def envelope(cuboids: Floats) -> Floats:
        around = plain.envelope(cuboids)
        around[~(np.minimum(np.minimum(cuboids[:, 3], cuboids[:, 4]), cuboids[:, 5]) > _SMALLEST_SIZE_M)] = np.nan
        return around

    return replace(plain, envelope=envelope)


def breakdowns(
    toolkit: Toolkit, labels: Labels, detections: Detections, tolerance: Tolerance | None = None
) -> dict[str, Breakdown]:
    """Each type, and each type in each range. With a tolerance, the LET form."""
    objects = labels.objects
    contest = shared.cuboid_contest(toolkit, labels, detections)
    kept = points_in(objects) != 0
    if tolerance:
        contest, kept = replace(contest, object_box=_synced(objects)), _in_view(objects)
    kind = np.where(kept, class_places(labels.classes, objects, _PLACES), np.int32(NO_ROW))
    found_kind = class_places(detections.classes, detections, _PLACES)
    stated = numbers_of(objects, _DIFFICULTY)
    level_2 = np.where(stated > 0, stated > 1, points_in(objects) <= _FEW_POINTS)
    chargeable = ~_in_no_label_zone(detections)
    contest = replace(contest, classes=len(TYPES), object_class=kind, detection_class=found_kind)
    limits = [_limit(overlap) for overlap in (_LET_OVERLAPS if tolerance else _OVERLAPS)]
    batches = find_candidates(contest, _measure(tolerance), min(limits), False)
    lanes = shared.single_lane(limits, kind, contest.is_region)
    ranged = replace(
        contest,
        classes=len(TYPES) * len(RANGES),
        object_class=_with_range(kind, contest.object_box),
        detection_class=_with_range(found_kind, contest.detection_box),
    )
    count = partial(_count, level_2=level_2, chargeable=chargeable, tolerance=tolerance)
    whole = iter(count(contest, qualifying_pairs(batches, lanes)))
    by_range = iter(count(ranged, qualifying_pairs([_within_classes(own, ranged) for own in batches], lanes)))
    return {
        title: own
        for name in TYPES
        for title, own in ((name, next(whole)), *((f"{name} {span}", next(by_range)) for span in RANGES))
    }


def _with_range(kind: Ints, cuboids: Floats) -> Ints:
    """Each box goes by its own centre, so a pair across a border is a miss and a false positive."""
    span = np.searchsorted(_RANGE_BORDERS_M, np.linalg.norm(cuboids[:, :3], axis=1), side="right")
    return np.where(kind == NO_ROW, NO_ROW, kind * len(RANGES) + span).astype(np.int32)


def _synced(objects: Objects) -> Floats:
    if not all(name in objects.attributes for name in _SYNCED):
        return shared.cuboids_of(objects)
    synced = np.column_stack([numbers_of(objects, name) for name in _SYNCED])
    return np.where(np.isfinite(synced).all(axis=1, keepdims=True), synced, shared.cuboids_of(objects))


def _in_view(objects: Objects) -> Mask:
    seen: Mask = (numbers_of(objects, _TOP_POINTS) if _TOP_POINTS in objects.attributes else points_in(objects)) != 0
    return seen & objects.attributes[_CAMERA].present() if _CAMERA in objects.attributes else seen


def _in_no_label_zone(detections: Detections) -> Mask:
    column = detections.attributes.get(_NO_LABEL_ZONE)
    return np.zeros(len(detections), bool) if column is None else column.equals_any(["1"])


def _within_classes(batch: Batch, contest: Contest) -> Batch:
    """No pair qualifies that the contest's finer classes part."""
    found = np.repeat(contest.detection_class[batch.detections], np.diff(batch.starts))
    is_alike = found == contest.object_class[batch.objects][batch.label]
    return replace(batch, closeness=np.where(is_alike, batch.closeness, -np.inf))


def _count(
    contest: Contest, pairs: Pairs, *, level_2: Mask, chargeable: Mask, tolerance: Tolerance | None
) -> list[Breakdown]:
    """One for each of the contest's classes. They do not compete, so each is matched alone."""
    class_of_turn, class_of_pair = contest.detection_class[pairs.detections], contest.object_class[pairs.label]

    def breakdown(place: int) -> Breakdown:
        turns, own = np.flatnonzero(class_of_turn == place), pairs.only(class_of_pair == place)
        is_due = (contest.object_class == place) & ~contest.is_region
        found, true = contest.detection_box[own.rows], contest.object_box[own.label]
        credit = {"AP": np.ones(len(found)), "APH": 1 - heading_differences(found[:, 6], true[:, 6]) / math.pi}
        if tolerance:
            credit["APL"] = tolerance.affinities(found, true)
        rows = pairs.detections[turns]
        sweep = sweep_of(_renumbered(own, turns), own.closeness * credit.get("APL", 1.0), contest.score[rows])
        credits = {name: sweep.over_matches(value * is_due[own.label]) for name, value in credit.items()}
        due = {1: is_due & ~level_2, 2: is_due}
        return Breakdown(
            objects=int(is_due.sum()),
            hits=credits["AP"],
            false=sweep.false_positives(chargeable[rows]),
            misses={level: mask.sum() - sweep.over_matches(mask[own.label]) for level, mask in due.items()},
            credits=credits,
        )

    return in_threads(breakdown, range(contest.classes))


def _renumbered(pairs: Pairs, turns: Ints) -> Pairs:
    """As if there were no other detections than those at these turns, and no objects without a pair."""
    has_pair = np.bincount(pairs.label, minlength=pairs.objects) > 0
    return Pairs(
        detections=np.arange(turns.size),
        on_region=pairs.on_region[turns],
        objects=int(has_pair.sum()),
        turn=np.searchsorted(turns, pairs.turn),
        label=np.cumsum(has_pair)[pairs.label] - 1,
        closeness=pairs.closeness,
    )


def _summarise(tolerance: Tolerance, toolkit: Toolkit, labels: Labels, detections: Detections) -> Summary:
    objects = labels.objects
    scored = class_places(labels.classes, objects, _PLACES)
    shared.require_classes(labels, scored, TYPES, toolkit.name)
    found = class_places(detections.classes, detections, _PLACES) != NO_ROW
    shared.require_cuboids(objects, scored != NO_ROW, labels.frames, labels.source, toolkit.name)
    shared.require_cuboids(detections, found, labels.frames, detections.source, toolkit.name)
    plain, tolerant = (breakdowns(toolkit, labels, detections, own) for own in (None, tolerance))
    rows = {
        title: {
            **{f"{name} L{level}": own.figure(name, level) for level in own.misses for name in own.credits},
            **{f"LET-3D-{name}": tolerant[title].figure(name, 2) for name in tolerant[title].credits},
        }
        for title, own in plain.items()
    }
    counts = {
        "labels_of_other_classes": int((scored == NO_ROW).sum()),
        "labels_without_points": int(((scored != NO_ROW) & (points_in(objects) == 0)).sum()),
        "labels_left_out_of_let": int(((scored != NO_ROW) & ~_in_view(objects)).sum()),
        "detections_of_other_classes": int((~found).sum()),
        "detections_in_no_label_zones": int(_in_no_label_zone(detections).sum()),
        "detections_scored_below_0": int((detections.score < 0).sum()),
    }
    stats = {
        f"{title} {name}": rows[title][name] if plain[title].objects else None
        for title in TYPES
        for name in ("APH L2", "LET-3D-APL")
    }
    empty = [
        title for title, own in plain.items() if not own.objects and (title in TYPES or plain[title.split()[0]].objects)
    ]
    return Summary(stats=stats, rows=rows, counts=counts, notes=_notes(tolerance, objects, detections, counts, empty))


def _notes(
    tolerance: Tolerance, objects: Objects, detections: Detections, counts: Mapping[str, int], empty: list[str]
) -> Iterator[str]:
    yield (
        f"LET figures are at level 2. They forgive an error in depth of {100 * tolerance.share:g}% of the range, and "
        f"at least {tolerance.least_m:g} m, as seen from {tolerance.sensor}."
    )
    yield (
        f"The toolkit deletes {counted(counts['labels_without_points'], 'label')} with no lidar points. For LET it "
        f"deletes {counts['labels_left_out_of_let']:,} with no top-lidar points or no camera that sees them."
    )
    if np.isnan(points_in(objects)).all() and _DIFFICULTY not in objects.attributes:
        yield "The labels have neither point counts nor a difficulty, so all are level 1."
    if not all(name in objects.attributes for name in _SYNCED):
        yield "The labels have no camera-synchronised boxes, so LET uses their plain boxes."
    if others := counts["labels_of_other_classes"] + counts["detections_of_other_classes"]:
        yield f"{counted(others, 'box', 'boxes')} of other classes took no part."
    if ((detections.score < 0) | (detections.score > 1)).any():
        yield "Some scores lie outside 0 to 1, where the cutoffs are. Those below 0 never count."
    if empty:
        yield f"There are no labels for {', '.join(empty)}. The toolkit prints 0 there."
