"""What the nuScenes devkit refuses, and what it deletes before matching."""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import NO_ROW, Ints, Mask
from passline.base.errors import Refusal, choices, counted, shorten
from passline.geometry.cuboids import centre_distance
from passline.matching.candidates import Contest, find_candidates
from passline.matching.pairs import qualifying_pairs
from passline.tables.cuboids import turned
from passline.tables.model import Boxes, Detections, Labels
from passline.tables.records import first_where
from passline.toolkits.spatial.toolkit import class_places, cuboids_of, numbers_of, points_in, single_lane

RANGES_M = {
    **dict.fromkeys(("car", "truck", "bus", "trailer", "construction_vehicle"), 50),
    **dict.fromkeys(("pedestrian", "motorcycle", "bicycle"), 40),
    **dict.fromkeys(("traffic_cone", "barrier"), 30),
}
PLACES = {name: at for at, name in enumerate(RANGES_M)}
STATES = (
    *(f"vehicle.{state}" for state in ("moving", "stopped", "parked")),
    *(f"cycle.{state}" for state in ("with_rider", "without_rider")),
    *(f"pedestrian.{state}" for state in ("moving", "standing", "sitting_lying_down")),
)
MOST_IN_A_SAMPLE = 500


@dataclass(frozen=True)
class Filtered:
    place: Ints
    """Each box's class, or NO_ROW where it is deleted."""
    dropped: dict[str, int]
    """By filter, in the order in which they apply."""


def check_submission(labels: Labels, detections: Detections, place: Ints) -> None:
    source, frames = detections.source, labels.frames
    if (row := first_where(place == NO_ROW)) is not None:
        name = detections.classes[detections.category[row]]
        raise Refusal(
            f"{source}, sample {frames.id_at(detections.frame[row])}: '{shorten(name)}' is not a nuScenes detection "
            f"class. {choices(name, PLACES)}"
        )
    state = detections.attributes.get("attribute_name")
    if state and (row := first_where(state.present() & ~state.equals_any(STATES))) is not None:
        raise Refusal(
            f"{source}, sample {frames.id_at(detections.frame[row])}: '{shorten(state.text_at(row))}' is not a "
            f"nuScenes attribute. {choices(str(state.text_at(row)), STATES)}"
        )
    sizes = np.bincount(detections.frame)
    if (row := first_where(sizes > MOST_IN_A_SAMPLE)) is not None:
        raise Refusal(
            f"{source}, sample {frames.id_at(row)}: there are {sizes[row]:,} detections, and nuScenes allows "
            f"{MOST_IN_A_SAMPLE}. Keep those with the highest scores."
        )


def filtered(labels: Labels, boxes: Boxes, place: Ints) -> Filtered:
    """`boxes` are the labels' objects, or detections."""
    cuboids = cuboids_of(boxes)
    kept = place != NO_ROW
    dropped = {"of_other_classes": int((~kept).sum())}

    def drop(reason: str, rows: Mask) -> None:
        dropped[reason] = int((kept & rows).sum())
        kept[rows] = False

    drop("beyond_range", np.hypot(cuboids[:, 0], cuboids[:, 1]) >= np.array(list(RANGES_M.values()))[place])
    drop("without_points", points_in(boxes) == 0)
    cycles = kept & ((place == PLACES["bicycle"]) | (place == PLACES["motorcycle"]))
    drop("in_bicycle_racks", _in_racks(labels, boxes, cycles))
    return Filtered(np.where(kept, place, np.int32(NO_ROW)), dropped)


def _in_racks(labels: Labels, boxes: Boxes, cycles: Mask) -> Mask:
    objects, inside = labels.objects, np.zeros(len(boxes), bool)
    rack_class = class_places(labels.classes, objects, {"bicycle_rack": 0})
    is_rack, racks = rack_class == 0, cuboids_of(objects)
    _require_racks(labels, is_rack, boxes.frame[cycles])
    if not (is_rack.any() and cycles.any()):
        return inside
    reach = float(np.linalg.norm(racks[is_rack, 3:6], axis=1).max()) / 2
    contest = Contest(
        frames=len(labels.frames),
        classes=1,
        object_frame=objects.frame,
        object_class=rack_class,
        object_box=racks,
        is_region=np.zeros(len(objects), bool),
        detection_frame=boxes.frame,
        detection_class=np.where(cycles, np.int32(0), np.int32(NO_ROW)),
        detection_box=cuboids_of(boxes),
        score=np.zeros(len(boxes)),
    )
    batches = find_candidates(contest, centre_distance(reach), -reach, False)
    near = qualifying_pairs(batches, single_lane([-reach], rack_class, contest.is_region))
    rack = racks[near.label]
    x, y, z = (contest.detection_box[near.rows, :3] - rack[:, :3]).T
    x, y = turned(x, y, -rack[:, 6])
    z, x = turned(z, x, -np.nan_to_num(numbers_of(objects, "pitch")[near.label]))
    y, z = turned(y, z, -np.nan_to_num(numbers_of(objects, "roll")[near.label]))
    inside[near.rows[(np.abs(np.column_stack([x, y, z])) <= rack[:, 3:6] / 2).all(axis=1)]] = True
    return inside


def _require_racks(labels: Labels, is_rack: Mask, cycle_frames: Ints) -> None:
    """Labels without racks may simply have left them out, so each frame has to say that it has none."""
    stated = numbers_of(labels.frames, "bicycle_racks")
    present = np.bincount(labels.objects.frame[is_rack], minlength=len(labels.frames))
    unknown = ((stated > present) | (np.isnan(stated) & ~is_rack.any()))[cycle_frames]
    if (at := first_where(unknown)) is not None:
        raise Refusal(
            f"{labels.source}: nuScenes deletes cycles that stand in a bicycle rack, and the racks are not known for "
            f"{counted(np.unique(cycle_frames[unknown]).size, 'sample')} with cycles, such as "
            f"{labels.frames.id_at(cycle_frames[at])}. Give the nuScenes tables as the labels, add the racks as labels "
            "of the class bicycle_rack or, if there are none, add a column bicycle_racks of 0 to --frames."
        )
