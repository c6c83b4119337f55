"""nuScenes detection, as nuscenes-devkit scores it with the configuration detection_cvpr_2019."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from passline.base.arrays import NO_ROW, Floats, Ints, Mask
from passline.base.errors import counted
from passline.geometry.cuboids import centre_distance, ground_distances, heading_differences
from passline.geometry.rectangles import IOU
from passline.matching.candidates import find_candidates
from passline.matching.greedy import Greedy, Lanes, assign
from passline.metrics.curves import Curve
from passline.metrics.integration import Integration
from passline.tables.columns import fold_all
from passline.tables.joining import rows_in
from passline.tables.model import Boxes, Detections, Labels, Objects
from passline.toolkits.spatial import toolkit as shared
from passline.toolkits.spatial.nuscenes_filters import PLACES, STATES, Filtered, check_submission, filtered
from passline.toolkits.spatial.toolkit import SpatialToolkit, Summary, class_places, cuboids_of, numbers_of
from passline.toolkits.summaries import mean
from passline.toolkits.toolkit import Behaviour, Toolkit

VERSION = "1.2.0"
DISTANCES_M = (2.0, 0.5, 1.0, 4.0)
"""The errors come from the matching at 2 m, which is therefore lane 0."""
ERRORS = ("ATE", "ASE", "AOE", "AVE", "AAE")
_UNDEFINED = {"traffic_cone": ("AOE", "AVE", "AAE"), "barrier": ("AVE", "AAE")}
_RECALLS = np.linspace(0, 1, 101)
_FIRST_POINT, _LEAST_PRECISION = 11, 0.1
_INTEGRATION = shared.own_integration("90-point above 10% recall and precision")
_ATTRIBUTES = (*shared.POINTS, "velocity_x", "velocity_y", "attribute_name")

BEHAVIOURS = (
    Behaviour(
        name="nuscenes",
        versions=VERSION,
        example=VERSION,
        rules={
            "Overlap": "None: the centres must be less than 0.5, 1, 2 or 4 m apart on the ground.",
            "Matching": "By falling score, each detection takes the nearest label that is still free.",
            "Set aside": "Boxes beyond their class's range, labels with no sensor points, and cycles in a bicycle "
            "rack are deleted.",
            "AP": "Precision above 0.1, interpolated at 90 recall values above 0.1. A class with no labels counts "
            "as 0. NDS joins mAP with five errors of the hits at 2 m.",
        },
        side_by_side=False,
    ),
)


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if version != VERSION:
        return None
    return SpatialToolkit(
        name=f"{name} {version}",
        measure=IOU,
        greedy=Greedy(second_choice=True, later_label_wins=False),
        integration=_INTEGRATION,
        named_integrations=("101-point",),
        roles=shared.roles_without_empty,
        summarise=shared.summarising(_summarise),
        label_attributes=(*_ATTRIBUTES, "bicycle_racks", "pitch", "roll"),
        detection_attributes=_ATTRIBUTES,
        limit=shared.just_above,
        ties_by_file_order=True,
        later_detection_first=True,
        average_precision=average_precision,
        matching_rules=("centre_distance",),
        measure_for=lambda rule, loosest: centre_distance(abs(loosest)),
    )


def average_precision(curve: Curve, integration: Integration) -> float | None:
    if integration.name != _INTEGRATION.name or not curve.objects:
        return curve.average_precision(integration)
    is_hit = np.zeros(curve.false_before.size + curve.false_total, bool)
    is_hit[curve.false_before + np.arange(curve.false_before.size)] = True
    return _own_ap(is_hit, curve.objects)


def _own_ap(is_hit: Mask, objects: int) -> float:
    if not is_hit.any():
        return 0.0
    hits = np.cumsum(is_hit)
    precision = np.interp(_RECALLS, hits / objects, hits / np.arange(1, hits.size + 1), right=0)
    return min(float(np.maximum(precision[_FIRST_POINT:] - _LEAST_PRECISION, 0).mean()) / (1 - _LEAST_PRECISION), 1.0)


def _mean_errors(errors: Floats, is_hit: Mask, score: Floats, objects: int) -> list[float]:
    """`errors` is (5, hits). Each is averaged over the hits so far, then over the recall values reached."""
    if not is_hit.any():
        return [1.0] * len(ERRORS)
    scores = np.interp(_RECALLS, np.cumsum(is_hit) / objects, score, right=0)
    scores = np.trim_zeros(scores, "b")[_FIRST_POINT:]
    known = np.cumsum(~np.isnan(errors), axis=1)
    running = np.nancumsum(errors, axis=1) / np.maximum(known, 1)
    return [
        float(np.interp(scores, score[is_hit][::-1], own[::-1]).mean()) if scores.size and size else 1.0
        for own, size in zip(running, known[:, -1], strict=True)
    ]


def _errors(objects: Objects, detections: Detections, label: Ints, row: Ints, is_barrier: Mask) -> Floats:
    """(5, pairs), NaN where the label leaves one undefined."""
    true, found = cuboids_of(objects)[label], cuboids_of(detections)[row]
    shared_volume = np.minimum(true[:, 3:6], found[:, 3:6]).prod(axis=1)
    union = true[:, 3:6].prod(axis=1) + found[:, 3:6].prod(axis=1) - shared_volume
    slip = (
        numbers_of(objects, name)[label] - numbers_of(detections, name)[row] for name in ("velocity_x", "velocity_y")
    )
    state = _states(objects)[label]
    return np.array(
        [
            ground_distances(true, found),
            1 - np.divide(shared_volume, union, out=np.zeros(row.size), where=union > 0),
            np.where(is_barrier, *(heading_differences(true[:, 6], found[:, 6], own) for own in (math.pi, math.tau))),
            np.hypot(*slip),
            np.where(state == NO_ROW, np.nan, state != _states(detections)[row]),
        ]
    )


def _states(boxes: Boxes) -> Ints:
    """NO_ROW where there is none. One that is not of nuScenes, which only a label can have, equals no detection's."""
    if (column := boxes.attributes.get("attribute_name")) is None:
        return np.full(len(boxes), NO_ROW)
    places = rows_in(fold_all(column.to_arrow().cast(pa.string())), pa.array(STATES))
    return np.where(column.present() & (places == NO_ROW), len(STATES), places)


def _class_rows(
    toolkit: Toolkit, labels: Labels, detections: Detections, true: Filtered, found: Filtered
) -> Iterator[dict[str, float | None]]:
    contest = shared.cuboid_contest(toolkit, labels, detections)
    # Among equal scores the later detection goes first, so they are matched and ranked back to front.
    contest = replace(
        contest,
        classes=len(PLACES),
        object_class=true.place,
        detection_frame=contest.detection_frame[::-1],
        detection_class=found.place[::-1],
        detection_box=contest.detection_box[::-1].copy(),
        score=contest.score[::-1],
    )
    lanes = Lanes(
        limits=np.array([[toolkit.limit(-distance) for distance in DISTANCES_M]]),
        rule_of_object=np.zeros(true.place.size, np.int32),
        ignored=labels.objects.crowd * ~np.uint64(0),
        reusable=labels.objects.crowd,
    )
    batches = find_candidates(contest, centre_distance(max(DISTANCES_M)), -max(DISTANCES_M), False)
    matched = assign(batches, toolkit.greedy, lanes)
    rows, paired = len(detections) - 1 - matched.detections, np.flatnonzero(matched.partner != NO_ROW)
    errors = np.empty((len(ERRORS), rows.size))
    is_barrier = found.place[rows[paired]] == PLACES["barrier"]
    errors[:, paired] = _errors(labels.objects, detections, matched.partner[paired], rows[paired], is_barrier)
    for (name, place), order in zip(PLACES.items(), toolkit.rank_classes(contest, matched.detections), strict=True):
        objects = int(((true.place == place) & ~labels.objects.crowd).sum())
        ranked = [order[(matched.absorbed[order] >> np.uint64(lane)) & 1 == 0] for lane in range(len(DISTANCES_M))]
        hits = [(matched.hit[own] >> np.uint64(lane)) & 1 == 1 for lane, own in enumerate(ranked)]
        ap = {distance: _own_ap(is_hit, objects) for distance, is_hit in zip(DISTANCES_M, hits, strict=True)}
        means = _mean_errors(errors[:, ranked[0][hits[0]]], hits[0], detections.score[rows[ranked[0]]], objects)
        yield {
            "AP": mean(ap.values()),
            **{f"AP@{distance:g}": ap[distance] for distance in sorted(ap)},
            **{key: None if key in _UNDEFINED.get(name, ()) else own for key, own in zip(ERRORS, means, strict=True)},
        }


def _summarise(toolkit: Toolkit, labels: Labels, detections: Detections) -> Summary:
    objects = labels.objects
    place, found_place = (
        class_places(labels.classes, objects, PLACES),
        class_places(detections.classes, detections, PLACES),
    )
    shared.require_classes(labels, place, PLACES, toolkit.name)
    check_submission(labels, detections, found_place)
    shared.require_cuboids(objects, place != NO_ROW, labels.frames, labels.source, toolkit.name)
    shared.require_cuboids(detections, found_place != NO_ROW, labels.frames, detections.source, toolkit.name)
    true, found = filtered(labels, objects, place), filtered(labels, detections, found_place)
    rows = dict(zip(PLACES, _class_rows(toolkit, labels, detections, true, found), strict=True))
    stats = {f"m{key}": mean(own[key] for own in rows.values()) or 0.0 for key in ("AP", *ERRORS)}
    stats["NDS"] = (5 * stats["mAP"] + math.fsum(max(0.0, 1 - stats[f"m{key}"]) for key in ERRORS)) / 10
    sides = {"labels": true, "detections": found}
    counts = {f"{side}_{reason}": size for side, own in sides.items() for reason, size in own.dropped.items()}
    counts |= {
        f"{name}_{side}": int((own.place == at).sum()) for side, own in sides.items() for name, at in PLACES.items()
    }
    return Summary(stats=stats, rows=rows, counts=counts, notes=_notes(objects, counts))


def _notes(objects: Objects, counts: Mapping[str, int]) -> Iterator[str]:
    for side in ("label", "detection"):
        yield (
            f"Before matching, the toolkit deletes {counted(counts[f'{side}s_beyond_range'], side)} beyond their "
            f"class's range, {counts[f'{side}s_without_points']:,} with no sensor points and "
            f"{counts[f'{side}s_in_bicycle_racks']:,} in bicycle racks."
        )
    if others := counts["labels_of_other_classes"]:
        yield f"{counted(others, 'label')} of other classes, bicycle racks included, are not scored."
    if absent := [name for name in PLACES if not counts[f"{name}_labels"]]:
        yield f"There are no labels for {', '.join(absent)}. The toolkit counts AP 0 and errors of 1 there."
    if np.isnan(shared.points_in(objects)).all():
        yield "The labels have no point counts, so none is deleted for having no points."
