"""What a package keeps of each cell, so that a later build can be compared with it unit by unit."""

from collections.abc import Mapping
from dataclasses import dataclass

from passline.base.arrays import Floats, Ints


@dataclass(frozen=True)
class Tally:
    """One entry for each independent unit that adds to the cell."""

    units: Ints
    """Their numbers, rising. They are the same in every run on the same test set."""
    counts: Ints
    totals: Floats


@dataclass(frozen=True)
class Baseline:
    """An earlier run on the same set."""

    tallies: Mapping[str, Tally]
