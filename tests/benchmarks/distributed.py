"""How a run divides between the driver and its workers, and how its graphs grow."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from sddist.design.block import WHOLE_TABLE
from sddist.design.locations import Locations
from sddist.design.records import PieceRanges
from sddist.engine.fanout import batches
from sddist.engine.graph import collect, constant
from sddist.engine.layout import plan
from sddist.engine.partition import partition
from sddist.engine.reading import count_units
from sddist.engine.spread import Spread
from sddist.tables.source import PIECE_ROWS
from tests.benchmarks import tables
from tests.benchmarks.timing import RELEASE, local_workers, run_rank, take_turns

ROWS, LOCATIONS = 20_000_000, 20_000


def drivers_share():
    """The driver's and the scheduler's share of all processor time, with two workers.

    The last release runs too, without units.
    """
    folder, _ = tables.in_pieces(ROWS, LOCATIONS)
    rank = partial(run_rank, folder, *local_workers(2, "4GB"))
    contenders = {
        "without units": partial(rank, tables.WITHOUT_UNITS),
        "with units": partial(rank, tables.WITH_UNITS),
        "the release": partial(rank, tables.WITHOUT_UNITS, commit=RELEASE),
    }
    runs = yield from take_turns(contenders, 1)
    for name, run in zip(contenders, runs, strict=True):
        share = run.driver_seconds / run.processor_seconds
        yield f"=> {name}: {share:.1%} ({run.driver_seconds:.1f} s). {run.traffic}"


def sixteen_workers_against_two():
    """The processor time of the same job on 2 workers and on 16."""
    folder, _ = tables.in_pieces(ROWS, LOCATIONS)
    runs = []
    for workers, limit in (2, "4GB"), (16, "1GB"):
        runs.append(run := run_rank(folder, tables.WITHOUT_UNITS, *local_workers(workers, limit)))
        yield f"{workers} workers: {run}. The driver took {run.driver_seconds:.1f} s. {run.traffic}"
    yield f"=> {runs[1].processor_seconds / runs[0].processor_seconds:.2f} times as much"


def graphs_for_a_billion_rows():
    """The tasks of each kind of graph for 100M rows and for a billion. None is run.

    A job builds each kind a number of times that does not grow with its rows, so no job's ratio is
    above the largest of these.
    """
    small, large = (_tasks(rows) for rows in (100_000_000, 1_000_000_000))
    for name in small:
        yield f"{name}: {small[name]:,} and {large[name]:,} tasks"
    yield f"=> at most {max(large[name] / small[name] for name in small):.1f} times as many"


class _BuiltError(Exception):
    """Carries a graph out of the code that would have run it."""


class _CountingRunner:
    client, threads = True, 16

    def compute(self, lazy):
        raise _BuiltError(lazy)


def _tasks(rows):
    """Plan the table of `tables.in_pieces`: every piece has rows of every location."""
    sizes = np.full(LOCATIONS, rows * 2 // 3 // LOCATIONS)
    sizes[0] += rows // 3
    pieces = list(map(constant, range(rows // PIECE_ROWS)))
    inventory = SimpleNamespace(
        records=sizes,
        numeric=range(5),
        categorical=range(2),
        pieces=PieceRanges(np.zeros_like(sizes), np.full_like(sizes, len(pieces) - 1)),
    )
    runner = _CountingRunner()
    layout = plan(inventory, len(pieces), runner.threads)
    spread = Spread(list(map(constant, range(layout.blocks))), runner)
    locations = Locations.of(np.outer(sizes, [1, 1]) // 2, ~layout.spread[:, None])
    packed = batches(locations, sizes, layout.first_block, 10, runner.threads)
    return {
        "counting units": len(collect([count_units(pieces, 1, runner)])),
        "sorting rows into blocks": len(collect(partition(pieces, layout, None, runner))),
        "a pass of a solver": _size(lambda: spread.select(WHOLE_TABLE)(None)),
        "a summary of each block": _size(lambda: spread.each(len)),
        "sums within units": _size(lambda: spread.by_unit(len, np.ones(1))),
        "fits of locations": len(list(packed)),
    }


def _size(ask):
    try:
        ask()
    except _BuiltError as built:
        return len(collect(built.args))
    raise AssertionError("no graph was built")
