"""YOLO text: a file for each image with objects, and a line of class, centre and size, relative to the image."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from passline.base.arrays import Floats
from passline.base.errors import Refusal, counted, some_of
from passline.formats import text
from passline.formats.assembling import assemble_labels, bounding_boxes, with_fields
from passline.formats.class_names import read_class_names, read_yaml
from passline.formats.files import Files, open_files
from passline.formats.marks import class_name_files, text_files
from passline.formats.registry import Request
from passline.formats.text import Lines, read_lines
from passline.tables.model import Labels
from passline.tables.records import Records, first_where, numbers_in


def read_labels(files: Files, request: Request) -> Labels:
    lists = _class_lists(files)
    if files.is_one_file and files.ending(".yaml", ".yml") and files.folder is not None:
        files = open_files(_folder_named_in(files, files.folder))
    names = {read_class_names(*own) for own in lists} if request.reading.class_names is None else {()}
    if len(names) != 1:
        found = f"the lists of class names differ ({some_of(name for _, name in lists)})" if lists else None
        raise Refusal(
            f"{files.source}: {found or 'no data.yaml, classes.txt or .names file names the classes'}. Add "
            f"{request.option('class_names')} FILE. If these are not YOLO labels, declare {request.option('columns')}."
        )
    lines = read_lines(files, text_files(files) or files.chosen(".txt"))
    has_keypoints = any(b"kpt_shape" in content for content, _ in lists)
    is_outline = (lines.counts > 5) & (not has_keypoints)
    if (row := first_where((lines.counts < 5) | (is_outline & (lines.counts % 2 == 0)))) is not None:
        raise _wrong_count(lines, row, "A label is class, centre x, centre y, width, height; or a class and a polygon")
    numbers = _numbers(lines)
    records = _records(lines, numbers)
    if records.box is not None and is_outline.any():
        is_point = np.repeat(is_outline, lines.counts)
        is_point[lines.starts] = False
        around = bounding_boxes(numbers[is_point].reshape(-1, 2), lines.counts[is_outline] // 2)
        records.box[is_outline] = np.hstack([(around[:, :2] + around[:, 2:]) / 2, around[:, 2:] - around[:, :2]])
    return assemble_labels(replace(records, classes=dict(enumerate(names.pop()))), request, files)


def read_detections(files: Files, request: Request) -> Records:
    """As Ultralytics saves them, with the score after the box. Others put it before, so this has to be declared."""
    if request.reading.format is None:
        return text.read(files, request)
    lines = read_lines(files, text_files(files) or files.chosen(".txt"))
    if (row := first_where((lines.counts < 6) | (lines.counts > 7))) is not None:
        raise _wrong_count(
            lines, row, "A detection is class, centre x, centre y, width, height, score (save_conf=True), any track id"
        )
    numbers = _numbers(lines)
    score, last = numbers[lines.starts + 5], numbers[lines.starts + lines.counts - 1]
    if (row := first_where((score < 0) | (score > 1) | ((lines.counts == 7) & (last != np.floor(last))))) is not None:
        raise _wrong_count(lines, row, "The sixth is a score from 0 to 1 (save_conf=True), and a seventh a track id")
    tracks = {"track_id": pa.array(last, mask=lines.counts < 7)}
    return with_fields(replace(_records(lines, numbers), score=score), tracks, request)


def _numbers(lines: Lines) -> Floats:
    return numbers_in(
        lines.values, "a value", lambda at: lines.locate(int(np.searchsorted(lines.starts, at, "right")) - 1)
    )


def _records(lines: Lines, numbers: Floats) -> Records:
    category, listing = numbers[lines.starts], lines.listing()
    if (row := first_where(~(np.abs(category) < 2**31) | (category != np.floor(category)))) is not None:
        raise _wrong_count(lines, row, "The first has to be the number of a class")
    return Records(
        source=lines.files.source,
        locate=lines.locate,
        frame=listing.of(lines.file),
        category=pa.array(category.astype(np.int64)),
        box=numbers[lines.starts[:, None] + np.arange(1, 5)],
        layout="cxcywh",
        units="relative",
        listing=listing,
        first_class_id=0,
    )


def _wrong_count(lines: Lines, row: int, rule: str) -> Refusal:
    values = counted(int(lines.counts[row]), "value")
    return Refusal(f"{lines.locate(row)}: this is not YOLO, with its {values} ({lines.shown(row)}). {rule}.")


def _class_lists(files: Files) -> list[tuple[bytes, str]]:
    """The contents and names of the nearest files that list classes: among the labels, or in the folders above."""
    found = [(files.read(name), files.where(name)) for name in class_name_files(files)]
    for folder in (None, *_folders_above(files)):
        if folder is not None:
            paths = [*folder.glob("*.y*ml"), *folder.glob("*.names"), *folder.glob("classes.txt")]
            found = [(path.read_bytes(), str(path)) for path in sorted(paths) if not path.name.startswith(".")]
        if lists := [own for own in found if not own[1].lower().endswith("ml") or b"names" in own[0]]:
            return lists
    return []


def _folders_above(files: Files) -> Iterator[Path]:
    """As far as the root of the usual layouts: `labels/val`, `val/labels`, and `val` itself."""
    if files.folder is not None:
        folder = files.folder.resolve()
        yield from (folder, *folder.parents[: 2 if "labels" in folder.parts[-2:] else 1])


def _folder_named_in(files: Files, beside: Path) -> Path:
    """The labels of the one split for testing that `data.yaml` names and that exists, or else those beside it."""
    settings = read_yaml(files.read(files.names[0]), files.source)
    root = settings.get("path") if isinstance(settings.get("path"), str) else ""
    folders = {}
    for split in ("test", "val"):
        if isinstance(images := settings.get(split), str) and images:
            before, found, after = f"/{images}".rpartition("/images")
            labels = (f"{before}/labels{after}" if found else f"/{images}")[1:]
            # Roboflow writes `../test/images` for a folder beside the file.
            tried = (beside / str(root) / labels, beside / labels.removeprefix("../"), beside / labels)
            if folder := next((own for own in tried if own.is_dir()), None):
                folders[folder.resolve()] = folder
    if len(folders) > 1:
        raise Refusal(
            f"{files.source}: this names several splits. Give the test set's folder: {some_of(folders.values())}."
        )
    return next(iter(folders.values()), beside)
