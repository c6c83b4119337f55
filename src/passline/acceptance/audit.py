"""Whether stored results follow from their protocol. Only running the evaluation again shows that they are true."""

from collections.abc import Iterator
from fractions import Fraction

from passline.acceptance.coverage import uncovered
from passline.acceptance.decision import as_written, combine, judge_cell
from passline.acceptance.results import Cell, ClauseResult, Results
from passline.acceptance.sentences import cell_in_words
from passline.acceptance.strata import cells_of
from passline.acceptance.trace import trace
from passline.protocol.schema import Protocol


def contradictions(protocol: Protocol, results: Results) -> list[str]:
    """Empty when every verdict is the one that the protocol gives for the stored figures."""
    if [clause.id for clause in results.clauses] != list(protocol.clauses):
        return ["The results do not have the protocol's clauses."]
    found = [problem for clause in results.clauses for problem in _in_clause(protocol, clause)]
    rules = protocol.test_set.coverage
    required = [
        (
            cells_of(protocol, rule),
            {key: size for key in ("frames", "objects", "units") if (size := getattr(rule, key))},
        )
        for rule in rules
    ]
    if [([cell.where for cell in own.cells], own.least) for own in results.coverage] != required:
        found.append("The results do not have the protocol's coverage rules.")
    given = {(own.name, own.level) for own in results.conditions if own.digest}
    is_whole = all((name, level) in given for name, own in protocol.conditions.items() for level in own.levels)
    blocked = bool(results.blockers) or not is_whole or protocol.draft or any(uncovered(results.coverage))
    if results.verdict != combine((own.verdict for own in results.clauses if not own.informative), blocked):
        found.append(f"The verdict {results.verdict} does not follow from the clauses.")
    if results.requirements != trace(protocol, {clause.id: clause.verdict for clause in results.clauses}):
        found.append("The requirements' verdicts do not follow from the clauses.")
    if results.risk != protocol.decision.risk:
        found.append("The bounds were not taken at the protocol's confidence.")
    for point in results.operating_points:
        agreed = protocol.operating_points.get(point.name)
        if agreed is None or agreed.score not in (None, point.score):
            found.append(f"Operating point '{point.name}' is not the protocol's.")
    return found


def _in_clause(protocol: Protocol, result: ClauseResult) -> Iterator[str]:
    clause = protocol.clauses[result.id]
    stated = (result.metric, result.informative, result.limit, result.direction == "at_least", result.at)
    if stated != (clause.metric, clause.informative, float(clause.limit), clause.at_least is not None, clause.at):
        yield f"{result.id} is not stated as in the protocol."
    if [cell.where for cell in result.cells] != cells_of(protocol, clause):
        yield f"{result.id} does not have the protocol's cells."
    for cell in result.cells:
        exact = _exact_value(cell)
        if (None if exact is None else float(exact)) != cell.value:
            yield f"The value of {result.id} ({cell_in_words(cell.where)}) does not follow from its counts."
        if cell.verdict != judge_cell(clause, protocol.decision, exact, cell.lower, cell.upper):
            yield f"The verdict of {result.id} ({cell_in_words(cell.where)}) does not follow from its figures."
    if result.verdict != combine(cell.verdict for cell in result.cells):
        yield f"The verdict of {result.id} does not follow from its cells."


def _exact_value(cell: Cell) -> Fraction | None:
    if cell.ratio:
        return Fraction(*cell.ratio) if cell.ratio[1] else None
    return None if cell.value is None else as_written(cell.value)
