"""Scenarios for the paired bound on a change between two builds."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from passline.base.arrays import Floats
from passline.metrics.bounds import Bounds
from passline.metrics.paired import Tally, change_bounds

from .cases import CLIP_COUNTS, RISK, Case, clip_rates, clip_sizes, generator, size_name

POPULATION = 200_000
DRAWS = 200


def _change(columns: Floats, burst: float | None, clips: int, random: np.random.Generator) -> Bounds:
    old, old_total, new, new_total = columns[:, random.integers(POPULATION, size=clips)]
    if not old_total.any() or not new_total.any():
        return Bounds(None, None)
    units = np.arange(clips)
    return change_bounds(Tally(units, old, old_total), Tally(units, new, new_total), RISK, burst is None, burst)


def _cases(study: str, scenario: str, columns: list[np.ndarray], burst: float | None = None) -> Iterator[Case]:
    stacked = np.array(columns, float)
    old, old_total, new, new_total = stacked.sum(axis=1)
    for clips in CLIP_COUNTS:
        draw = partial(_change, stacked, burst, clips)
        yield Case(study, f"{clips} clips, {scenario}", new / new_total - old / old_total, draw, DRAWS)


def _rates(random: np.random.Generator, mean: float, correlation: float) -> Floats:
    """A correlation of 1 stands for clips that change wholly or not at all."""
    return (
        1.0 * (random.random(POPULATION) < mean)
        if correlation == 1
        else clip_rates(random, POPULATION, mean, correlation)
    )


def changes() -> Iterator[Case]:
    for loss, sigma, correlation in product((0.01, 0.03, 0.15), (0, 1), (0, 0.3, 1)):
        random = generator("change", loss, sigma, correlation)
        objects = clip_sizes(random, POPULATION, 30, sigma)
        hits = random.binomial(objects, clip_rates(random, POPULATION, 0.95, 0.1))
        later = hits - random.binomial(hits, _rates(random, loss, correlation)) + random.binomial(objects - hits, 0.1)
        false = random.poisson(0.1 * objects)
        more = random.binomial(objects, _rates(random, loss, correlation))
        scenario = f"{loss} lost, {size_name(sigma)}, correlation {correlation}"
        yield from _cases("change in recall", scenario, [hits, objects, later, objects])
        yield from _cases("change in precision", scenario, [hits, hits + false, later, later + false + more])
        burst = float(np.sort(more)[np.searchsorted(np.cumsum(np.sort(more)), 0.9 * more.sum())])
        yield from _cases("change in a count, right burst", scenario, [false, objects, false + more, objects], burst)
