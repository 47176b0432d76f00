"""Rows that lie in many blocks, asked by map-reduce. Only coefficients and sums ever move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from sddist.design.block import Block, Weighting
from sddist.design.units import UnitMoments, UnitSums, merged, moments_of
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Evaluate, Floats, Integers, Queries, Sums, add

BLOCKS_A_BUCKET = 8  # units are shuffled into buckets, so that no task holds too many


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
        return list(self.runner.compute(task(_all, *(task(_call, shared, b) for b in self.blocks))))

    def by_unit(self, function: Callable[[Block], UnitSums], factors: Floats) -> UnitMoments:
        shared, buckets = constant(function), -(-len(self.blocks) // BLOCKS_A_BUCKET)
        cuts = [task(_into_buckets, shared, block, buckets=buckets) for block in self.blocks]
        parts = [
            task(moments_of, *(task(itemgetter(bucket), cut) for cut in cuts), factors=factors)
            for bucket in range(buckets)
        ]
        moments: UnitMoments = concatenate(self.runner.compute(task(_all, *parts)))
        return moments


def _sums(block: Block, ranges: Integers, weighting: Weighting | None, queries: Queries) -> Sums:
    return block.select(ranges, weighting)(Queries._make(np.array(field) for field in queries))


def _call(function: Callable[[Block], Any], block: Block) -> Any:
    return function(block)


def _all(*parts: Any) -> tuple[Any, ...]:
    return parts


def _into_buckets(
    function: Callable[[Block], UnitSums], block: Block, buckets: int
) -> list[UnitSums]:
    sums = merged(function(block))
    bucket = (sums.unit >> np.uint64(32)) % np.uint64(buckets)
    return [pick(sums, bucket == number) for number in range(buckets)]
