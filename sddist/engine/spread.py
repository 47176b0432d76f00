"""Rows that lie in many blocks, asked by map-reduce. Only coefficients and sums ever move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call, methodcaller
from typing import Any

import numpy as np

from sddist.design.block import Block, Weighting
from sddist.design.units import UnitMoments, UnitSums, add_moments, merged, moments_of
from sddist.engine.graph import Lazy, constant, task, together, tree
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle
from sddist.numerics.arrays import each_array
from sddist.numerics.rows import ChosenRows, Classified, Floats, Integers, Queries, Sums, add

BLOCKS_A_BUCKET = 4  # units are shuffled into buckets, so that no task holds too many


@dataclass(frozen=True)
class Spread:
    """Answers as a `Block` would, if these blocks were one."""

    blocks: Sequence[Lazy]
    runner: Runner

    def select(self, ranges: Integers, weighting: Weighting | None = None) -> ChosenRows:
        return _ChosenInBlocks(self, ranges, weighting)

    def summaries(self, function: Callable[[Block], Any]) -> list[Any]:
        shared = constant(function)
        summaries = [task(call, shared, block) for block in self.blocks]
        return list(self.runner.compute(together(summaries)))

    def view(self, change: Callable[[Block], Block]) -> "Spread":
        shared = constant(change)
        return Spread([task(call, shared, block) for block in self.blocks], self.runner)

    def by_unit(self, function: Callable[[Block], UnitSums], factors: Floats) -> UnitMoments:
        shared, buckets = constant(function), -(-len(self.blocks) // BLOCKS_A_BUCKET)
        sums = [task(_unit_sums, shared, block) for block in self.blocks]
        whole_units = shuffle(sums, partial(_bucket, buckets), buckets, self.runner)
        moments = [task(moments_of, bucket, factors=factors) for bucket in whole_units]
        total: UnitMoments = self.runner.compute(tree(add_moments, moments))
        return total


@dataclass(frozen=True)
class _ChosenInBlocks:
    rows: Spread
    ranges: Integers
    weighting: Weighting | None

    def __call__(self, queries: Queries) -> Sums:
        sums: Sums = self._total(methodcaller("__call__", queries))
        return sums

    def classify(self, queries: Queries) -> Classified:
        classified: Classified = self._total(methodcaller("classify", queries))
        return classified

    def _total(self, question: Callable[[ChosenRows], Any]) -> Any:
        shared = constant(partial(_answer, self.ranges, self.weighting, question))
        answers = [task(call, shared, block) for block in self.rows.blocks]
        total = self.rows.runner.compute(tree(add, answers))
        return each_array(partial(np.require, requirements="W"), total)  # it may arrive read-only


def _answer(
    ranges: Integers,
    weighting: Weighting | None,
    question: Callable[[ChosenRows], Any],
    block: Block,
) -> Any:
    return question(block.select(ranges, weighting))


def _unit_sums(function: Callable[[Block], UnitSums], block: Block) -> UnitSums:
    return merged(function(block))


def _bucket(buckets: int, sums: UnitSums) -> Integers:
    return (sums.unit >> np.uint64(32)).astype(np.int64) % buckets
