"""For a toolkit that allows a detection no second choice: keeping an excluded label from using up its first."""

from dataclasses import replace

import numpy as np

from passline.base.arrays import Ints, Mask
from passline.matching.candidates import Shard


def first_choices(shard: Shard, excluded: Mask) -> Shard:
    """Each detection's best pair and, where that is with an excluded label, also its best with any other."""
    sizes = np.diff(shard.starts)
    first = np.repeat(shard.starts[:-1], sizes)
    is_other = ~excluded[shard.objects][shard.label]
    others_before: Ints = np.cumsum(is_other) - is_other
    kept = (np.arange(first.size) == first) | (is_other & (others_before == others_before[first]))
    starts = np.append(0, np.cumsum(kept))[shard.starts].astype(shard.starts.dtype)
    return replace(shard, starts=starts, label=shard.label[kept], closeness=shard.closeness[kept])
