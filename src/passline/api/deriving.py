"""`derive`: from a tolerance to IoU floors, and back."""

import re
from collections.abc import Sequence

from passline.analysis.derivation import Derivation, Size, errors_allowed, floors_for
from passline.base.errors import Refusal, shorten
from passline.protocol.values import parse_amount

_SPELLINGS = {
    "m": "m|metres?|meters?",
    "cm": "cm|centimetres?|centimeters?",
    "mm": "mm|millimetres?|millimeters?",
    "px": "px|pixels?",
    "%": "%",
}
_MILLIMETRES = {"m": 1000, "cm": 10, "mm": 1}
_SMALLEST, _LARGEST = 1e-6, 1e9


def derive(
    *,
    tolerance: str | None = None,
    iou: float | str | None = None,
    size: str | None = None,
    dimensions: int | None = None,
) -> Derivation:
    """The IoU floors for a `tolerance`, such as "0.3 m", "4 px" or "10%"; or the errors that an `iou` allows.

    `size` is the object's, such as "4.5 x 1.8 x 1.5 m". Without one, `dimensions` says whether boxes have 2 or 3.
    """
    if (tolerance is None) == (iou is None):
        raise Refusal('Give either a tolerance or an IoU: --tolerance "0.3 m" --size "4.5 x 1.8 m", or --iou 0.5.')
    if dimensions not in (None, 2, 3):
        raise Refusal(f"--dimensions {dimensions}: boxes have 2 or 3.")
    if tolerance is not None:
        return _from_tolerance(str(tolerance), size, dimensions)
    floor, unit = _quantity(str(iou), "--iou")
    floor /= 100 if unit == "%" else 1
    if unit not in (None, "%") or floor > 1:
        raise Refusal(f"--iou {shorten(iou)}: an IoU is above 0 and at most 1. Write it as 0.5 or as 50%.")
    box = None if size is None else _size(size, None, dimensions)
    return errors_allowed(floor, len(box.sides) if box else dimensions or 2, box)


def _from_tolerance(text: str, size: str | None, dimensions: int | None) -> Derivation:
    amount, unit = _quantity(text.strip().removeprefix("±").removeprefix("+/-"), "--tolerance")
    if unit is None:
        raise Refusal(
            f"--tolerance {shorten(text)}: this has no unit. Add m, cm, mm or px, or write a share of the box with %."
        )
    box = None if size is None else _size(size, None if unit == "%" else unit, dimensions)
    if unit == "%":
        return floors_for(
            [amount / 100] * (len(box.sides) if box else dimensions or 2), f"{amount:g}% of the side", box
        )
    if box is None:
        raise Refusal(
            f"--tolerance {shorten(text)}: what this does to the IoU depends on the object's size. Add it, such as "
            f'--size "{amount * 10:g} x {amount * 5:g} {unit}".'
        )
    converted = _converted(amount, unit, box.unit)
    return floors_for([converted / side for side in box.sides], f"{amount:g} {unit}", box)


def _size(text: str, usual_unit: str | None, dimensions: int | None) -> Size:
    """One side stands for a square, or a cube. A side without a unit has that of the last."""
    parts: Sequence[str] = re.split(r"(?<![pP])[xX]|[×*]|\bby\b", text)
    if len(parts) > 3 or (len(parts) > 1 and dimensions not in (None, len(parts))):
        raise Refusal(f"--size {shorten(text)}: give {dimensions or '2 or 3'} sides, such as 4.5 x 1.8 m.")
    sides = [_quantity(part, "--size") for part in parts]
    unit = sides[-1][1] or usual_unit
    if unit is None or any(own == "%" for _, own in sides):
        raise Refusal(f"--size {shorten(text)}: end this with its unit: m, cm, mm or px.")
    lengths = tuple(_converted(side, own or unit, unit) for side, own in sides)
    return Size(lengths if len(lengths) > 1 else lengths * (dimensions or 2), unit)


def _quantity(text: str, option: str) -> tuple[float, str | None]:
    written = text.strip().lower()
    number = written.rstrip("abcdefghijklmnopqrstuvwxyz%")
    word = written[len(number) :]
    unit = next((unit for unit, spellings in _SPELLINGS.items() if re.fullmatch(spellings, word)), None)
    if not number or (word and unit is None):
        raise Refusal(f"{option}: '{shorten(text)}' is not a number with a known unit ({', '.join(_SPELLINGS)}).")
    try:
        amount = float(parse_amount(number.strip()))
    except ValueError as error:
        raise Refusal(f"{option}: {error}") from None
    if not _SMALLEST <= amount <= _LARGEST:
        raise Refusal(
            f"{option}: {shorten(text)} is out of range. Give a number from {_SMALLEST:f} to {_LARGEST:,.0f}."
        )
    return amount, unit


def _converted(amount: float, unit: str, wanted: str) -> float:
    if unit == wanted:
        return amount
    if "px" in (unit, wanted):
        raise Refusal(f"{unit} cannot be turned into {wanted}. Give the tolerance and every side in pixels, or none.")
    return amount * _MILLIMETRES[unit] / _MILLIMETRES[wanted]
