"""Bootstrap replicates of the paper's distance, one task each."""

from collections.abc import Sequence

from sddist.design.block import Block
from sddist.design.records import Inventory
from sddist.engine.graph import Lazy, task
from sddist.engine.runner import Runner
from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import Floats, Rows
from sddist.paper.bootstrap import null_sdd
from sddist.progress import Progress
from sddist.spec.method import Method


def null_distances(
    blocks: Sequence[Lazy],
    inventory: Inventory,
    start: Floats,
    method: Method,
    replicates: int,
    runner: Runner,
    progress: Progress,
) -> list[float]:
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
