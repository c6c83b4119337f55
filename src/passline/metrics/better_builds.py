"""A build must not pass where a better one would not.

The bound on a proportion can rise a little with one more miss, where a few units make up the scatter or the confidence
is very high. The lowest bound of any build with only some of the same misses cannot.
"""

from dataclasses import replace

import numpy as np

from passline.base.arrays import Ints
from passline.metrics.bounds import Bounds, proportion_lower, round_up, sums_of

_NEAR_EACH_END = 32
"""Every k is tried this near to none and to all. In between, one unit more changes little, and a few are tried."""


def firm_proportion_bounds(successes: Ints, trials: Ints, risk: float) -> Bounds:
    """Each unit has trials."""
    upper = round_up(1 - _lowest_of_better_builds(trials - successes, trials, risk))
    return Bounds(_lowest_of_better_builds(successes, trials, risk), float(upper))


def _lowest_of_better_builds(successes: Ints, trials: Ints, risk: float) -> float:
    """Tries the builds that keep just the misses of the k units which add most to the scatter."""
    every, failing = sums_of(trials - successes, trials), np.flatnonzero(successes < trials)
    misses, sizes = (trials - successes)[failing], trials[failing]
    ends = np.arange(min(_NEAR_EACH_END, failing.size + 1))
    kept = np.unique(np.concatenate([ends, failing.size - ends, np.arange(16) * failing.size // 16]))
    whole = every.size + every.imaginary_size
    faultless, own = every.imaginary_size / whole, (every.count + every.imaginary_size) / whole
    lowest = 1.0
    # Which units add most depends on the miss rate, which lies between these two.
    for rate in (faultless, (faultless + own) / 2, own):
        order = np.lexsort([sizes, 2 * rate * sizes - misses])
        count, squared, by_size = (
            np.append(0, np.cumsum(values[order]))[kept].astype(np.float64)
            for values in (misses, misses * misses, misses * sizes)
        )
        builds = replace(every, count=count, count_squared=squared, count_by_size=by_size).complement()
        lowest = min(lowest, float(proportion_lower(builds, risk).min()))
    return lowest
