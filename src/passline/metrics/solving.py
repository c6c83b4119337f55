"""Score thresholds solved for a false-reject rate, a rate of false positives or a recall.

An event is one thing that a threshold lets through, when its score is at least the threshold. With `confident`, the
thresholds are tested in a fixed order, from the safest on, and the walk ends at the first whose bound misses the
target. That spends the risk only once. The bound is not quite monotone, so a bisection could jump over that point.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from passline.base.arrays import Floats, Ints, Mask
from passline.metrics.bounds import (
    Sums,
    count_moments,
    count_upper,
    exact_total,
    proportion_lower,
    proportion_moments,
    proportion_upper,
    sums_of,
)

_BLOCK = 4096


def threshold_for_reject_rate(
    event_scores: Floats,
    event_units: Ints,
    trials: Ints,
    target: Fraction,
    risk: float,
    confident: bool,
    candidates: Floats,
) -> float | None:
    """The lowest candidate that shows the rate. An event is a good pack's top score; `trials` counts good packs."""
    if not trials.any():
        return None
    entered = _entered(event_scores, candidates[::-1])
    if not confident:
        return _last_shown(candidates[::-1], entered > math.floor(target * int(trials.sum())))
    sums = _running_sums(event_scores, event_units, trials)
    missed = _first_miss(
        entered,
        lambda events: 1 - _least_quantile(proportion_moments(sums(events).complement()), risk) < float(target),
        lambda events: proportion_upper(sums(events), risk) <= float(target),
    )
    return _last_shown(candidates[::-1], missed)


def threshold_for_count(
    event_scores: Floats,
    event_units: Ints,
    exposure: Floats,
    burst: float | None,
    target: Fraction,
    risk: float,
    confident: bool,
    candidates: Floats,
) -> float | None:
    """The lowest candidate that shows the count for each unit of exposure. An event is a false positive."""
    if not exposure.any():
        return None
    entered = _entered(event_scores, candidates[::-1])
    if not confident:
        total = Fraction(exact_total(exposure.astype(np.float64)))
        return _last_shown(candidates[::-1], entered > math.floor(target * total))
    if burst is None or exposure.size < 2:
        return None
    sums = _running_sums(event_scores, event_units, exposure)
    missed = _first_miss(
        entered,
        lambda events: _greatest_quantile(count_moments(sums(events), burst), risk) < float(target),
        lambda events: count_upper(sums(events), burst, risk) <= float(target),
    )
    return _last_shown(candidates[::-1], missed)


def threshold_for_recall(
    event_scores: Floats, event_units: Ints, trials: Ints, target: Fraction, risk: float, confident: bool
) -> float | None:
    """The highest score that shows the recall. An event is a found object; `trials` counts objects."""
    if not trials.any():
        return None
    thresholds = np.unique(event_scores)
    entered = _entered(event_scores, thresholds)
    if not confident:
        return _last_shown(thresholds, entered < math.ceil(target * int(trials.sum())))
    sums = _running_sums(event_scores, event_units, trials)
    missed = _first_miss(
        entered,
        lambda events: _least_quantile(proportion_moments(sums(events)), risk) > float(target),
        lambda events: proportion_lower(sums(events), risk) >= float(target),
    )
    return _last_shown(thresholds, missed)


def _entered(event_scores: Floats, thresholds: Floats) -> Ints:
    """The number of events that each threshold lets through."""
    return event_scores.size - np.searchsorted(np.sort(event_scores), thresholds)


def _last_shown(thresholds: Floats, missed: Mask) -> float | None:
    """The threshold before the first that missed the target."""
    shown = int(missed.argmax()) if missed.any() else missed.size
    return float(thresholds[shown - 1]) if shown else None


def _running_sums(event_scores: Floats, event_units: Ints, sizes: Ints | Floats) -> Callable[[Ints], Sums]:
    """The sums over units once so many events have entered, in order of falling score."""
    units = event_units[np.argsort(-event_scores)]
    by_unit = np.argsort(units, kind="stable")
    counts = np.bincount(units, minlength=sizes.size)
    unit_count = np.empty(units.size)
    unit_count[by_unit] = np.arange(1, units.size + 1) - np.repeat(np.cumsum(counts) - counts, counts)
    count_squared = np.cumsum(np.append(0.0, 2 * unit_count - 1))
    count_by_size = np.cumsum(np.append(0.0, sizes[units]))
    largest_count = np.maximum.accumulate(np.append(0.0, unit_count))
    of_all = sums_of(counts, sizes)
    return lambda events: replace(
        of_all,
        count=events.astype(np.float64),
        count_squared=count_squared[events],
        count_by_size=count_by_size[events],
        largest_count=largest_count[events],
    )


def _first_miss(entered: Ints, surely_shows: Callable[[Ints], Mask], shows: Callable[[Ints], Mask]) -> Mask:
    """Marks the first step whose bound misses the target. Quantiles are slow, so only doubtful steps get one."""
    missed = np.zeros(entered.size, np.bool_)
    changes = np.flatnonzero(np.diff(entered, prepend=-1))
    for start in range(0, changes.size, _BLOCK):
        steps = changes[start : start + _BLOCK]
        doubtful = steps[~surely_shows(entered[steps])]
        misses = doubtful[~shows(entered[doubtful])]
        if misses.size:
            missed[misses[0]] = True
            break
    return missed


def _reach(variance: Floats, risk: float) -> Floats:
    """No bound is further from its mean: Cantelli's inequality, which holds for any distribution, and the rounding."""
    return np.sqrt(variance * (1 - risk) / risk) + 2e-9


def _least_quantile(moments: tuple[Floats, Floats], risk: float) -> Floats:
    return moments[0] - _reach(moments[1], risk)


def _greatest_quantile(moments: tuple[Floats, Floats], risk: float) -> Floats:
    return moments[0] + _reach(moments[1], risk)
