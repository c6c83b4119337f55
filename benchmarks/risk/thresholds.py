"""Scenarios for solved thresholds. The target counts as a bound on the true rate at the threshold that was found."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from passline.base.arrays import Floats, Ints
from passline.metrics.bounds import Bounds
from passline.metrics.solving import threshold_for_count, threshold_for_recall, threshold_for_reject_rate

from .cases import RISK, Case, clip_sizes, generator, size_name
from .ratios import right_burst

DRAWS = 500
LAYOUTS = (
    # units, mean size, sigma, correlation, share of events allowed
    (598, 1, 0, 0.0, Fraction(1, 200)),
    (950, 1, 0, 0.0, Fraction(1, 200)),
    (5000, 1, 0, 0.0, Fraction(1, 200)),
    (1000, 5, 0, 0.5, Fraction(1, 200)),
    (100, 10, 0, 0.1, Fraction(1, 20)),
    (100, 10, 0, 0.9, Fraction(1, 20)),
    (500, 10, 1, 0.5, Fraction(1, 20)),
)


def _scores(
    random: np.random.Generator, units: int, size: int, sigma: float, correlation: float
) -> tuple[Floats, Ints, Ints]:
    """Standard normal scores, so that the true share above any threshold is known; their units; the units' sizes."""
    sizes = clip_sizes(random, units, size, sigma)
    unit = np.repeat(np.arange(units), sizes)
    return random.normal(random.normal(0, np.sqrt(correlation), units)[unit], np.sqrt(1 - correlation)), unit, sizes


def _candidates(scores: Floats) -> Floats:
    """One lies just above each event, as where hits are dense. That is the hardest case."""
    return np.unique(np.append(scores, np.nextafter(scores, np.inf)))


def _reject_rate(layout: tuple, target: Fraction, confident: bool, random: np.random.Generator) -> Bounds:
    scores, unit, sizes = _scores(random, *layout)
    found = threshold_for_reject_rate(scores, unit, sizes, target, RISK, confident, _candidates(scores))
    return Bounds(None, None if found is None else float(target) - ndtr(-found))


def _count(layout: tuple, target: Fraction, burst: float, random: np.random.Generator) -> Bounds:
    scores, unit, sizes = _scores(random, *layout)
    found = threshold_for_count(scores, unit, 1.0 * sizes, burst, target, RISK, True, _candidates(scores))
    return Bounds(None, None if found is None else float(target) - ndtr(-found))


def _recall(layout: tuple, target: Fraction, random: np.random.Generator) -> Bounds:
    found = threshold_for_recall(*_scores(random, *layout), target, RISK, True)
    return Bounds(None if found is None else float(target) - ndtr(-found), None)


def solved_thresholds() -> Iterator[Case]:
    for units, size, sigma, correlation, allowed in LAYOUTS:
        layout = (units, size, sigma, correlation)
        scenario = (
            f"{units} units of {size}, {size_name(sigma)}, correlation {correlation}, {float(allowed):.1%} allowed"
        )
        scores, unit, _ = _scores(generator("burst", layout), 100_000, size, sigma, correlation)
        burst = right_burst(np.bincount(unit[scores > -ndtri(float(allowed))]))
        for study, side, draw in (
            ("solved false-reject rate", "upper", partial(_reject_rate, layout, allowed, True)),
            ("solved false positives", "upper", partial(_count, layout, allowed, burst)),
            ("solved recall", "lower", partial(_recall, layout, 1 - allowed)),
            ("known limit: solved under `observed`", "upper", partial(_reject_rate, layout, allowed, False)),
        ):
            yield Case(study, scenario, 0.0, draw, DRAWS, (side,))
