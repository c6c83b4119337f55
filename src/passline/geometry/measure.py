"""What matching needs to know of a way to compare two boxes."""

from collections.abc import Callable
from dataclasses import dataclass

from passline.base.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Measure:
    envelope: Callable[[Floats], Floats]
    """Boxes to (n, 4) low x, low y, high x, high y. Two boxes whose envelopes are apart can never match."""
    between: Callable[[Floats, Floats, Ints, Ints, Mask], Floats]
    """(detection boxes, object boxes, each pair's detection, each pair's object, which objects are regions) to each
    pair's closeness. Higher is closer. Against a region, only the detection's share inside it matters."""
