"""Drawing the bounded sample from the pieces."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from sddist.design.records import Inventory, Records
from sddist.design.sample import LARGEST_KEY, Sampler
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner


def draw_sample(
    pieces: Sequence[Lazy], sampler: Sampler, inventory: Inventory, runner: Runner
) -> Records:
    """One pass finds it, unless many rows repeat others."""
    records = inventory.records.sum() + sum(map(np.sum, inventory.left_out.values()))
    shared, threshold = constant(sampler), sampler.widened(LARGEST_KEY, int(records))
    while True:
        chosen = [task(Sampler.choose, shared, piece, threshold=threshold) for piece in pieces]
        smallest = task(Sampler.smallest, shared, tree(sampler.merge, chosen))
        sample, found = cast(tuple[Records, int], runner.compute(smallest))
        if found >= sampler.size or threshold == LARGEST_KEY:
            return sample
        threshold = sampler.widened(threshold, found)
