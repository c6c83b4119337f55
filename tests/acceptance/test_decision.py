from fractions import Fraction

import pytest
from support import clause, protocol

from passline.acceptance.consistency import read_protocol
from passline.acceptance.decision import combine, judge_cell


@pytest.mark.parametrize("side", ["at_least", "at_most"])
@pytest.mark.parametrize(
    ("rule", "value", "lower", "upper", "verdict"),
    [
        ("observed", "0.3", 0.0, 1.0, "PASS"),
        ("observed", "0.2999", 0.0, 1.0, "FAIL"),
        ("observed", None, 0.9, 1.0, "INCONCLUSIVE"),
        ("confidence-bound", "0.5", 0.3, 1.0, "PASS"),
        ("confidence-bound", "0.5", 0.299999999, 1.0, "INCONCLUSIVE"),
        ("confidence-bound", "0.5", None, 1.0, "INCONCLUSIVE"),
        ("confidence-bound", "0.2", 0.0, 0.3, "INCONCLUSIVE"),
        ("confidence-bound", "0.2", 0.0, 0.299999999, "FAIL"),
        ("confidence-bound", "0.2", 0.0, None, "INCONCLUSIVE"),
        ("confidence-bound", "0.2", 0.4, 0.5, "INCONCLUSIVE"),
        ("confidence-bound", "0.5", 0.1, 0.2, "INCONCLUSIVE"),
    ],
)
def test_a_cell_against_its_limit(side, rule, value, lower, upper, verdict):
    """The rows are for at least 30%. At most 70% is their mirror image."""
    terms = read_protocol(protocol(clause(**{side: "30%" if side == "at_least" else "70%"}), rule=rule), "p")
    value = value and Fraction(value)
    if side == "at_most":
        value = value and 1 - value
        lower, upper = (None if bound is None else round(1 - bound, 9) for bound in (upper, lower))
    assert judge_cell(terms.clauses["C1"], terms.decision, value, lower, upper) == verdict


def test_only_passes_and_no_blocker_make_a_pass():
    assert combine(["PASS", "PASS"]) == "PASS"
    assert combine([]) == combine(["PASS", "INCONCLUSIVE"]) == combine(["PASS"], blocked=True) == "INCONCLUSIVE"
    assert combine(["PASS", "INCONCLUSIVE", "FAIL"], blocked=True) == "FAIL"
