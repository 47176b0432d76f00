"""Warnings that the counts of a whole table give reason for."""

from collections.abc import Iterator, Sequence

import numpy as np

from sddist.design.records import Inventory
from sddist.notices import Notice, table
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.profile.cautions import says_unknown
from sddist.tables.profile.decisions import Codebook
from sddist.tables.records.extremes import far_values
from sddist.tables.records.tally import Counts, Tally

MARKED_GAP = 0.05  # between two groups' shares of missing values
MARKED_Z = 4.0
FEW_FOLLOWED = 0.2  # below this, each row that is followed stands in for over five


def cautions(inventory: Inventory, tally: Tally, book: Codebook, spec: Reading) -> Iterator[Notice]:
    if spec.reference is None and says_unknown(inventory.groups[0]):
        sizes = zip(tally.group_rows.tolist(), book.groups.names, strict=True)
        if real := [(rows, name) for rows, name in sizes if not says_unknown(name)]:
            yield table.reference_says_unknown(inventory.groups[0], max(real)[1])
    yield from _far_values(inventory, tally, book)
    if book.strata and inventory.stratum_units is not None:
        lone = [book.strata.names[i] for i in np.flatnonzero(inventory.stratum_units == 1)]
        if lone:
            yield table.strata_of_one_unit(lone[: table.NAMED], len(lone))

    used = inventory.rows.sum(0)
    left_out = {reason: counts.sum(0) for reason, counts in inventory.left_out.items()}
    lost = left_out.pop("lost before the horizon", 0)  # their weights make up for these
    followed = used - inventory.events.sum(0)
    few = followed < FEW_FOLLOWED * (followed + lost)
    if book.horizon is not None and few.any():
        groups = [name for name, has_few in zip(inventory.groups, few, strict=True) if has_few]
        yield table.few_followed(book.horizon, groups, FEW_FOLLOWED)
    dropped = sum(left_out.values(), np.zeros_like(used))
    if uneven := _uneven(dropped, used + lost + dropped, inventory.groups):
        yield table.rows_left_out_unevenly(*uneven)
    eligible = used + left_out.get("missing feature", 0)
    for name in book.roles.features:
        if uneven := _uneven(tally.gaps[name], eligible, inventory.groups):
            yield table.feature_missing_unevenly(name, *uneven)


def _far_values(inventory: Inventory, tally: Tally, book: Codebook) -> Iterator[Notice]:
    values, ranges = {}, {}
    for name, usual in inventory.usual_ranges.items():
        show = spell_day if book.numeric[name].date_order else spell
        far = far_values(tally.numeric[name].histogram, usual)
        values[name], ranges[name] = list(map(show, far[: table.NAMED])), list(map(show, usual))
    if values:
        yield table.far_values(values, ranges)


def _uneven(
    missing: Counts, rows: Counts, names: Sequence[str]
) -> tuple[str, float, str, float] | None:
    """Find the group whose share is furthest from the reference's, if that is no accident."""
    sizes = np.maximum(rows, 1)
    share, pooled = missing / sizes, (missing + missing[0]) / (sizes + sizes[0])
    gap = np.abs(share - share[0]) * (rows > 0)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes + 1 / sizes[0]))
    gap[gap < np.maximum(MARKED_GAP, MARKED_Z * noise)] = 0
    if not gap.any():
        return None
    worst = int(gap.argmax())
    return names[worst], float(share[worst]), names[0], float(share[0])
