"""Rows that lie in many blocks, asked by map-reduce. Only coefficients and sums ever move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from sddist.design.block import Block, Weighting
from sddist.design.units import UnitMoments, UnitSums, add_moments, merged, moments_of
from sddist.engine.graph import Lazy, constant, task, together, tree
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle
from sddist.numerics.rows import Evaluate, Floats, Integers, Queries, Sums, add

BLOCKS_A_BUCKET = 4  # units are shuffled into buckets, so that no task holds too many


@dataclass(frozen=True)
class Spread:
    """Answers as a `Block` would, if these blocks were one."""

    blocks: Sequence[Lazy]
    runner: Runner

    def select(self, ranges: Integers, weighting: Weighting | None = None) -> Evaluate:
        def evaluate(queries: Queries) -> Sums:
            question = {"ranges": ranges, "weighting": weighting, "queries": queries}
            parts = [task(_sums, block, **question) for block in self.blocks]
            total = self.runner.compute(tree(add, parts))
            return Sums._make(np.require(field, requirements="W") for field in total)

        return evaluate

    def each(self, function: Callable[[Block], Any]) -> list[Any]:
        shared = constant(function)
        summaries = [task(call, shared, block) for block in self.blocks]
        return list(self.runner.compute(together(summaries)))

    def by_unit(self, function: Callable[[Block], UnitSums], factors: Floats) -> UnitMoments:
        shared, buckets = constant(function), -(-len(self.blocks) // BLOCKS_A_BUCKET)
        sums = [task(_unit_sums, shared, block) for block in self.blocks]
        whole_units = shuffle(sums, partial(_bucket, buckets), buckets, self.runner)
        moments = [task(moments_of, bucket, factors=factors) for bucket in whole_units]
        total: UnitMoments = self.runner.compute(tree(add_moments, moments))
        return total


def _sums(block: Block, ranges: Integers, weighting: Weighting | None, queries: Queries) -> Sums:
    return block.select(ranges, weighting)(Queries._make(np.array(field) for field in queries))


def _unit_sums(function: Callable[[Block], UnitSums], block: Block) -> UnitSums:
    return merged(function(block))


def _bucket(buckets: int, sums: UnitSums) -> Integers:
    return (sums.unit >> np.uint64(32)).astype(np.int64) % buckets
