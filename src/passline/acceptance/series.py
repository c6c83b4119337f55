"""Curves reduced to what a plot needs."""

import numpy as np

from passline.acceptance.results import Series
from passline.base.arrays import Floats

MOST_POINTS = 200


def thinned(x: Floats, y: Floats, logarithmic: bool = False) -> Series:
    """Keeps both ends. With `logarithmic`, points lie densest at the start, where a log axis spreads them."""
    if x.size > MOST_POINTS:
        steps = np.arange(MOST_POINTS) ** (3 if logarithmic else 1)
        kept = np.unique(steps * (x.size - 1) // steps[-1])
        x, y = x[kept], y[kept]
    return Series(x=tuple(np.round(x, 9).tolist()), y=tuple(np.round(y, 9).tolist()))
