"""Sums over rows that lie in many blocks, by map-reduce. Only coefficients and sums ever move."""

from collections.abc import Sequence

import numpy as np

from sddist.design.block import Block, Select
from sddist.engine.graph import Lazy, task, tree
from sddist.engine.runner import Runner
from sddist.numerics.rows import Evaluate, Integers, Queries, Sums, add


def across(blocks: Sequence[Lazy], runner: Runner) -> Select:
    """Return what `Block.select` would be if these blocks were one."""

    def select(ranges: Integers) -> Evaluate:
        def evaluate(queries: Queries) -> Sums:
            parts = [task(_sums, block, ranges=ranges, queries=queries) for block in blocks]
            total = runner.compute(tree(add, parts))
            return Sums._make(np.require(field, requirements="W") for field in total)

        return evaluate

    return select


def _sums(block: Block, ranges: Integers, queries: Queries) -> Sums:
    return block.select(ranges)(Queries._make(np.array(field) for field in queries))
