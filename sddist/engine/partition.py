"""The shuffle: from pieces of the input to blocks that hold whole locations.

Cutting every piece for every block costs pieces x blocks tasks. Where that is many, rows move in
stages instead, each to one of a few ranges of blocks, and the count grows as n log n.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sddist.design.block import Block
from sddist.design.records import Records
from sddist.design.sample import each_field, join
from sddist.engine.arranger import Arranger
from sddist.engine.graph import Lazy, constant, task
from sddist.engine.layout import Layout
from sddist.numerics.rows import Integers

WIDEST_CUT = 24


@dataclass(frozen=True)
class _Router:
    arranger: Arranger
    block_of_shard: Integers


class _Parcel(NamedTuple):
    """Rows that are bound for blocks from `first` up to, but not including, `end`."""

    rows: Lazy
    first: int
    end: int


def partition(pieces: Sequence[Lazy], layout: Layout, arranger: Arranger) -> list[Lazy]:
    """Return a task for each block, which gives it in the paper's terms and the adjusted ones."""
    router = constant(_Router(arranger, layout.block_of_shard))
    parcels = [
        _Parcel(piece, first, last + 1)
        for piece, (first, last) in zip(pieces, layout.reach.tolist(), strict=True)
        if first <= last
    ]
    cuts = sum(parcel.end - parcel.first for parcel in parcels)
    if cuts <= WIDEST_CUT * max(len(parcels), layout.blocks):
        ways = layout.blocks
    else:
        ways = math.ceil(layout.blocks ** (1 / math.ceil(math.log(layout.blocks, WIDEST_CUT))))
    gathered = _route(router, [[parcel] for parcel in parcels], 0, layout.blocks, ways)
    return [task(_arrange, router, *parts) for parts in gathered]


def _route(
    router: Lazy, bundles: list[list[_Parcel]], first: int, end: int, ways: int
) -> Iterator[list[Lazy]]:
    """Yield, for each block of the range, the parts that make it up."""
    if end - first == 1:
        yield [parcel.rows for bundle in bundles for parcel in bundle]
        return
    edges = np.unique(np.linspace(first, end, ways + 1).round().astype(int))
    onward: list[list[_Parcel]] = [[] for _ in edges[1:]]
    for bundle in bundles:
        low = int(np.searchsorted(edges, min(parcel.first for parcel in bundle), "right")) - 1
        high = int(np.searchsorted(edges, max(parcel.end for parcel in bundle)))
        if high - low == 1:
            onward[low] += bundle
            continue
        own = edges[low : high + 1]
        cut = task(_cut, router, *(parcel.rows for parcel in bundle), edges=own)
        for index, (start, stop) in enumerate(pairwise(own.tolist())):
            onward[low + index].append(_Parcel(task(itemgetter(index), cut), start, stop))
    for parcels, (start, stop) in zip(onward, pairwise(edges.tolist()), strict=True):
        # A cut left each parcel a fraction of a piece, so that many make a piece again.
        bundled = [parcels[i : i + ways] for i in range(0, len(parcels), ways)]
        yield from _route(router, bundled, start, stop, ways)


def _cut(router: _Router, *parts: Records, edges: Integers) -> list[Records]:
    records = join(parts)
    way_of_shard = (np.searchsorted(edges, router.block_of_shard, "right") - 1).astype(np.int16)
    way = way_of_shard[router.arranger.shard(records)]
    ends = np.cumsum(np.bincount(way, minlength=len(edges) - 1))
    return [
        each_field(lambda field, rows=rows: field.take(rows, axis=0), [records])
        for rows in np.split(np.argsort(way, kind="stable"), ends[:-1])
    ]


def _arrange(router: _Router, *parts: Records) -> tuple[Block, Block]:
    return router.arranger.arrange(join(parts))
