"""nuScenes boxes by sample token: a submission, or labels as the devkit serialises them. Labels may also be tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passline.base.errors import Refusal, counted, shorten, some_of
from passline.formats.documents import unnested
from passline.formats.files import Files, open_files
from passline.formats.frame_tables import join_frame_table
from passline.formats.registry import Request
from passline.formats.sheets import Sheet
from passline.formats.spatial import nuscenes_boxes as shared
from passline.formats.spatial.documents import decode, read_document
from passline.formats.spatial.nuscenes_boxes import RACK, Placed, Quaternion, Triple, values, vectors
from passline.formats.spatial.nuscenes_tables import read_tables
from passline.tables.building import build_frames, build_labels
from passline.tables.columns import attributes_from
from passline.tables.cuboids import POSE
from passline.tables.model import Frames, Labels
from passline.tables.records import Listing, Records, first_where

SAMPLES_FILE = "samples.json"
_BY_SAMPLE = "The file is one JSON object with a list of boxes for each sample token, in a submission under results."
_BOX = "Every box needs translation, size, rotation and detection_name, and a detection also detection_score."


class _Box(Placed, gc=False):
    detection_name: str
    sample_token: str | None = None
    velocity: tuple[float | None, float | None] = (None, None)
    detection_score: float = -1.0
    """The devkit gives labels -1."""
    attribute_name: str | None = None
    num_pts: float = -1.0


class _Sample(msgspec.Struct):
    ego_translation: Triple
    ego_rotation: Quaternion
    bicycle_racks: list[Placed] | None = None
    scene: str | None = None
    index: float | None = None
    timestamp: float | None = None


def read_labels(files: Files, request: Request) -> Labels:
    if files.ending("sample_annotation.json"):
        return read_tables(files)
    source, boxes = _read_boxes(files, "labels")
    tokens = pa.array(boxes, pa.string())
    if samples := _read_samples(files, boxes, request.frames):
        frames = _frames_of(samples, source)
        for token, sample in samples.items():
            boxes[token] += [_Box(own.translation, own.size, own.rotation, RACK) for own in sample.bicycle_racks or ()]
    elif request.frames is not None:
        frames = join_frame_table(build_frames(tokens, {}, source, lambda row: source), request.frames)
    else:
        raise Refusal(
            f"{source}: these boxes are in world coordinates, and the vehicle's poses are missing. Give the folder of "
            f"nuScenes tables instead, or add --frames with a {SAMPLES_FILE} or a table with the columns "
            f"{', '.join(POSE)}."
        )
    records = _records(boxes, source)
    if records.score is not None and np.unique(records.score[records.score != -1]).size > 1:
        raise Refusal(f"{source}: these boxes have scores. Give the labels here, not a detector's output.")
    return build_labels(frames, records)


def read_detections(files: Files, request: Request) -> Records:
    source, boxes = _read_boxes(files, "detections")
    records = _records(boxes, source)
    if records.score is not None and (row := first_where(records.score == -1)) is not None:
        raise Refusal(
            f"{records.locate(row)}: detection_score is missing or -1, as in labels. Give the detector's output here."
        )
    return replace(records, listing=Listing(pa.array(boxes, pa.string())))


def _read_boxes(files: Files, side: str) -> tuple[str, dict[str, list[_Box]]]:
    names = [name for name in files.chosen(".json") if files.is_one_file or not name.endswith(SAMPLES_FILE)]
    if len(names) != 1:
        raise Refusal(
            f"{files.source}: there are {counted(len(names), 'file')} of boxes. Name the one with the {side}."
        )
    source = files.where(names[0])
    samples = read_document(files, names[0], dict[str, msgspec.Raw], _BY_SAMPLE)
    if "results" in samples:
        samples = decode(samples["results"], dict[str, msgspec.Raw], source, _BY_SAMPLE)
    return source, {
        token: decode(boxes, list[_Box], f"{source}, sample {shorten(token)}", _BOX) for token, boxes in samples.items()
    }


def _read_samples(files: Files, boxes: Mapping[str, object], table: Sheet | None) -> dict[str, _Sample] | None:
    """From `--frames`, if that is such a file, or else from the one beside the boxes. In the boxes' order."""
    if table and Path(table.source).is_file() and (given := open_files(Path(table.source))).has_keys("ego_rotation"):
        files = given
    elif files.is_one_file and files.folder is not None and (files.folder / SAMPLES_FILE).is_file():
        files = open_files(files.folder / SAMPLES_FILE)
    elif not files.ending(SAMPLES_FILE):
        return None
    names = files.chosen(SAMPLES_FILE)
    remedy = "Every sample token needs ego_translation and ego_rotation."
    samples = read_document(files, names[0], dict[str, _Sample], remedy)
    if missing := [token for token in boxes if token not in samples]:
        raise Refusal(
            f"{files.where(names[0])}: there is no pose for {counted(len(missing), 'sample')} of the labels "
            f"({some_of(missing)}). {remedy}"
        )
    return {token: samples[token] for token in boxes}


def _frames_of(samples: Mapping[str, _Sample], source: str) -> Frames:
    tokens, every = list(samples), list(samples.values())

    def locate(row: int) -> str:
        return f"{SAMPLES_FILE}, sample {shorten(tokens[row])}"

    named = {
        **shared.pose_columns(vectors(every, "ego_translation", 3), vectors(every, "ego_rotation", 4), locate),
        **{name: values(every, name) for name in ("scene", "index", "timestamp")},
        "bicycle_racks": pa.array([None if own.bicycle_racks is None else len(own.bicycle_racks) for own in every]),
    }
    return build_frames(pa.array(tokens, pa.string()), attributes_from(named), source, locate)


def _records(by_sample: Mapping[str, list[_Box]], source: str) -> Records:
    boxes, sample = unnested(list(by_sample.values()))
    frame = pa.array(by_sample, pa.string()).take(sample)

    def locate(row: int) -> str:
        return f"{source}, sample {shorten(frame[row])}, box {row - np.searchsorted(sample, sample[row]) + 1}"

    stated = values(boxes, "sample_token").cast(pa.string())
    if (row := pc.index(pc.not_equal(stated, frame), True).as_py()) >= 0:
        raise Refusal(f"{locate(row)}: its sample_token is {shorten(stated[row])}. List each box under its own sample.")
    category = values(boxes, "detection_name").cast(pa.string())
    cuboid, tilts = shared.world_cuboids(boxes, category, locate)
    points, score = (values(boxes, name).cast(pa.float64()).to_numpy() for name in ("num_pts", "detection_score"))
    motion = shared.motion_columns(vectors(boxes, "velocity", 2), points)
    return Records(
        source=source,
        locate=locate,
        frame=frame,
        category=category,
        box=None,
        cuboid=cuboid,
        cuboid_frame="world",
        score=score,
        attributes=attributes_from({**tilts, **motion, "attribute_name": values(boxes, "attribute_name")}),
    )
