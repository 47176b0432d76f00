"""Which rows go to which block, and which locations to which task. Planned from counts alone."""

import math
from dataclasses import dataclass

import numpy as np

from sddist.design.records import Inventory, PieceRanges
from sddist.design.shards import SHARD_ROWS, shard_counts
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Integers

BLOCK_BYTES = 24e6  # small enough that a worker with 1 GB handles several at once
SMALLEST_BLOCK_BYTES = 5e6  # a pass over less takes the scheduler longer than the worker
BLOCKS_A_THREAD = 2  # at least, so that none idles


@dataclass(frozen=True)
class Layout:
    block_of_shard: Integers
    first_block: Integers  # of each location
    last_block: Integers
    reach: list[range]  # for each piece, the blocks that it may have rows for

    @property
    def blocks(self) -> int:
        return int(self.last_block.max()) + 1

    @property
    def spread(self) -> Flags:
        """Which locations are too large for one block."""
        return self.last_block > self.first_block


def plan(inventory: Inventory, pieces: int, threads: int, added_columns: int = 0) -> Layout:
    """`added_columns` counts the numbers that the adjustment adds to each row."""
    sizes, ranges = inventory.records, inventory.pieces
    row_bytes = 8 * (len(inventory.numeric) + added_columns) + 2 * len(inventory.categorical) + 8
    shards = shard_counts(sizes)
    shards_a_block = max(int(BLOCK_BYTES / row_bytes / SHARD_ROWS), 1)
    blocks = -(-shards // shards_a_block)  # that each location needs
    used = np.flatnonzero(sizes)

    first = np.zeros_like(sizes)
    if (ranges.first == ranges.last)[used].all() and blocks.max() == 1:
        # Already partitioned by location: each piece becomes a block, and no row moves.
        first[used] = np.unique(ranges.first[used], return_inverse=True)[1]
    else:
        block_rows = _block_bytes(sizes.sum() * row_bytes, threads) / row_bytes
        # In the order of the input, so that sorted input sends each piece to few blocks.
        order = used[np.argsort(ranges.first[used], kind="stable")]
        first[order] = pack(sizes[order], block_rows, blocks[order])
    last = first + blocks - 1

    location = np.arange(len(sizes)).repeat(shards)
    within = np.arange(len(location)) - (np.cumsum(shards) - shards)[location]
    block_of_shard = first[location] + within * blocks[location] // shards[location]
    reach = _reach(pick(ranges, used), first[used], last[used], pieces)
    return Layout(block_of_shard, first, last, reach)


def _block_bytes(table_bytes: int, threads: int) -> float:
    """Choose a size that gives every thread the same number of blocks."""
    blocks_a_thread = max(math.ceil(table_bytes / BLOCK_BYTES / threads), BLOCKS_A_THREAD)
    return max(table_bytes / (blocks_a_thread * threads), SMALLEST_BLOCK_BYTES)


def _reach(ranges: PieceRanges, first: Integers, last: Integers, pieces: int) -> list[range]:
    """Bound each piece's blocks, from the first and last piece and block of each location."""
    lowest, highest = np.full(pieces, last.max() + 1), np.full(pieces, -1)
    np.minimum.at(lowest, ranges.last, first)
    np.maximum.at(highest, ranges.first, last)
    lowest = np.minimum.accumulate(lowest[::-1])[::-1]  # over the locations that have not ended
    highest = np.maximum.accumulate(highest)  # over those that have begun
    return [range(low, high + 1) for low, high in zip(lowest, highest, strict=True)]


def pack(costs: Integers, target: float, needs: Integers) -> Integers:
    """Fill bins in order, and return each item's first. An item may need several to itself."""
    first, used, load = np.empty_like(costs), 0, np.inf
    for item, (cost, need) in enumerate(zip(costs.tolist(), needs.tolist(), strict=True)):
        if need > 1 or load + cost / 2 > target:
            used, load = used + need, 0
        first[item] = used - need
        load += cost if need == 1 else np.inf
    return first
