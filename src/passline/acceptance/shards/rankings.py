"""Detections by falling score, for curves under a greedy toolkit. Shards give the entries; they are ranked merged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from passline.acceptance.bench import Bench
from passline.acceptance.matcher import TEN_THRESHOLDS
from passline.acceptance.shards.counting import Selection
from passline.acceptance.strata import Stratified
from passline.base.arrays import NO_ROW, Floats, Ints, Mask
from passline.matching.ordering import gather, places_in_class, ranked_order
from passline.matching.outcomes import Status
from passline.toolkits.spatial.toolkit import SpatialToolkit


@dataclass(frozen=True)
class _Entries:
    score: Floats
    tie: Ints
    """Among equal scores the lowest comes first; then they keep their order."""

    def order(self) -> Ints:
        return ranked_order(self.score, self.tie)


@dataclass(frozen=True)
class ClassEntries(_Entries):
    """One bit for each object's own threshold and then, where they apply, for each of the ten."""

    hit: NDArray[np.uint16]
    false: NDArray[np.uint16]
    beyond_cap: Mask
    """The toolkit by itself would cut it."""


def class_entries(bench: Bench, category: int) -> ClassEntries:
    return bench.remembered(_of_every_class)[category]


def _of_every_class(bench: Bench) -> list[ClassEntries]:
    study, entries = bench.study, []
    thresholds = (None, *TEN_THRESHOLDS) if study.has_ten_thresholds else (None,)
    for own in bench.matcher.by_class(thresholds, bench.unmatched_exclusion != NO_ROW):
        frame = gather(bench.detections.frame, own.detections)
        places = places_in_class(frame, np.zeros(frame.size, np.int32), 1)
        lanes = own.hit.astype(np.uint16), own.false.astype(np.uint16)
        entries.append(ClassEntries(*_keys(bench, own.detections), *lanes, places >= (study.toolkit.cap or np.inf)))
    return entries


@dataclass(frozen=True)
class CellEntries(_Entries):
    frame: Ints
    status: NDArray[np.int8]
    """(entries, thresholds) HIT on an object of the cell, FALSE and charged to it, or else NO_PART."""


def cell_entries(bench: Bench, cell: Selection, thresholds: tuple[float | None, ...]) -> CellEntries:
    """For a cell of one class."""
    in_cell = np.zeros(len(bench.study.labels.objects) + 1, bool)
    in_cell[cell.objects(bench.study).rows] = True
    lanes = [bench.hits_and_false(cell.classes[0], threshold) for threshold in thresholds]
    rows = lanes[0][0]
    charged = Stratified(bench.study.protocol, bench.rows.only(rows)).charged(dict(cell.members))
    status = np.column_stack(
        [
            in_cell[hit_on] * np.int8(Status.HIT) + (false & charged) * np.int8(Status.FALSE)
            for _, hit_on, false in lanes
        ]
    )
    kept = np.flatnonzero(status.any(axis=1))
    return CellEntries(*_keys(bench, rows[kept]), bench.place.frames[bench.detections.frame[rows[kept]]], status[kept])


def _keys(bench: Bench, rows: Ints) -> tuple[Floats, Ints]:
    toolkit, score = bench.study.toolkit, gather(bench.detections.score, rows)
    if isinstance(toolkit, SpatialToolkit) and toolkit.later_detection_first:
        return score, -bench.place.file_rows[rows]
    if toolkit.ties_by_file_order:
        return score, bench.place.file_rows[rows]
    return score, gather(bench.place.frames, gather(bench.detections.frame, rows))
