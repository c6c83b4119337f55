"""The axes of plots: where a value lies, and which values are labelled. The templates do the drawing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from passline.acceptance.results import Series
from passline.report.wording import exact

_MOST_STEPS = 5
_MOST_DECADES = 6


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]
    """Rising. The first and the last are the ends."""
    is_share: bool
    is_log: bool = False

    def at(self, value: float, start: float, end: float) -> float:
        """The place of a value between two coordinates. One beyond the axis, such as 0 on a log axis, is at its end."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(max(value, low), high)
        part = math.log(value / low) / math.log(high / low) if self.is_log else (value - low) / (high - low)
        return round(start + part * (end - start), 1)

    def label(self, tick: float) -> str:
        return exact(tick, self.is_share)


def linear_axis(values: Iterable[float | None], is_share: bool) -> Axis:
    """Round steps that hold all the values."""
    known = [Decimal(repr(value)) for value in values if value is not None]
    low, high = min(known), max(known)
    if low == high:
        low, high = min(low, Decimal(0)), max(high, Decimal(1))
    power = (high - low).adjusted() - 1
    steps = (Decimal(factor).scaleb(power) for factor in (1, 2, 5, 10, 20, 50))
    step = next(step for step in steps if math.ceil(high / step) - math.floor(low / step) <= _MOST_STEPS)
    return Axis(tuple(float(at * step) for at in range(math.floor(low / step), math.ceil(high / step) + 1)), is_share)


def log_axis(values: Iterable[float | None], is_share: bool) -> Axis:
    """Whole decades that hold the positive values; with halves and fifths where there are only one or two."""
    powers = [math.log10(value) for value in values if value is not None and value > 0] or [0.0]
    last = math.ceil(max(powers) - 1e-9)
    first = max(min(math.floor(min(powers) + 1e-9), last - 1), last - _MOST_DECADES)
    factors = (1, 2, 5) if last - first <= 2 else (1,)
    ticks = [float(f"{factor}e{power}") for power in range(first, last) for factor in factors]
    return Axis((*ticks, float(f"1e{last}")), is_share, is_log=True)


def polyline(series: Series, across: Axis, up: Axis, box: tuple[float, float, float, float]) -> str:
    """SVG points inside `box` (left, top, right, bottom), each once. The curve ends where it leaves on the right."""
    left, top, right, bottom = box
    inside = ((x, y) for x, y in zip(series.x, series.y, strict=True) if x <= across.ticks[-1])
    return " ".join(dict.fromkeys(f"{across.at(x, left, right):g},{up.at(y, bottom, top):g}" for x, y in inside))
