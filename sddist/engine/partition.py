"""From pieces of the input to blocks that hold whole locations."""

from collections.abc import Sequence
from functools import partial

from sddist.design.records import Records
from sddist.engine.arranger import Arranger
from sddist.engine.graph import Lazy, constant, task
from sddist.engine.layout import Layout
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle
from sddist.numerics.rows import Integers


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
