"""The files of a full package that say why a run failed, and show it."""

from passline.acceptance.bench import ANY_SCORE
from passline.acceptance.diagnosis.table import OutcomeTable
from passline.acceptance.evaluation import Evaluation
from passline.acceptance.measures.metric import Evidence
from passline.api.comparing import OUTCOMES
from passline.base.compiled import side_by_side
from passline.report.failures_files import failures_csv, outcomes_parquet

FAILURES = "failures.csv"


def outcome_files(evidence: Evidence, evaluation: Evaluation) -> dict[str, bytes]:
    if (bench := evidence.bench) is None:
        return {}
    cutoffs = {own.name: own.score for own in evaluation.results.operating_points if own.score is not None}
    tables = [
        OutcomeTable(bench, name, cutoff, evaluation.examiner.causes(bench, cutoff))
        for name, cutoff in (cutoffs or {"any score": ANY_SCORE}).items()
    ]
    outcomes, failures = side_by_side(lambda: outcomes_parquet(tables), lambda: failures_csv(tables))
    return {OUTCOMES: outcomes, FAILURES: failures}
