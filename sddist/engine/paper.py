"""The paper's stages: the base model on the pooled rows, each location's cells, any bootstrap."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.locations import Locations, Outcomes
from sddist.design.records import Inventory
from sddist.engine.fanout import FanOut
from sddist.engine.graph import Lazy, task
from sddist.engine.runner import Runner
from sddist.engine.spread import Spread
from sddist.numerics.arrays import concatenate, from_arrays, to_arrays
from sddist.numerics.rows import Floats, Rows
from sddist.paper.bootstrap import null_sdd
from sddist.paper.distance import PaperFits, fit_distances
from sddist.paper.fits import fit_bases
from sddist.paper.models import Models
from sddist.progress import Progress
from sddist.spec.method import Method

STAGE = "base"


def fit_base(rows: Spread, count: int, start: Floats, method: Method, fan: FanOut) -> Models:
    """Return the paper's R, fitted on `count` rows; no model where each location has its own."""
    for saved in fan.checkpoints.load(STAGE):
        return from_arrays(Models, saved)
    sizes = np.array([count] if method.base == "pooled" else [], np.int64)
    base = fit_bases(rows.select(WHOLE_TABLE), np.full_like(sizes, -1), sizes, start, method)
    fan.checkpoints.save(STAGE, to_arrays(base))
    return base


def fit_locations(
    rows: Spread, locations: Locations, start: Floats, base: Models, method: Method, fan: FanOut
) -> Outcomes[PaperFits]:
    fit = partial(fit_distances, start=start, pooled=base, method=method)
    return fan.out("locations", fit, PaperFits, rows, locations, terms=len(start))


def null_distances(
    blocks: Sequence[Lazy],
    inventory: Inventory,
    start: Floats,
    method: Method,
    replicates: int,
    runner: Runner,
    progress: Progress,
) -> list[float]:
    """Return the bootstrap's replicates of `sdd`, each of which is a task."""
    pool = task(_pool, *blocks)
    distances: list[float] = []

    def receive(distance: float) -> None:
        distances.append(distance)
        progress.advanced(len(distances), replicates)

    constants = {"sizes": inventory.rows[0], "start": start, "method": method}
    runner.each(
        [task(null_sdd, pool, replicate=i, **constants) for i in range(replicates)], receive
    )
    return sorted(distances)


def _pool(*blocks: Block) -> Rows:
    return concatenate([block.rows for block in blocks])
