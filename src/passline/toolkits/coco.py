"""COCO box evaluation, as pycocotools does it with its default parameters."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Bits, Floats, Ints, Mask
from passline.base.compiled import in_threads
from passline.base.errors import counted
from passline.geometry.rectangles import IOU
from passline.matching.candidates import find_candidates
from passline.matching.greedy import Greedy, Lanes, assign
from passline.matching.ordering import places_in_class
from passline.metrics.curves import curve_in_lane
from passline.metrics.integration import INTEGRATIONS, Integration
from passline.tables.model import Detections, Labels, Objects
from passline.toolkits.toolkit import Behaviour, Figures, Roles, Toolkit

THRESHOLDS = np.linspace(0.5, 0.95, 10)
_SIZES = {"": (0, 1e10), "s": (0, 32**2), "m": (32**2, 96**2), "l": (96**2, 1e10)}
_CAPS = (1, 10, 100)
_TEN_LANES = (1 << THRESHOLDS.size) - 1
_VERSIONS = {"pycocotools": ("2.0.11",)}

BEHAVIOURS = (Behaviour(name="pycocotools", versions="2.0.11", example="2.0.11", rules={}),)


def release(name: str, version: str, settings: Mapping[str, str]) -> Toolkit | None:
    if version not in _VERSIONS[name]:
        return None
    return Toolkit(
        name=f"{name} {version}",
        measure=IOU,
        greedy=Greedy(second_choice=True, later_label_wins=True),
        integration=INTEGRATIONS["101-point"],
        roles=_roles,
        summarise=_summarise,
        label_attributes=("area", "id", "ignore"),
        cap=_CAPS[-1],
        limit=_limit,
    )


def _limit(iou: float) -> float:
    """Its grid holds 0.9 one float step low, and it lowers a threshold of 1."""
    return float(THRESHOLDS[8]) if iou == 0.9 else min(iou, 1 - 1e-10)


def _roles(objects: Objects, excluded: Mask) -> Roles:
    crowd = objects.crowd
    return Roles(set_aside=crowd, absent=np.zeros_like(crowd), reusable=crowd, is_region=crowd)


@dataclass(frozen=True)
class _ClassFigures:
    ap: dict[str, list[float]]
    """By size range, at each threshold; only ranges that have labels."""
    recall: dict[str, float]
    """By size range, and by cap."""
    cut: int
    order_matters: bool


def _summarise(toolkit: Toolkit, labels: Labels, detections: Detections, integration: Integration) -> Figures:
    objects = labels.objects
    roles = toolkit.roles(objects, np.zeros(len(objects), bool))
    contest = toolkit.contest(labels, detections, roles)
    stated = objects.attributes["area"].numbers() if "area" in objects.attributes else np.full(len(objects), np.nan)
    ignored = _outside_sizes(np.where(np.isnan(stated), objects.box[:, 2] * objects.box[:, 3], stated))
    ignored[roles.set_aside] = ~np.uint64(0)
    lanes = Lanes(
        limits=THRESHOLDS[np.newaxis],
        rule_of_object=np.zeros(len(objects), np.int32),
        ignored=ignored,
        reusable=roles.reusable,
        copies=len(_SIZES),
    )
    matched = assign(
        find_candidates(contest, toolkit.measure, THRESHOLDS[0], toolkit.greedy.later_label_wins), toolkit.greedy, lanes
    )
    rows = matched.detections
    places = places_in_class(detections.frame[rows], detections.category[rows], contest.classes)
    area = detections.box[:, 2] * detections.box[:, 3]
    ranked = toolkit.rank_classes(contest, rows)
    totals = {
        size: np.bincount(objects.category[(ignored >> np.uint64(at * 10)) & 1 == 0], minlength=contest.classes)
        for at, size in enumerate(_SIZES)
    }

    def measure(category: int) -> _ClassFigures:
        kept = ranked[category][places[ranked[category]] < _CAPS[-1]]
        hit, score = matched.hit[kept], detections.score[rows[kept]]
        false = ~(hit | matched.absorbed[kept] | _outside_sizes(area[rows[kept]]))
        sizes = {size: int(total[category]) for size, total in totals.items()}
        ap, recall = _by_size(toolkit, integration, hit, false, sizes)
        recall |= _recall_by_cap(hit, places[kept], sizes[""])
        tied = np.flatnonzero(score[1:] == score[:-1])
        order_matters = bool((hit[tied] & false[tied + 1] | false[tied] & hit[tied + 1]).any())
        return _ClassFigures(ap, recall, ranked[category].size - kept.size, order_matters)

    classes = in_threads(measure, range(contest.classes))
    cut = sum(own.cut for own in classes)
    return Figures(
        toolkit=toolkit.name,
        integration=integration.name,
        stats=_twelve_statistics(classes),
        per_class={
            name: _average_precisions([own]) for name, own in zip(distinct(detections.classes), classes, strict=True)
        },
        counts={"frames": contest.frames, "labels": len(objects), "detections": len(detections), "cut_by_cap": cut},
        notes=tuple(_notes(objects, int(np.isnan(stated).sum()), cut, any(own.order_matters for own in classes))),
    )


def distinct(names: Iterable[str]) -> list[str]:
    """Two classes may share a name; their figures must not overwrite each other."""
    seen: dict[str, int] = {}
    return [name if seen.setdefault(name, at) == at else f"{name} ({at + 1})" for at, name in enumerate(names)]


def _outside_sizes(area: Floats) -> Bits:
    """The lanes of each size range that the area is outside of. Ranges include both ends."""
    lanes = np.zeros(area.size, np.uint64)
    for at, (low, high) in enumerate(_SIZES.values()):
        lanes |= ((area < low) | (area > high)) * np.uint64(_TEN_LANES << (at * 10))
    return lanes


def _by_size(
    toolkit: Toolkit, integration: Integration, hit: Bits, false: Bits, objects: dict[str, int]
) -> tuple[dict[str, list[float]], dict[str, float]]:
    ap, recall = {}, {}
    for at, (size, total) in enumerate(objects.items()):
        if total:
            curves = [curve_in_lane(hit, false, at * 10 + lane, total) for lane in range(10)]
            ap[size] = [toolkit.average_precision(curve, integration) or 0.0 for curve in curves]
            recall[size] = sum(curve.false_before.size for curve in curves) / (10 * total)
    return ap, recall


def _recall_by_cap(hit: Bits, places: Ints, objects: int) -> dict[str, float]:
    hits = np.bincount(places, np.bitwise_count(hit & np.uint64(_TEN_LANES)))
    return {str(cap): float(hits[:cap].sum()) / (10 * objects) for cap in _CAPS if objects}


def _average_precisions(classes: list[_ClassFigures]) -> dict[str, float | None]:
    lanes = [own.ap[""] for own in classes if "" in own.ap]
    return {
        "AP": _mean(value for own in lanes for value in own),
        "AP50": _mean(own[0] for own in lanes),
        "AP75": _mean(own[5] for own in lanes),
    }


def _twelve_statistics(classes: list[_ClassFigures]) -> dict[str, float | None]:
    return {
        **_average_precisions(classes),
        **{f"AP{size}": _mean(value for own in classes for value in own.ap.get(size, ())) for size in "sml"},
        **{
            f"AR{key}": _mean(own.recall[key] for own in classes if key in own.recall)
            for key in (*map(str, _CAPS), *"sml")
        },
    }


def _mean(values: Iterable[float]) -> float | None:
    every = list(values)
    return math.fsum(every) / len(every) if every else None


def _notes(objects: Objects, without_area: int, cut: int, order_matters: bool) -> Iterator[str]:
    if cut:
        yield f"The toolkit keeps {_CAPS[-1]} detections of a class in a frame: it cut {counted(cut, 'detection')}."
    if without_area:
        yield f"{counted(without_area, 'label')} had no area, so width times height was used."
    if order_matters:
        yield "Some hits and false positives have equal scores, so AP depends on the order of frames and rows."
    if "id" in objects.attributes:
        ids = objects.attributes["id"]
        if ids.equals_any(["0"]).any():
            yield "A label has id 0, which pycocotools reads as unmatched. These are its figures with ids from 1."
        rising = ids.numbers()
        if not (rising[1:] > rising[:-1]).all() and np.bincount(ids.groups()[ids.present()]).max() > 1:
            yield "Some labels share an id, which pycocotools would merge. Here each label counts on its own."
    if "ignore" in objects.attributes and (flagged := int(objects.attributes["ignore"].equals_any(["1"]).sum())):
        yield f"{counted(flagged, 'label')} flagged ignore counted like any other, as in the toolkit."
