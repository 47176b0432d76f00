"""Which rows go to which block, and which locations to which task. Planned from counts alone."""

from dataclasses import dataclass

import numpy as np

from sddist.design.records import Inventory
from sddist.design.shards import SHARD_ROWS, shard_counts
from sddist.numerics.rows import Flags, Integers

BLOCK_BYTES = 24e6  # small enough that a worker with 1 GB handles several at once
FEWEST_BLOCK_ROWS = 20_000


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
    sizes = inventory.records
    shards = shard_counts(sizes)
    row_bytes = 8 * (len(inventory.numeric) + added_columns) + 2 * len(inventory.categorical) + 8
    shards_per_block = max(int(BLOCK_BYTES / row_bytes / SHARD_ROWS), 1)
    blocks = -(-shards // shards_per_block)
    used = np.flatnonzero(sizes)

    first = np.zeros_like(sizes)
    if (inventory.pieces.first == inventory.pieces.last)[used].all() and blocks.max() == 1:
        # Already partitioned by location: each piece becomes a block, and no row moves.
        first[used] = np.unique(inventory.pieces.first[used], return_inverse=True)[1]
    else:
        each = max(np.ceil(sizes.sum() * row_bytes / BLOCK_BYTES / threads), 2)  # so none idles
        target = max(sizes.sum() / (each * threads), FEWEST_BLOCK_ROWS)
        # In the order of the input, so that sorted input sends each piece to few blocks.
        order = used[np.argsort(inventory.pieces.first[used], kind="stable")]
        first[order] = pack(sizes[order], target, blocks[order])
    last = first + blocks - 1

    location = np.arange(len(sizes)).repeat(shards)
    within = np.arange(len(location)) - (np.cumsum(shards) - shards)[location]
    block_of_shard = first[location] + within * blocks[location] // shards[location]

    lowest, highest = np.full(pieces, last.max() + 1), np.full(pieces, -1)
    np.minimum.at(lowest, inventory.pieces.last[used], first[used])
    np.maximum.at(highest, inventory.pieces.first[used], last[used])
    lowest, highest = np.minimum.accumulate(lowest[::-1])[::-1], np.maximum.accumulate(highest)
    reach = [range(low, high + 1) for low, high in zip(lowest, highest, strict=True)]
    return Layout(block_of_shard, first, last, reach)


def pack(costs: Integers, target: float, needs: Integers) -> Integers:
    """Fill bins in order, and return each item's first. An item may need several to itself."""
    first, used, load = np.empty_like(costs), 0, np.inf
    for item, (cost, need) in enumerate(zip(costs.tolist(), needs.tolist(), strict=True)):
        if need > 1 or load + cost / 2 > target:
            used, load = used + need, 0
        first[item] = used - need
        load += cost if need == 1 else np.inf
    return first
