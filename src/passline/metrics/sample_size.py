"""How much data a clause needs: the chance of passing before a test, and the units that would settle it after."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.metrics.bounds import Sums, count_lower, count_upper, proportion_lower, proportion_upper, sums_of

MOST_UNITS = 10**9
_SEED = 17025
_DRAWS = 2000
_SIZE_BINS = 24
_COUNT_BINS = 64
_RUNGS = 24


def chance_of_passing(
    limit: float, true_value: float, unit_sizes: Ints, units: int, correlation: float, risk: float
) -> float:
    """The chance that a proportion's lower bound reaches `limit`, to within about 0.02.

    Each unit's size is drawn from `unit_sizes`, and its successes are beta-binomial, with this `correlation` between
    two trials of one unit. For an at-most limit, pass one minus the limit and one minus the true value.
    """
    if units < 1 or not unit_sizes.any():
        return 0.0
    kinds = [
        _kinds_of_unit(size, share, np.arange(size + 1.0), _beta_binomial(size, true_value, correlation))
        for size, share in _typical_sizes(unit_sizes[unit_sizes > 0])
    ]
    return float(np.mean(proportion_lower(_drawn_sums(np.concatenate(kinds), units), risk) >= limit))


def chance_of_passing_count(
    limit: float, true_rate: float, exposure: float, units: int, burst: float, risk: float
) -> float:
    """The chance that a count's upper bound is within `limit`, for units that each have this `exposure`.

    Events come in whole bursts, at random. That is the hardest case that `burst` allows: single events pass sooner.
    """
    from scipy.special import gammaln, xlogy

    if units < 2 or exposure <= 0:
        return 0.0
    mean = true_rate * exposure / burst
    reach = 10 * math.sqrt(mean) + 10
    bursts = np.arange(max(0, math.floor(mean - reach)), mean + reach, dtype=np.float64)
    poisson = np.exp(xlogy(bursts, mean) - mean - gammaln(bursts + 1))
    sums = _drawn_sums(_kinds_of_unit(exposure, 1.0, bursts * burst, poisson), units)
    return float(np.mean(count_upper(sums, burst, risk) <= limit))


def _typical_sizes(sizes: Ints) -> list[tuple[int, float]]:
    """Each size with its share. Many different sizes are merged with their neighbours."""
    distinct, bins = np.unique(sizes, return_inverse=True)
    if distinct.size > _SIZE_BINS:
        bins = np.digitize(sizes, np.geomspace(distinct[0], distinct[-1], _SIZE_BINS + 1)[1:-1])
    members = [sizes[bins == number] for number in np.unique(bins)]
    return [(round(float(alike.mean())), alike.size / sizes.size) for alike in members]


def _beta_binomial(trials: int, mean: float, correlation: float) -> Floats:
    """The chance of each number of successes, from none to all."""
    from scipy.special import betaln

    successes = np.arange(trials + 1.0)
    if correlation >= 1 or not 0 < mean < 1:
        return np.asarray((successes == 0) * (1 - mean) + (successes == trials) * mean)
    # At this floor the distribution is the binomial one, for any unit of a realistic size.
    strength = 1 / max(correlation, 1e-9) - 1
    for_success, for_failure = strength * mean, strength * (1 - mean)
    failures = trials - successes
    log_chance = betaln(successes + for_success, failures + for_failure) - betaln(successes + 1, failures + 1)
    chance = np.exp(log_chance - log_chance.max())
    return np.asarray(chance / chance.sum())


def _kinds_of_unit(size: float, share: float, counts: Floats, chance: Floats) -> Floats:
    """(kinds, 4) chance, size, mean count and mean squared count. Near counts are merged, so that kinds are few."""
    possible = chance > 1e-15
    counts, chance = counts[possible], chance[possible]
    # The two ends stay apart, since wholly clean and wholly missed units are the commonest.
    bins = np.ceil(np.linspace(0, _COUNT_BINS, counts.size)).astype(np.int64)
    bins[-1] += 1
    total, first, second = (np.bincount(bins, chance * counts**power) for power in range(3))
    used = total > 0
    total = total[used]
    return np.column_stack([total * share, np.full(total.size, size), first[used] / total, second[used] / total])


def _drawn_sums(kinds: Floats, units: int) -> Sums:
    """Many simulated test sets. Drawing how many units are of each kind costs the same for any number of units."""
    chance, size, count, count_squared = kinds.T
    drawn = np.random.RandomState(_SEED).multinomial(units, chance / chance.sum(), _DRAWS).astype(np.float64)
    return Sums(
        units=units,
        count=drawn @ count,
        count_squared=drawn @ count_squared,
        count_by_size=drawn @ (count * size),
        size=drawn @ size,
        size_squared=drawn @ size**2,
        imaginary_size=np.sqrt((drawn @ size**3) / (drawn @ size)),
        largest_count=np.where(drawn > 0, count, 0.0).max(axis=1),
    )


def units_to_settle_proportion(successes: Ints, trials: Ints, limit: float, risk: float) -> int | None:
    """About how many units in all, if further ones looked like these, until the bound clears the limit.

    None where the value sits on the limit, or more than `MOST_UNITS` are needed. Units with no trials are not counted.
    """
    tried = trials > 0
    if not tried.any():
        return None
    sums = sums_of(successes[tried], trials[tried])
    value = float(sums.count / sums.size)
    if value > limit:
        return _fewest_units(sums, 1, lambda more: proportion_lower(more, risk) > limit)
    return _fewest_units(sums, 1, lambda more: proportion_upper(more, risk) < limit) if value < limit else None


def units_to_settle_count(counts: Ints, exposure: Floats, burst: float | None, limit: float, risk: float) -> int | None:
    """The same for a count. Below the limit and without `burst` there is no bound to settle it, hence None."""
    if not exposure.any():
        return None
    sums = sums_of(counts, exposure)
    value = float(sums.count / sums.size)
    if value > limit:
        return _fewest_units(sums, 2, lambda more: count_lower(more, risk) > limit)
    if value == limit or burst is None:
        return None
    return _fewest_units(sums, 2, lambda more: count_upper(more, burst, risk) <= limit)


def _fewest_units(sums: Sums, least: int, settled: Callable[[Sums], Mask]) -> int | None:
    """Tries a ladder of sizes at once, and then a finer one below the first rung that settles it."""
    low, high = max(least, int(sums.units)), MOST_UNITS
    while low <= high:
        units = np.unique(np.geomspace(low, high, _RUNGS).round())
        growing = ("count", "count_squared", "count_by_size", "size", "size_squared")
        more = {name: getattr(sums, name) * (units / sums.units) for name in growing}
        if not (is_settled := settled(replace(sums, units=units, **more))).any():
            return None
        first = int(is_settled.argmax())
        if not first or units[first] - units[first - 1] == 1:
            return int(units[first])
        low, high = int(units[first - 1]) + 1, int(units[first])
    return None
