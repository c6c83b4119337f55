"""How each shard comes by its rows of the files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from passline.api.shelf import Shelf
from passline.api.workers import Workers
from passline.base.arrays import NO_ROW, Ints
from passline.formats import parts

_MOST_READERS = 3
"""A file that has rows of more shards than this is read once, and dealt out to them."""


def shares_by_shard(
    files: Sequence[parts.Placed], cuts: Sequence[Ints], workers: Workers, shelf: Shelf
) -> list[list[Callable[[], parts.Share]]]:
    """For each shard, what fetches its rows of each file, in the files' order."""
    shard_of, row_in_shard = np.empty((2, sum(frames.size for frames in cuts)), np.int32)
    for number, frames in enumerate(cuts):
        shard_of[frames], row_in_shard[frames] = number, np.arange(frames.size)

    def as_in_shards(file: parts.Placed) -> tuple[parts.Placed, Ints]:
        return replace(file, frames=row_in_shard[file.frames]), shard_of[file.frames]

    readers = [np.unique(shard_of[file.frames]).tolist() for file in files]
    scattered = [at for at, own in enumerate(readers) if len(own) > _MOST_READERS]
    tasks = (partial(parts.Placed.shares, *as_in_shards(files[at])) for at in scattered)
    dealt = workers.counted("Sorting detections", len(scattered), tasks) if scattered else ()
    shelved = {
        at: {number: shelf.put(share) for number, share in shares.items()}
        for at, shares in zip(scattered, dealt, strict=True)
    }
    by_shard: list[list[Callable[[], parts.Share]]] = [[] for _ in cuts]
    for at, file in enumerate(files):
        for number in readers[at]:
            fetch = shelved[at][number] if at in shelved else partial(_read_share, *as_in_shards(file), number)
            by_shard[number].append(fetch)
    return by_shard


def _read_share(file: parts.Placed, shards: Ints, number: int) -> parts.Share:
    return file.shares(np.where(shards == number, number, NO_ROW))[number]
