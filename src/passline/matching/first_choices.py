"""For a toolkit that allows a detection no second choice: keeping an excluded label from using up its first."""

from dataclasses import replace

import numpy as np

from passline.base.arrays import Ints, Mask
from passline.matching.candidates import Batch


def first_choices(batch: Batch, excluded: Mask) -> Batch:
    """Each detection's best pair and, where that is with an excluded label, also its best with any other."""
    sizes = np.diff(batch.starts)
    first = np.repeat(batch.starts[:-1], sizes)
    is_other = ~excluded[batch.objects][batch.label]
    others_before: Ints = np.cumsum(is_other) - is_other
    kept = (np.arange(first.size) == first) | (is_other & (others_before == others_before[first]))
    starts = np.append(0, np.cumsum(kept))[batch.starts].astype(batch.starts.dtype)
    return replace(batch, starts=starts, label=batch.label[kept], closeness=batch.closeness[kept])
