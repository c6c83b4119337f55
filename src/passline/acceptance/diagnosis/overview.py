"""The diagnosis of a run: causes by cell and, for each operating point, the confusion matrix and the worst clips."""

import numpy as np

from passline.acceptance.bench import Bench
from passline.acceptance.diagnosis.causes import OF_FALSE_POSITIVES, OF_MISSES, Causes, Examiner, tally
from passline.acceptance.diagnosis.cells import cell_failures
from passline.acceptance.diagnosis.nearness import Pairs, one_to_one
from passline.acceptance.diagnosis.records import Clip, Confusion, Diagnosis, PointDiagnosis
from passline.acceptance.measures.metric import Evidence
from passline.acceptance.results import Results
from passline.acceptance.study import Study
from passline.base.arrays import Floats, Ints
from passline.protocol.schema import Protocol
from passline.tables.model import Boxes

MOST_CLIPS = 10


def diagnose(bench: Bench, evidence: Evidence, results: Results, examiner: Examiner) -> Diagnosis:
    protocol = bench.study.protocol
    unmet = cell_failures(protocol, evidence, results, examiner, ("FAIL", "INCONCLUSIVE"))
    return Diagnosis(
        clip=clip_attribute(bench.study),
        points=tuple(
            _at_point(bench, point.name, examiner.causes(bench, point.score))
            for point in results.operating_points
            if point.score is not None
        ),
        cells=tuple(own.causes() for own in unmet),
    )


def clip_attribute(study: Study) -> str:
    """The recording where the protocol names one, or else its independent unit."""
    named = (own for own in _clip_names(study.protocol) if own and own.startswith("frame."))
    return next(filter(study.scope.frames.has, named), "frame")


def _clip_names(protocol: Protocol) -> tuple[str | None, ...]:
    video, tracks = protocol.test_set.video, protocol.test_set.tracks
    return video.sequence if video else None, tracks.within if tracks else None, protocol.decision.independent_unit


def _at_point(bench: Bench, name: str, causes: Causes) -> PointDiagnosis:
    clips, with_misses = _worst_clips(bench.study, causes.misses.rows)
    return PointDiagnosis(
        point=name,
        misses=tally(causes.misses.cause, OF_MISSES),
        false_positives=tally(causes.false.cause, OF_FALSE_POSITIVES),
        confusion=_confusion(bench, causes),
        clips=clips,
        clips_with_misses=with_misses,
    )


def _confusion(bench: Bench, causes: Causes) -> tuple[Confusion, ...]:
    """Matches come first, so the diagonal is the clauses' `tp`. Only what they leave over is paired across classes."""
    study, size = bench.study, len(bench.study.class_names)
    pairs = one_to_one(_closest_first(bench, causes.confused))
    matrix = np.zeros((size + 1, size + 1), np.int64)
    np.add.at(matrix, (study.scope.object_class[pairs.label], bench.detection_class[pairs.detection]), 1)
    misses = np.bincount(study.scope.object_class[causes.misses.rows], minlength=size)
    false = np.bincount(bench.detection_class[causes.false.rows], minlength=size)
    matrix[:size, size], matrix[size, :size] = misses - matrix.sum(axis=1)[:size], false - matrix.sum(axis=0)[:size]
    matrix[range(size), range(size)] = study.object_totals - misses
    names = [*study.class_names, None]
    return tuple(
        Confusion(labelled=names[row], detected=names[column], count=int(matrix[row, column]))
        for row, column in np.argwhere(matrix).tolist()
    )


def _closest_first(bench: Bench, pairs: Pairs) -> Pairs:
    """Ties go by score, class and box, and so not by row."""
    keys = [
        # The last bits of a rotated overlap may differ between machines.
        -np.round(pairs.closeness, 9),
        -bench.detections.score[pairs.detection],
        bench.detection_class[pairs.detection],
        bench.study.scope.object_class[pairs.label],
        *_coordinates(bench.detections, pairs.detection),
        *_coordinates(bench.study.labels.objects, pairs.label),
    ]
    return pairs.only(np.lexsort(keys[::-1]))


def _coordinates(boxes: Boxes, rows: Ints) -> list[Floats]:
    return [*boxes.box[rows].T, *(() if boxes.cuboid is None else boxes.cuboid[rows].T)]


def _worst_clips(study: Study, missed: Ints) -> tuple[tuple[Clip, ...], int]:
    """Frames that name no clip are listed together."""
    attribute, frames, frame = clip_attribute(study), study.scope.frames, study.labels.objects.frame
    clip = study.groups_or_gaps(attribute, frames) + 1
    misses, objects = (
        np.bincount(clip, np.bincount(frame[rows], minlength=len(study.labels.frames))[frames.rows]).astype(np.int64)
        for rows in (missed, study.scope.counts)
    )
    worst = np.argsort(-misses, kind="stable")[: min(MOST_CLIPS, np.count_nonzero(misses))].tolist()

    def name(number: int) -> str:
        first = frames.only(np.flatnonzero(clip == number)[:1])
        return frames.frames.id_at(first.rows[0]) if attribute == "frame" else first.column(attribute).text_at(0) or ""

    clips = tuple(Clip(name=name(at), objects=int(objects[at]), misses=int(misses[at])) for at in worst)
    return clips, int(np.count_nonzero(misses))
