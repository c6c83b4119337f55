"""Whether stored results follow from their protocol. Only running the evaluation again shows that they are true."""

from collections.abc import Iterator, Sequence

from passline.acceptance import findings
from passline.acceptance.audit_cells import cell_faults, total_faults
from passline.acceptance.clauses import clause_result
from passline.acceptance.coverage import uncovered
from passline.acceptance.decision import combine
from passline.acceptance.gates import classes_at, target_clause
from passline.acceptance.results import ClauseResult, Finding, PointResult, Results
from passline.acceptance.scope import data_names
from passline.acceptance.sentences import cell_in_words, matching_in_words
from passline.acceptance.strata import cells_of
from passline.acceptance.trace import trace
from passline.protocol.conditions import in_words
from passline.protocol.schema import Protocol
from passline.toolkits.registry import find_toolkit

_WORDS_OF_A_CLAUSE = {"sentence", "quantity", "counted", "matching"}


def contradictions(protocol: Protocol, results: Results) -> list[str]:
    """Empty when the results have the protocol's terms, their figures fit each other, and the verdicts follow."""
    if [clause.id for clause in results.clauses] != list(protocol.clauses):
        return ["The results do not have the protocol's clauses."]
    if other := [part for part, is_same in _same_parts(protocol, results).items() if not is_same]:
        return [f"The results do not have the protocol's {part}." for part in other]
    found = [fault for clause in results.clauses for fault in _in_clause(protocol, results, clause)]
    found += [fault for point in results.operating_points for fault in _in_point(protocol, point)]
    found += _in_totals(protocol, results)
    due = _due_blockers(protocol, results)
    found += [f"'{code}' is left out of what blocks a PASS." for code in due - {own.code for own in results.blockers}]
    deciding = (own.verdict for own in results.clauses if not own.informative)
    if results.verdict != combine(deciding, blocked=bool(due or results.blockers)):
        found.append(f"The verdict {results.verdict} does not follow from the clauses.")
    if results.requirements != trace(protocol, {clause.id: clause.verdict for clause in results.clauses}):
        found.append("The requirements' verdicts do not follow from the clauses.")
    return found


def misworded(protocol: Protocol, results: Results) -> list[str]:
    """The parts whose stored words are not this release's. It is for results that have no `contradictions`."""
    wrong = [own.id for own in results.clauses if own != clause_result(protocol, own.id, own.cells)]
    wrong += [own.name for own in results.classes if own.matching != matching_in_words(protocol.classes[own.name])]
    stated = [own.where for own in results.reconciliation.exclusions] if results.reconciliation else None
    if stated not in (None, [in_words(own.where) for own in protocol.exclusions]):
        wrong.append("the exclusions")
    due = list(findings.about_protocol(protocol))
    if results.detections and results.summary:
        toolkit, points = results.summary.toolkit, results.operating_points
        due += findings.about_run(toolkit, results.detections, points, results.clauses)
    return wrong + left_out(due, results.findings)


def left_out(due: Sequence[Finding], stored: Sequence[Finding]) -> list[str]:
    return [f"the finding '{finding.code}'" for finding in due if finding not in stored]


def _same_parts(protocol: Protocol, results: Results) -> dict[str, bool]:
    method, summary, counted = protocol.method if protocol.classes else None, results.summary, results.reconciliation
    coverage = [(cells_of(protocol, rule), rule.classes, rule.table, rule.least) for rule in protocol.test_set.coverage]
    levels = [(name, level) for name, own in protocol.conditions.items() for level in own.levels]
    return {
        "confidence": results.risk == protocol.decision.risk,
        "inputs": {part is None for part in (method, results.test_set, results.detections, counted)} != {True, False},
        "tables": [own.name for own in results.tables] == list(protocol.measurements),
        "method": (summary and (summary.toolkit, summary.integration))
        == (method and (find_toolkit(method.toolkit, method.settings).name, method.integration)),
        "classes": [(own.name, own.labels) for own in results.classes] == list(data_names(protocol).items()),
        "operating points": [own.name for own in results.operating_points]
        == list(protocol.operating_points if method else ()),
        "exclusions": counted is None
        or [own.because for own in counted.exclusions] == [own.because for own in protocol.exclusions],
        "conditions": [(own.name, own.level) for own in results.conditions] == levels,
        "coverage rules": coverage
        == [([cell.where for cell in own.cells], own.classes, own.table, own.least) for own in results.coverage],
        "baseline": results.baseline is None
        or protocol.baseline in (None, results.baseline.results_digest)
        or not any(clause.drop for clause in protocol.clauses.values()),
    }


def _due_blockers(protocol: Protocol, results: Results) -> set[str]:
    """Those that can be known without the data."""
    due = [*([findings.DRAFT] if protocol.draft else []), *uncovered(results.coverage)]
    codes = {own.code for own in (*due, *findings.missing_conditions(results.conditions))}
    return codes | ({"cross-check-differs"} if results.cross_check and results.cross_check.agrees is False else set())


def _in_clause(protocol: Protocol, results: Results, result: ClauseResult) -> Iterator[str]:
    clause, due = protocol.clauses[result.id], clause_result(protocol, result.id, result.cells)
    for key in ClauseResult.model_fields:
        if key not in _WORDS_OF_A_CLAUSE and getattr(result, key) != getattr(due, key):
            yield f"{result.id} does not have the '{key}' that the protocol and its cells give."
    if [cell.where for cell in result.cells] != cells_of(protocol, clause):
        yield f"{result.id} does not have the protocol's cells."
        return
    for cell in result.cells:
        for fault in (*cell_faults(protocol, clause, cell), *total_faults(protocol, clause, cell, results)):
            yield f"In {result.id} ({cell_in_words(cell.where)}), {fault}."


def _in_point(protocol: Protocol, point: PointResult) -> Iterator[str]:
    target = target_clause(protocol, point.name)
    stated = (point.classes, point.solved_for, point.target, None if target else point.score)
    goal = (target.metric, float(target.limit)) if target else (None, None)
    if stated != (classes_at(protocol, point.name), *goal, protocol.operating_points[point.name].score):
        yield f"Operating point '{point.name}' is not the protocol's."
    if target and point.score is not None:
        if point.achieved is None:
            yield f"Operating point '{point.name}' has a score, but no figure that it was solved from."
        else:
            yield from (f"At '{point.name}', {fault}." for fault in cell_faults(protocol, target, point.achieved))


def _in_totals(protocol: Protocol, results: Results) -> Iterator[str]:
    if results.attempt and results.attempt.number != len(results.attempt.earlier) + 1:
        yield "The attempt's number does not follow from the earlier attempts."
    for rule in results.coverage:
        if any(own.covered != all(getattr(own, key) >= size for key, size in rule.least.items()) for own in rule.cells):
            yield "The coverage does not follow from its counts."
    facts, counted, test_set = results.detections, results.reconciliation, results.test_set
    if not (facts and counted and test_set and protocol.configuration):
        return
    if facts.most_in_a_frame > protocol.configuration.max_detections:
        yield "The detections do not fit the protocol's configuration."
    labels = counted.labels
    sums = [
        (test_set.objects, labels.total),
        (labels.total, labels.counted + labels.excluded + labels.crowd + labels.out_of_scope),
        (labels.counted, sum(own.objects for own in results.classes)),
        *((own.objects, at.tp + at.fn) for own in results.classes for at in own.points),
    ]
    for row in counted.detections:
        sums += [(facts.count, row.total), (row.total, sum(row.model_dump(exclude={"point", "total"}).values()))]
        if row.point is not None:
            by_class = [at for own in results.classes for at in own.points if at.point == row.point]
            sums += [(row.true_positives, sum(at.tp for at in by_class))]
            sums += [(row.false_positives, sum(at.fp for at in by_class))]
    if any(total != parts for total, parts in sums):
        yield "The labels and detections do not add up."
