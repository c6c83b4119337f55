"""The labels and detections whose outcome differs between two stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa

from passline.analysis.reconciling.alignment import Alignment
from passline.analysis.reconciling.sides import FATE_BITS, THRESHOLDS, Fate, Scored
from passline.base.arrays import NO_ROW, Floats, Ints, Mask
from passline.base.compiled import in_threads
from passline.matching.ordering import falling_order
from passline.tables.columns import Arrow

BOX = ("left", "top", "width", "height")
_ROWS_AT_ONCE = 1 << 16
_ONE_FATE = (1 << FATE_BITS) - 1
_MOVES_RECALL = np.array([fate in (Fate.FOUND, Fate.MISSED, Fate.HIT) for fate in Fate])
_TEXT_COLUMNS = ("kind", "frame", "file_name", "class", "before", "after")
_NUMBER_COLUMNS = (*BOX, "score", *(f"{name}_before" for name in (*BOX, "score")))
COLUMNS = pa.schema(
    [*((name, pa.string()) for name in _TEXT_COLUMNS), *((name, pa.float64()) for name in _NUMBER_COLUMNS)]
)
"""The box and score are the later ones. Those that end in `_before` are filled only where they were different."""

_WORDS = {fate: fate.name.lower().replace("_", " ") for fate in Fate} | {
    Fate.BELOW_MIN_SCORE: "below min_score",
    Fate.OVER_MAX_DETECTIONS: "over max_detections",
}


@dataclass(frozen=True)
class Pairs:
    """For each label and each detection of one stage, its row in the next, or NO_ROW."""

    objects: Ints
    detections: Ints


@dataclass(frozen=True)
class _Rows:
    """The labels of a stage, or its detections."""

    stage: Scored
    frame: Ints
    category: Ints
    box: Floats
    score: Floats
    """NaN for a label."""
    fate: Ints
    confidence: Floats
    """The score, or for a label that of the detection that finds it, from 0 to 1."""
    share: Floats
    """For each class, what one label is of all its labels."""
    chosen: Mask

    def share_of(self, rows: Ints) -> Floats:
        return self.share[self.category[rows]]


@dataclass(frozen=True)
class _Changed:
    """Rows of `boxes` whose outcome changes. They become text only once their order is known."""

    kind: str
    boxes: _Rows
    rows: Ints
    before: Ints
    after: Ints
    weight: Floats
    old: _Rows
    old_rows: Ints
    """The same boxes in the earlier stage. NO_ROW for those that are in one stage only."""

    def table(self, places: Ints) -> Arrow:
        rows, source = self.rows[places], self.old_rows[places]
        numbers = _numbers(self.boxes, rows)
        previous = np.full_like(numbers, np.nan)
        previous[source != NO_ROW] = _numbers(self.old, source[source != NO_ROW])
        previous[(previous[:, :4] == numbers[:, :4]).all(axis=1), :4] = np.nan
        previous[previous[:, 4] == numbers[:, 4], 4] = np.nan
        return _table(self.kind, self.boxes, rows, self.before[places], self.after[places], [*numbers.T, *previous.T])


def changes_between(before: Scored, after: Scored, pairs: Pairs, only: tuple[int, int] | None) -> Arrow:
    """A table of COLUMNS, worst first. `only` is one class, by its place in each stage."""
    old, new = (_rows(stage, only[at] if only else None) for at, stage in enumerate((before, after)))
    parts = [
        *_changed("label", old[0], new[0], pairs.objects),
        *_changed("detection", old[1], new[1], pairs.detections),
    ]
    order = falling_order(np.concatenate([part.weight for part in parts]))
    starts = np.cumsum([0, *(part.rows.size for part in parts)])

    def piece(first: int) -> Arrow:
        chosen = order[first : first + _ROWS_AT_ONCE]
        rising = np.argsort(chosen)
        by_part = np.split(chosen[rising], np.searchsorted(chosen[rising], starts[1:-1]))
        tables = [part.table(own - start) for part, own, start in zip(parts, by_part, starts[:-1], strict=True)]
        back = np.empty_like(rising)
        back[rising] = np.arange(rising.size)
        return pa.concat_tables(tables).take(back)

    return pa.concat_tables([COLUMNS.empty_table(), *in_threads(piece, range(0, order.size, _ROWS_AT_ONCE))])


def pairs_between(before: Scored, after: Scored, alignment: Alignment) -> Pairs:
    old, new = before.side, after.side
    return Pairs(alignment.pair(old.labels.objects, new.labels.objects), alignment.pair(old.detections, new.detections))


def _rows(stage: Scored, only: int | None) -> list[_Rows]:
    objects, detections, fates = stage.side.labels.objects, stage.side.detections, stage.fates
    labelled = np.bincount(objects.category[_counts(fates.objects)], minlength=len(detections.classes))
    share = (labelled > 0) / labelled.clip(1)
    low, high = detections.score.min(initial=0), detections.score.max(initial=1)
    confidence = (detections.score / 2 - low / 2) / (high / 2 - low / 2)
    of_objects = np.append(confidence, 0.0)[fates.found_by]
    return [
        _Rows(
            stage,
            boxes.frame,
            boxes.category,
            boxes.box,
            score,
            fate,
            own,
            share,
            np.ones(len(boxes), bool) if only is None else boxes.category == only,
        )
        for boxes, score, fate, own in (
            (objects, np.full(len(objects), np.nan), fates.objects, of_objects),
            (detections, detections.score, fates.detections, confidence),
        )
    ]


def _changed(kind: str, old: _Rows, new: _Rows, partner: Ints) -> list[_Changed]:
    """Those that are in the later stage, then those that are gone."""
    earlier = np.full(new.fate.size + 1, NO_ROW, np.int64)
    earlier[partner] = np.arange(partner.size)
    was = np.append(old.fate, Fate.ABSENT)[earlier[:-1]]
    lanes = len(THRESHOLDS[new.stage.figure])
    rows, gone = np.flatnonzero(new.chosen & (was != new.fate)), np.flatnonzero(old.chosen & (partner == NO_ROW))
    confidence = np.maximum(new.confidence[rows], np.append(old.confidence, 0.0)[earlier[rows]])
    kept, weight = _weighed(was[rows], new.fate[rows], confidence, lanes)
    kept_gone, weight_gone = _weighed(old.fate[gone], gone * 0, old.confidence[gone], lanes)
    rows, gone = rows[kept], gone[kept_gone]
    absent, nowhere = (np.broadcast_to(own, gone.shape) for own in (Fate.ABSENT, NO_ROW))
    return [
        _Changed(kind, new, rows, was[rows], new.fate[rows], weight * new.share_of(rows), old, earlier[rows]),
        _Changed(kind, old, gone, old.fate[gone], absent, weight_gone * old.share_of(gone), old, nowhere),
    ]


def _counts(fates: Ints) -> Mask:
    return fates & _ONE_FATE >= Fate.FOUND


def _weighed(before: Ints, after: Ints, confidence: Floats, lanes: int) -> tuple[Mask, Floats]:
    """Which are changes of outcome, and a rough weight for those: whatever moves recall outweighs a false positive.

    A move between two ways of not counting is no change.
    """
    changed, weight = np.zeros(before.size, bool), np.zeros(before.size)
    for lane in range(lanes):
        old, new = (fates >> lane * FATE_BITS & _ONE_FATE for fates in (before, after))
        differs = (old != new) & (_counts(old) | _counts(new))
        changed |= differs
        weight += differs * (confidence + (_MOVES_RECALL[old] | _MOVES_RECALL[new]))
    return changed, weight[changed]


def _numbers(boxes: _Rows, rows: Ints) -> Floats:
    return np.column_stack([boxes.box[rows], boxes.score[rows]])


def _table(kind: str, boxes: _Rows, rows: Ints, before: Ints, after: Ints, numbers: Sequence[Floats]) -> Arrow:
    frames, frame = boxes.stage.side.labels.frames, boxes.frame[rows]
    names = frames.attributes.get("file_name")
    texts = [
        pa.repeat(kind, rows.size),
        frames.ids.take(frame),
        names.take(frame).to_arrow() if names else pa.nulls(rows.size),
        pa.array(boxes.stage.classes, pa.string()).take(boxes.category[rows]),
        *(_in_words(fates, THRESHOLDS[boxes.stage.figure]) for fates in (before, after)),
    ]
    columns = [*(text.cast(pa.string()) for text in texts), *(pa.array(own, from_pandas=True) for own in numbers)]
    return pa.Table.from_arrays(columns, schema=COLUMNS)


def _in_words(fates: Ints, thresholds: Sequence[float]) -> Arrow:
    kinds, codes = np.unique(fates, return_inverse=True)
    return pa.array([_phrase(int(kind), thresholds) for kind in kinds], pa.string()).take(codes)


def _phrase(fates: int, thresholds: Sequence[float]) -> str:
    """`hit`, or `hit to IoU 0.7, then false positive`."""
    each = [(_WORDS[Fate(fates >> lane * FATE_BITS & _ONE_FATE)], limit) for lane, limit in enumerate(thresholds)]
    *runs, (last, _) = (list(run)[-1] for _, run in groupby(each, key=lambda own: own[0]))
    return ", then ".join([*(f"{words} to IoU {limit:g}" for words, limit in runs), last])
