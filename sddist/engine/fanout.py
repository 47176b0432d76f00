"""The fan-out: locations packed into tasks by cost, and large ones fitted across their blocks."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np

from sddist.design.block import Block
from sddist.design.records import Inventory
from sddist.engine.graph import Lazy, constant, task
from sddist.engine.layout import Layout, pack
from sddist.engine.runner import Runner
from sddist.engine.spread import across
from sddist.model.base import Pooled
from sddist.model.checkpoints import Checkpoints
from sddist.model.locations import Batch, Harvest, as_arrays, examine
from sddist.numerics.rows import Integers
from sddist.progress import Progress
from sddist.spec.method import Method

STAGE = "locations"
# Cost is rows times terms. A cell's small solves cost as much as this many rows a term.
CELL_ROWS_PER_TERM = 30
LEAST_COST, MOST_COST = 4e5, 8e6  # of a task: about 0.1 s and 2 s
TASKS_PER_THREAD = 12
SPREAD_AT_ONCE = 8


def fan_out(
    blocks: Sequence[Lazy],
    layout: Layout,
    inventory: Inventory,
    pooled: Pooled,
    method: Method,
    runner: Runner,
    progress: Progress,
    checkpoints: Checkpoints,
) -> Harvest:
    everything = Batch.of(inventory, method)
    harvest, lock = Harvest(), Lock()
    for saved in checkpoints.load(STAGE):
        harvest.restore(saved)
    waiting = everything.informative.sum(1) > 0
    total = int(waiting.sum())
    for findings in harvest.findings:
        waiting[findings.comparisons.location] = False

    def receive(more: Harvest) -> None:
        for findings in more.findings:
            checkpoints.save(STAGE, as_arrays(findings))
        with lock:
            harvest.add(more)
            for findings in more.findings:
                waiting[findings.comparisons.location] = False
            progress.advanced(total - int(waiting.sum()), total)

    def examine_spread(location: int) -> None:
        own = blocks[layout.first_block[location] : layout.last_block[location] + 1]
        alone = everything.part(slice(location, location + 1))
        receive(examine(across(own, runner), alone, pooled, method))

    shared = constant(pooled)
    small = everything.part(np.flatnonzero(waiting & ~layout.spread))
    tasks = [
        task(_examine, blocks[block], shared, batch=batch, method=method)
        for block, batch in batches(small, layout.first_block, len(pooled.anchor), runner.threads)
    ]
    # A large location's solver runs here and mostly waits for its sums, so several run at once.
    drivers = ThreadPoolExecutor(SPREAD_AT_ONCE)
    try:
        large = drivers.map(examine_spread, np.flatnonzero(waiting & layout.spread).tolist())
        runner.each(tasks, receive)
        list(large)
    finally:
        drivers.shutdown(wait=False, cancel_futures=True)
    return harvest


def batches(
    locations: Batch, block_of: Integers, terms: int, threads: int
) -> Iterator[tuple[int, Batch]]:
    """Yield tasks' worth of locations, each within one block."""
    fitted = np.column_stack([locations.informative.any(1), locations.informative])
    costs = (fitted * (locations.rows + CELL_ROWS_PER_TERM * terms)).sum(1) * terms
    target = np.clip(costs.sum() / (TASKS_PER_THREAD * threads), LEAST_COST, MOST_COST)
    block = block_of[locations.location]
    for index in np.unique(block).tolist():
        own = np.flatnonzero(block == index)
        even = costs[own].sum() / np.ceil(costs[own].sum() / target)
        bins = pack(costs[own], even, np.ones_like(own))
        for members in np.split(own, np.flatnonzero(np.diff(bins)) + 1):
            yield index, locations.part(members)


def _examine(block: Block, pooled: Pooled, batch: Batch, method: Method) -> Harvest:
    # Copies, since arrays that crossed the network may be read-only.
    metric = pooled.whitening.metric.copy()
    pooled = pooled._replace(whitening=pooled.whitening._replace(metric=metric))
    return examine(block.select, batch, pooled, method)
