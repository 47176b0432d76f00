"""Taking cells, or some of their periods, out of the records, before anything is learned from them.

What is left is counted again, so the run goes on as if the table had never had those rows. Only
the records that the workers hold are read, and only if there is something to set aside.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sddist.design.records import LOST, Inventory, Records, SetAside
from sddist.engine.graph import Lazy, constant, task, together, tree
from sddist.engine.runner import Runner
from sddist.numerics.arrays import where
from sddist.numerics.rows import Flags, Integers
from sddist.tables.parsing.labels import MISSING
from sddist.tables.profile.codebook import Codebook
from sddist.tables.records.decoding import Decoded
from sddist.tables.records.inventory import Census, Numbering, without
from sddist.tables.records.tally import Contents, add_tallies


def set_aside(
    pieces: Sequence[Lazy], inventory: Inventory, aside: SetAside, census: Census, runner: Runner
) -> tuple[list[Lazy], Inventory]:
    """`inventory` is that of the pieces, and `census` that of the table as it was read."""
    if not inventory.rows[aside.cells.any(2)].any():
        return list(pieces), inventory
    cells, book = constant(aside.cells), constant(census.book)
    kept = runner.persist([task(_outside, cells, piece) for piece in pieces])
    sums = [
        tree(add_tallies, [task(_contents, book, piece) for piece in kept]),
        tree(_add, [task(_outcomes, piece, shape=inventory.rows.shape) for piece in kept]),
        tree(_union, [task(_periods, piece) for piece in kept]),
    ]
    contents, outcomes, periods = runner.compute(together(sums))
    if len(periods) < len(inventory.periods):
        numbering = constant(Numbering(None, tuple(periods)))
        kept = runner.persist([task(Numbering.apply, numbering, piece) for piece in kept])
    return kept, without(census, inventory, aside, contents, outcomes, periods)


def _outside(cells: Flags, records: Records) -> Records:
    period = records.period if cells.shape[2] > 1 else 0
    return where(records, ~cells[records.location, records.group, period])


def _contents(book: Codebook, records: Records) -> Contents:
    records = where(records, records.outcome != LOST)
    role: dict[str, Any] = {
        "location": records.location,
        "group": records.group,
        "weight": records.sample_weight,
        "count": records.count,
        "unit": records.unit,
        "amount": records.amount,
    }
    feature = dict(zip(book.numeric, records.numeric.T, strict=True))
    for (name, labels), levels in zip(book.categorical.items(), records.levels.T, strict=True):
        feature[name] = np.where(levels == len(labels.names), MISSING, levels.astype(np.int32))
    given = {name: values for name, values in role.items() if values is not None}
    return Contents.of_usable(Decoded(given, feature), book)


def _outcomes(records: Records, shape: tuple[int, int]) -> Integers:
    """Count each cell's non-events and events."""
    shape_with_lost = (*shape, LOST + 1)
    kind = np.ravel_multi_index((records.location, records.group, records.outcome), shape_with_lost)
    counts = np.bincount(kind, records.count, np.prod(shape_with_lost))
    return counts.reshape(shape_with_lost)[..., :LOST].astype(np.int64)


def _add(*counts: Integers) -> Integers:
    return np.sum(counts, 0)


def _periods(records: Records) -> Integers:
    return np.flatnonzero(np.bincount([] if records.period is None else records.period))


def _union(*periods: Integers) -> Integers:
    return np.unique(np.concatenate(periods))
