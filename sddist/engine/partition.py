"""From pieces of the input to blocks of whole locations, the same however it was divided."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from sddist.adjustment.terms import Adjustment
from sddist.design.block import Block, cell_number, renumber
from sddist.design.encoding import Encoding
from sddist.design.folds import content_hash, deal
from sddist.design.records import Inventory, Records
from sddist.design.shards import shard_counts, shard_within
from sddist.engine.graph import Lazy, constant, task
from sddist.engine.layout import Layout
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle
from sddist.numerics.arrays import pick, stable_order
from sddist.numerics.rows import Integers, Rows
from sddist.spec.method import Method


@dataclass(frozen=True)
class Arranger:
    encoding: Encoding
    groups: int
    shards: Integers  # of each location
    mean_weight: float
    folds: int
    seed: int
    adjustment: Adjustment | None

    @classmethod
    def of(
        cls,
        inventory: Inventory,
        encoding: Encoding,
        method: Method,
        adjustment: Adjustment | None = None,
    ) -> Self:
        sizes = len(inventory.groups), shard_counts(inventory.records), inventory.mean_weight
        return cls(encoding, *sizes, method.folds, method.seed, adjustment)

    def shard(self, records: Records) -> Integers:
        """Number each row's shard, counting through the locations."""
        shards = self.shards[records.location]
        shard: Integers = (np.cumsum(self.shards) - self.shards)[records.location]
        if shards.max(initial=1) > 1:
            codes = self.encoding.codes(records)
            hashes = content_hash(self.encoding, records.numeric, codes, self.seed)
            shard += shard_within(hashes, shards)
        return shard

    def arrange(self, records: Records) -> tuple[Block, Block]:
        """Return the block in the paper's terms, and in the adjusted ones."""
        codes = self.encoding.codes(records)
        hashes = content_hash(self.encoding, records.numeric, codes, self.seed)
        cells, cell = renumber(cell_number(records.location, records.group, self.groups))
        shard = shard_within(hashes, self.shards[records.location])
        _, deck = renumber(cell * (shard.max(initial=0) + 1) + shard)
        weight = None if records.count is None else records.count / self.mean_weight
        if records.sample_weight is not None:
            weight = records.sample_weight * (1 / self.mean_weight if weight is None else weight)
        order, fold = deal(deck, records.outcome, hashes, weight, self.folds)

        # A fold's rows lie together, so that a sum over one fold skips the rest.
        by_fold = stable_order(cell[order] * (self.folds + 1) + fold)
        order = order[by_fold]
        records = pick(records, order)
        plain = Rows(
            self.encoding.standardise(records.numeric),
            codes.take(order, axis=0),
            self.encoding.outcome(records),
            np.zeros(0) if weight is None else weight[order],
            fold[by_fold],
            *self.encoding.dense,
            self.encoding.link,
        )
        adjusted = self.adjustment.rows(records, plain) if self.adjustment else plain
        unit = records.unit
        if unit is None and records.stratum is not None:  # each row is a unit, with any label
            unit = np.random.default_rng().integers(2**64, size=len(order), dtype=np.uint64)
        bounds = np.r_[0, np.cumsum(np.bincount(cell))]
        design = cells, bounds, records.count, unit, records.stratum, records.period
        return Block(plain, *design), Block(adjusted, *design)


def partition(
    pieces: Sequence[Lazy], layout: Layout, arranger: Arranger, runner: Runner
) -> list[Lazy]:
    """Return a task for each block, which gives it in the paper's terms and the adjusted ones."""
    route = partial(_block_of_rows, arranger, layout.block_of_shard)
    gathered = shuffle(pieces, route, layout.blocks, runner, layout.reach)
    shared = constant(arranger)
    return [task(Arranger.arrange, shared, records) for records in gathered]


def _block_of_rows(arranger: Arranger, block_of_shard: Integers, records: Records) -> Integers:
    return block_of_shard[arranger.shard(records)]
