"""The misses and false positives of single cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from passline.acceptance.bench import ANY_SCORE
from passline.acceptance.clauses import question_of
from passline.acceptance.diagnosis.causes import OF_FALSE_POSITIVES, OF_MISSES, Cause, Examiner, Failures, tally
from passline.acceptance.diagnosis.records import CellCauses
from passline.acceptance.measures.metric import Evidence, Question, group_noun
from passline.acceptance.measures.tracks import late_tracks
from passline.acceptance.results import Cell, ClauseResult, Results
from passline.base.arrays import NO_ROW, Ints
from passline.protocol.schema import Protocol


@dataclass(frozen=True)
class CellFailures:
    clause: ClauseResult
    cell: Cell
    question: Question
    misses: Failures
    """Where recall is counted by groups, only the labels of the groups that were not found."""
    false: Failures | None
    """None where detections lack an attribute of the cell."""

    def causes(self) -> CellCauses:
        per, cause = _counted_by(self.question), self.misses.cause
        if per:
            study = self.question.study
            groups, place = np.unique(
                study.groups(per, study.scope.objects.only(self.misses.rows)), return_inverse=True
            )
            cause = np.full(groups.size, max(Cause), np.int8)
            np.minimum.at(cause, place, self.misses.cause)
        return CellCauses(
            clause=self.clause.id,
            where=self.cell.where,
            missed=group_noun(per, "object"),
            misses=tally(cause, OF_MISSES),
            false_positives=tally(self.false.cause, OF_FALSE_POSITIVES) if self.false else None,
        )


def cell_failures(
    protocol: Protocol, evidence: Evidence, results: Results, examiner: Examiner, verdicts: Sequence[str]
) -> Iterator[CellFailures]:
    """For each cell on boxes that has one of the verdicts, a threshold and detections."""
    scores = {point.name: point.score for point in results.operating_points}
    for result in results.clauses:
        clause = protocol.clauses[result.id]
        if clause.table or (cutoff := scores[clause.at] if clause.at else ANY_SCORE) is None:
            continue
        whole = question_of(protocol, evidence, f"clause {result.id}", clause, cutoff)
        for cell in result.cells:
            levels = (level for level in cell.where.items() if level[0] in protocol.conditions)
            if cell.verdict in verdicts and all(level in evidence.conditions for level in levels):
                question = replace(whole, where=cell.where)
                causes = examiner.causes(question.bench, cutoff, question.threshold)
                false = None if question.lacking_attribute() else causes.false.among(question.false_positives()[0].rows)
                yield CellFailures(result, cell, question, causes.misses.among(_missed(question)), false)


def _counted_by(question: Question) -> str | None:
    return question.clause.per if question.clause.metric == "recall" else None


def _missed(question: Question) -> Ints:
    objects, per = question.objects(), _counted_by(question)
    is_missed = question.outcomes.found_by[objects.rows] == NO_ROW
    if per:
        groups = question.study.groups(per, objects)
        is_missed &= ~np.isin(groups, np.setdiff1d(groups[~is_missed], late_tracks(question)))
    return objects.only(is_missed).rows
