"""From a tolerance to IoU floors, and from an IoU floor to the errors that it allows.

No single floor equals a tolerance. One floor admits every box within it; a higher one guarantees it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import product

from passline.geometry.tolerance import (
    iou_after_shift,
    iou_that_guarantees,
    largest_centre_error,
    scale_allowed,
    shift_allowed,
)

_SHIFTS = {"one_axis": "along one axis", "two_axes": "along two axes at once", "three_axes": "along three axes at once"}
_PARALLEL = "All this holds for boxes with parallel sides. An error of heading lowers the IoU further."


@dataclass(frozen=True)
class Size:
    sides: tuple[float, ...]
    """Two or three."""
    unit: str

    def __str__(self) -> str:
        return f"{' × '.join(f'{side:g}' for side in self.sides)} {self.unit}"


@dataclass(frozen=True, kw_only=True)
class Case:
    """One way to be wrong, at its worst."""

    description: str
    iou: float
    share: float | None = None
    """The error that the IoU allows, as a share of the side. Absent where the tolerance is given."""
    lengths: tuple[float, ...] | None = None
    """The same for each side of the size, in its unit."""


@dataclass(frozen=True, kw_only=True)
class Derivation:
    dimensions: int
    size: Size | None
    tolerance: str | None = None
    iou: float | None = None
    cases: dict[str, Case]
    admits: float | None = None
    """The highest floor that every box of the right size meets, if its centre is within the tolerance on each axis."""
    guarantees: float | None = None
    """The lowest floor that no box of any size meets, if its centre is beyond the tolerance."""
    sentences: tuple[str, ...]


def floors_for(shares: Sequence[float], tolerance: str, size: Size | None) -> Derivation:
    """`shares` is the tolerance as a share of each side."""
    worst_first, dimensions = sorted(shares, reverse=True), len(shares)
    still = [0.0] * dimensions
    cases = {
        name: Case(description=f"Right size, shifted {words}", iou=_iou(worst_first[:axes] + still[axes:], still))
        for axes, (name, words) in zip(range(1, dimensions + 1), _SHIFTS.items(), strict=False)
    }
    # IoU is monotonic in each error of size, so the worst box has each at one of its ends.
    together = min(_iou(shares, errors) for errors in product(*((-share, share) for share in shares)))
    cases |= {
        "too_large": Case(description="Centred, every side too long", iou=_iou(still, shares)),
        "too_small": Case(description="Centred, every side too short", iou=_iou(still, [-own for own in shares])),
        "shift_and_size": Case(description="Shifted and of the wrong size, on every axis", iou=together),
    }
    admits, guarantees = _iou(shares, still), iou_that_guarantees(min(shares))
    return Derivation(
        dimensions=dimensions,
        size=size,
        tolerance=tolerance,
        cases=cases,
        admits=admits,
        guarantees=guarantees,
        sentences=(*_admitting(admits, together, tolerance), *_guaranteeing(min(shares), tolerance), _PARALLEL),
    )


def errors_allowed(iou: float, dimensions: int, size: Size | None) -> Derivation:
    def case(description: str, share: float) -> Case:
        lengths = tuple(share * side for side in size.sides) if size else None
        return Case(description=description, iou=iou, share=share, lengths=lengths)

    cases = {
        name: case(f"Right size, shifted {words}", shift_allowed(iou, axes))
        for axes, (name, words) in zip(range(1, dimensions + 1), _SHIFTS.items(), strict=False)
    }
    every_axis = shift_allowed(iou, dimensions)
    cases |= {
        "too_large": case("Centred, every side too long", scale_allowed(iou, dimensions)),
        "too_small": case("Centred, every side too short", abs(scale_allowed(iou, dimensions, too_large=False))),
        "any_size": case("Any size, centre off", largest_centre_error(iou)),
    }
    sentences = (
        f"IoU {iou:g} lets a box of the right size be off by {_of_side(shift_allowed(iou), size, 'longest')} "
        "along one axis.",
        f"It admits every box of the right size that is within about {_of_side(every_axis, size, 'shortest')} "
        "on each axis.",
        f"It guarantees only that the centre is within about {_of_side(largest_centre_error(iou), size, 'longest')}. "
        "The worst box covers the object and sticks out at one end.",
        _PARALLEL,
    )
    return Derivation(dimensions=dimensions, size=size, iou=iou, cases=cases, sentences=sentences)


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{share * 100:.2g}%"


def length(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def floor_text(iou: float, *, guarantees: bool = False) -> str:
    """Rounded to the side on which the claim stays true, with more digits close to 1."""
    places = max(3, 1 - Decimal(1 - iou).adjusted())
    exact = Decimal(f"{iou:.14f}")
    return f"{exact.quantize(Decimal(1).scaleb(-places), ROUND_CEILING if guarantees else ROUND_FLOOR):f}"


def _iou(shifts: Sequence[float], size_errors: Sequence[float]) -> float:
    """Of a unit label and a box with these errors on each axis."""
    sides = [max(0.0, 1 + error) for error in size_errors]
    overlap = math.prod(
        max(0.0, min(1.0, side, (1 + side) / 2 - shift)) for side, shift in zip(sides, shifts, strict=True)
    )
    return overlap / (1 + math.prod(sides) - overlap)


def _admitting(admits: float, with_size: float, tolerance: str) -> list[str]:
    if not admits:
        return [
            f"No IoU floor admits every box within {tolerance}: a box that far off need not touch the object. "
            "Match by the distance between centres instead."
        ]
    sized = f"the floor is {floor_text(with_size)}" if with_size else "no floor admits them all"
    return [
        f"A floor of {floor_text(admits)} admits every box of the right size that is within {tolerance} on each axis. "
        f"If each side may be off by as much too, {sized}. Such a floor also lets through boxes that are further off."
    ]


def _guaranteeing(share: float, tolerance: str) -> list[str]:
    floor = floor_text(iou_that_guarantees(share), guarantees=True)
    sentences = [
        f"A floor of {floor} guarantees the tolerance: a box that meets it, whatever its size, has its centre within "
        f"{tolerance}. It also rejects some boxes that are within the tolerance."
    ]
    if share < 1:
        sentences.append(
            f"If boxes are known to have the right size, {floor_text(iou_after_shift(share), guarantees=True)} is "
            "enough to guarantee it along each axis."
        )
    return sentences


def _of_side(share: float, size: Size | None, which: str) -> str:
    if size is None:
        return f"{percent(share)} of the side"
    side = max(size.sides) if which == "longest" else min(size.sides)
    return f"{percent(share)} of the side ({length(share * side)} {size.unit} on the {which})"
