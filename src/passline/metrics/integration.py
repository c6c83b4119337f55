"""The five ways to turn a precision-recall curve into one number.

Each replaces precision by the best at that recall or beyond, so only the points at hits matter.
"""

from dataclasses import dataclass

import numpy as np

from passline.base.arrays import Floats
from passline.base.compiled import kernel


@dataclass(frozen=True)
class Integration:
    """A weighted mean of precision at fixed recall levels or, with no levels, the exact area."""

    name: str
    levels: Floats
    weights: Floats
    must_exceed: bool = False
    """A level counts as reached only when recall is above it, not at it."""

    def area(self, recall: Floats, precision: Floats) -> float:
        """`recall` and `precision` hold one value for each hit, in order of falling score."""
        return area_under(recall, precision, self.levels, self.weights, self.must_exceed)


@kernel
def area_under(recall: Floats, precision: Floats, levels: Floats, weights: Floats, must_exceed: bool) -> float:
    best = total = 0.0
    hit = recall.size - 1
    if levels.size == 0:
        while hit >= 0:
            best = max(best, precision[hit])
            total += best * (recall[hit] - (recall[hit - 1] if hit else 0.0))
            hit -= 1
        return total
    weight = 0.0
    for at in range(levels.size - 1, -1, -1):
        while hit >= 0 and (recall[hit] > levels[at] or (recall[hit] == levels[at] and not must_exceed)):
            best = max(best, precision[hit])
            hit -= 1
        total += best * weights[at]
        weight += weights[at]
    return total / weight


# The grids are numpy's, as in the toolkits: some levels lie one float step above their decimal value.
_HUNDREDTHS = np.linspace(0.0, 1.0, 101)

INTEGRATIONS = {
    method.name: method
    for method in (
        Integration("101-point", _HUNDREDTHS, np.ones(101)),
        Integration("11-point", np.arange(11, dtype=np.float64) * np.float64(0.1), np.ones(11)),
        Integration("40-point", np.arange(1, 41) / 40, np.ones(40)),
        Integration("all-point", np.empty(0), np.empty(0)),
        Integration("trapezoid", _HUNDREDTHS, np.concatenate([[0.5], np.ones(99), [0.5]]), must_exceed=True),
    )
}
