"""Graphs are planned from counts, so their size can be checked without any rows."""

from types import SimpleNamespace

import numpy as np
import pytest

from sddist.design.locations import Locations
from sddist.design.records import PieceRanges
from sddist.engine.fanout import batches
from sddist.engine.graph import collect, constant
from sddist.engine.layout import plan
from sddist.engine.partition import partition


def inventory(sizes, first_piece, last_piece):
    first, last = (np.broadcast_to(piece, len(sizes)) for piece in (first_piece, last_piece))
    rows = np.outer(sizes, [1, 1]) // 2
    return SimpleNamespace(
        records=rows.sum(1),
        numeric=[0] * 5,
        categorical=[0] * 2,
        pieces=PieceRanges(first, last),
    )


def shuffle_tasks(counts, pieces, threads):
    layout = plan(counts, pieces, threads)
    blocks = partition(
        [constant(number) for number in range(pieces)], layout, None, SimpleNamespace(client=True)
    )
    return layout.blocks, len(collect(blocks)) - pieces - 1


def test_a_thousand_files_on_a_hundred_workers_make_a_modest_shuffle():
    blocks, tasks = shuffle_tasks(inventory(np.full(50_000, 2000), 0, 999), 1000, threads=100)
    assert blocks >= 200
    assert tasks < 5 * (1000 + blocks)


def test_input_that_is_partitioned_by_location_is_not_shuffled():
    piece = np.arange(3000) // 3
    assert shuffle_tasks(inventory(np.full(3000, 20_000), piece, piece), 1000, 100) == (1000, 1000)


@pytest.mark.parametrize(
    "sizes", [np.full(50_000, 200), np.random.default_rng(0).lognormal(6, 1.2, 5000).astype(int)]
)
def test_locations_are_packed_into_few_and_even_tasks(sizes):
    counts, everywhere = inventory(sizes, 0, 9), np.ones((len(sizes), 1), bool)
    locations = Locations.of(np.outer(sizes, [1, 1]) // 2, everywhere)
    tasks = [
        batch for _, batch in batches(locations, sizes, plan(counts, 10, 8).first_block, 10, 8)
    ]
    assert sorted(np.concatenate([batch.location for batch in tasks])) == list(locations.location)
    assert 4 * 8 <= len(tasks) <= 200
    assert max(batch.rows.sum() for batch in tasks) < sizes.sum() / 8 / 4


@pytest.mark.parametrize("cores", [16, 64])
@pytest.mark.parametrize("rows", [2_000_000, 20_000_000, 1_000_000_000])
def test_blocks_keep_many_cores_busy_and_are_neither_tiny_nor_large(cores, rows):
    counts = inventory(np.full(20_000, rows // 20_000), 0, 9)
    planned = plan(counts, 10, cores)
    block_bytes = 52 * np.bincount(planned.first_block, counts.records)
    assert planned.blocks >= min(1.9 * cores, 52 * rows / 5.5e6)
    assert np.median(block_bytes) > 4e6 and block_bytes.max() < 26e6
