"""Taking rows out of the tables, and putting parts together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from passline.base.arrays import NO_ROW, Ints
from passline.tables.building import take_objects
from passline.tables.columns import (
    FEW_VALUES,
    Attributes,
    Column,
    Numbers,
    Texts,
    as_numbers_if_plain,
    column_from,
    take_all,
)
from passline.tables.model import Detections, Frames, Labels, Objects
from passline.tables.records import Records


@dataclass(frozen=True, kw_only=True)
class _SomeObjects(Objects):
    """A protocol may ask for 2D boxes that only other frames have."""

    whole_has_2d: bool

    @property
    def has_2d(self) -> bool:
        return self.whole_has_2d


def labels_in(labels: Labels, frames: Ints) -> tuple[Labels, Ints]:
    """The set cut down to some frames, which rise; and the rows that its labels had."""
    starts, ends = (np.searchsorted(labels.objects.frame, frames, side) for side in ("left", "right"))
    sizes = ends - starts
    rows = (np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())).astype(np.int32)
    objects = take_objects(labels.objects, rows)
    objects = replace(
        objects, frame=np.repeat(np.arange(frames.size, dtype=np.int32), sizes), attributes=_lean(objects.attributes)
    )
    own = Frames(labels.frames.ids.take(frames), _lean(take_all(labels.frames.attributes, frames)))
    return replace(labels, frames=own, objects=_SomeObjects(**vars(objects), whole_has_2d=labels.objects.has_2d)), rows


def take_records(records: Records, rows: Ints) -> Records:
    """Of detections."""
    return replace(
        records,
        locate=lambda row: records.locate(int(rows[row])),
        frame=records.frame.take(rows),
        category=records.category.take(rows),
        box=None if records.box is None else records.box.take(rows, axis=0),
        cuboid=None if records.cuboid is None else records.cuboid[rows],
        score=None if records.score is None else records.score[rows],
        file_name=None if records.file_name is None else records.file_name.take(rows),
        attributes=take_all(records.attributes, rows),
    )


def take_detections(detections: Detections, rows: Ints) -> Detections:
    return replace(
        detections,
        frame=detections.frame[rows],
        category=detections.category[rows],
        box=detections.box.take(rows, axis=0),
        cuboid=None if detections.cuboid is None else detections.cuboid[rows],
        score=detections.score[rows],
        attributes=take_all(detections.attributes, rows),
    )


def stack_detections(parts: Sequence[Detections]) -> Detections:
    """What is not a column is the first's. A part that lacks an attribute, or cuboids, has gaps there."""
    cuboids = (np.full((len(own), 7), np.nan) if own.cuboid is None else own.cuboid for own in parts)
    return replace(
        parts[0],
        frame=_joined([own.frame for own in parts]),
        category=_joined([own.category for own in parts]),
        box=_joined([own.box for own in parts]),
        cuboid=_joined(list(cuboids)) if any(own.cuboid is not None for own in parts) else None,
        score=_joined([own.score for own in parts]),
        attributes=stack_attributes([own.attributes for own in parts], list(map(len, parts))),
    )


def stack_attributes(parts: Sequence[Attributes], sizes: Sequence[int]) -> dict[str, Column]:
    return {
        name: _stacked(
            [own.get(name) or Numbers(np.full(size, np.nan)) for own, size in zip(parts, sizes, strict=True)]
        )
        for name in dict.fromkeys(name for own in parts for name in own)
    }


def as_measure(column: Column) -> Column:
    """One part's column, where no protocol lists its values. Then its many spellings need not go to every shard."""
    return as_numbers_if_plain(column) if isinstance(column, Texts) and len(column.words) > FEW_VALUES else column


def deciding_values(column: Column, is_listed: bool) -> Column:
    """What `blank_attributes` needs of one part's column."""
    if isinstance(column, Texts):
        return column.take(np.empty(0, np.int32))
    return Numbers(np.unique(column.values)[: None if is_listed else FEW_VALUES].copy())


def blank_attributes(parts: Sequence[Attributes]) -> dict[str, Column]:
    """With no rows. Any rows that are stacked under them are typed as all the parts together would be."""
    return {
        name: _stacked([own[name] for own in parts if name in own]).take(np.empty(0, np.int32))
        for name in dict.fromkeys(name for own in parts for name in own)
    }


def _stacked(columns: Sequence[Column]) -> Column:
    if not (words := [own.words for own in columns if isinstance(own, Texts)]):
        return Numbers(_joined([own.numbers() for own in columns]))
    # A column's words decide how it is compared, even those that none of these rows has.
    values = [column.to_arrow().cast(pa.string()) for column in columns]
    every = pa.concat_arrays([*values, *(own.cast(pa.string()) for own in words)])
    return column_from(every).take(np.arange(sum(map(len, values))))


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """A single part is not copied."""
    filled = [own for own in parts if len(own)] or parts
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


def _lean(attributes: Attributes) -> dict[str, Column]:
    """Without other frames' file names and the like. The first words stay, since they decide how a column compares."""

    def lean(column: Texts) -> Texts:
        kept = np.union1d(column.codes[column.present()], np.arange(FEW_VALUES))
        codes = np.where(column.present(), np.searchsorted(kept, column.codes), NO_ROW)
        return Texts(codes.astype(np.int32), column.words.take(kept))

    return {
        name: lean(own) if isinstance(own, Texts) and len(own.words) > FEW_VALUES else own
        for name, own in attributes.items()
    }
