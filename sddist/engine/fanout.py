"""The fan-out: locations packed into tasks by cost, and large ones fitted across their blocks."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Lock

import numpy as np

from sddist.checkpoints import Checkpoints
from sddist.design.block import Block, Rowset, cell_number
from sddist.design.locations import Locations, Outcomes, fit_each
from sddist.engine.graph import constant, task
from sddist.engine.layout import Layout, pack
from sddist.engine.spread import Spread
from sddist.numerics.arrays import Fields, concatenate, from_arrays, pick, to_arrays
from sddist.numerics.rows import Integers
from sddist.progress import Progress

# Cost is rows times terms. A cell's small solves cost as much as this many rows a term.
CELL_ROWS_PER_TERM = 30
# Of a task: from about 0.2 s, which is eight times its fixed cost, to several seconds.
LEAST_COST, MOST_COST = 1.5e6, 5e7
TASKS_PER_THREAD = 6
SPREAD_AT_ONCE = 8

Fit = Callable[[Rowset, Locations], Fields]
BatchFits = tuple[Locations, Outcomes[Fields]]


@dataclass(frozen=True)
class FanOut:
    layout: Layout
    records: Integers  # of each location
    progress: Progress
    checkpoints: Checkpoints

    def out(
        self,
        stage: str,
        fit: Fit[Fields],
        kind: type[Fields],
        rows: Spread,
        locations: Locations,
        terms: int,
    ) -> Outcomes[Fields]:
        """Fit each chosen location that no checkpoint of this stage holds."""
        outcomes = Outcomes[Fields]()
        lock, layout = Lock(), self.layout
        waiting = locations.chosen.sum(1) > 0
        total = int(self.records[waiting].sum())
        for saved in self.checkpoints.load(stage):
            outcomes.fits.append(from_arrays(kind, saved))
            waiting[saved["fitted"]] = False

        def receive(batch_fits: BatchFits[Fields]) -> None:
            batch, more = batch_fits
            for fits in more.fits:
                done = np.setdiff1d(batch.location, list(more.failures))
                self.checkpoints.save(stage, {**to_arrays(fits), "fitted": done})
            with lock:
                outcomes.fits += more.fits
                outcomes.failures |= more.failures
                waiting[batch.location] = False
                self.progress.advanced(total - int(self.records[waiting].sum()), total)

        def fit_spread(location: int) -> None:
            own = rows.blocks[layout.first_block[location] : layout.last_block[location] + 1]
            alone = pick(locations, slice(location, location + 1))
            receive((alone, fit_each(partial(fit, Spread(own, rows.runner)), alone, terms)))

        shared = constant(fit)
        small = pick(locations, waiting & ~layout.spread)
        packed = batches(small, self.records, layout.first_block, terms, rows.runner.threads)
        tasks = [task(_fit, shared, rows.blocks[i], batch=some, terms=terms) for i, some in packed]
        # A large location's solver runs here and mostly waits for its sums, so several run at once.
        drivers = ThreadPoolExecutor(SPREAD_AT_ONCE)
        try:
            large = drivers.map(fit_spread, np.flatnonzero(waiting & layout.spread).tolist())
            rows.runner.each(tasks, receive)
            list(large)
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)
        return outcomes


def batches(
    locations: Locations, records: Integers, block_of: Integers, terms: int, threads: int
) -> Iterator[tuple[int, Locations]]:
    """Yield tasks' worth of locations, each within one block."""
    cells = 1 + locations.chosen.sum(1)
    costs = (records[locations.location] + CELL_ROWS_PER_TERM * terms * cells) * terms
    target = np.clip(costs.sum() / (TASKS_PER_THREAD * threads), LEAST_COST, MOST_COST)
    block = block_of[locations.location]
    for index in np.unique(block).tolist():
        own = np.flatnonzero(block == index)
        even = costs[own].sum() / np.ceil(costs[own].sum() / target)
        bins = pack(costs[own], even, np.ones_like(own))
        for members in np.split(own, np.flatnonzero(np.diff(bins)) + 1):
            yield index, pick(locations, members)


def _fit(fit: Fit[Fields], block: Block, batch: Locations, terms: int) -> BatchFits[Fields]:
    def fit_some(some: Locations) -> Fields:
        first, end = cell_number(some.location[[0, -1]] + [0, 1], 0, some.rows.shape[1])
        return fit(block.between(first, end - 1), some)

    outcomes = fit_each(fit_some, batch, terms)
    if outcomes.fits:
        outcomes.fits = [concatenate(outcomes.fits)]
    return batch, outcomes
