"""Warnings that the counts of a whole table give reason for."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from sddist.design.records import Inventory
from sddist.notices import Notice, table
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.parsing.labels import says_unknown
from sddist.tables.profile.decisions import Codebook
from sddist.tables.records.extremes import far_values
from sddist.tables.records.habits import NAMES_A_PLACE
from sddist.tables.records.tally import LOST_REASON, Counts, Tally

MARKED_GAP = 0.05  # between two groups' shares of missing values
MARKED_Z = 4.0
FEW_FOLLOWED = 0.2  # below this, each row that is followed stands in for over five


def cautions(inventory: Inventory, tally: Tally, book: Codebook, spec: Reading) -> Iterator[Notice]:
    if spec.reference is None and says_unknown(inventory.groups[0]):
        sizes = zip(tally.group_rows.tolist(), book.groups.names, strict=True)
        if real := [(rows, name) for rows, name in sizes if not says_unknown(name)]:
            yield table.reference_says_unknown(inventory.groups[0], max(real)[1])
    if book.roles.period and len(inventory.periods) == 1:
        yield table.one_period(book.roles.period)
    for find in (_far_values, _misnamed_roles, _thin_designs, _uneven_losses):
        yield from find(inventory, tally, book)


def _misnamed_roles(inventory: Inventory, tally: Tally, book: Codebook) -> Iterator[Notice]:
    roles = book.roles
    if roles.weight and tally.repeats and tally.repeats.suggest_counts(roles.weight):
        yield table.weights_like_counts(roles.weight)
    for name in sorted(tally.spans, key=lambda name: not NAMES_A_PLACE.search(name)):
        split = tally.spans[name].split_locations(inventory.rows.sum(1))
        if len(split):
            named = [inventory.locations[i] for i in split[: table.NAMED]]
            yield table.location_in_two_places(roles.location, name, named, len(split))
            return  # a state's code and its name would say the same


def _thin_designs(inventory: Inventory, tally: Tally, book: Codebook) -> Iterator[Notice]:
    if book.strata and inventory.stratum_units is not None:
        lone = [book.strata.names[i] for i in np.flatnonzero(inventory.stratum_units == 1)]
        if lone:
            yield table.strata_of_one_unit(lone[: table.NAMED], len(lone))
    if book.horizon is not None and LOST_REASON in inventory.left_out:
        followed = (inventory.rows - inventory.events).sum(0)
        few = followed < FEW_FOLLOWED * (followed + inventory.left_out[LOST_REASON].sum(0))
        if groups := list(compress(inventory.groups, few)):
            yield table.few_followed(book.horizon, groups, FEW_FOLLOWED)


def _uneven_losses(inventory: Inventory, tally: Tally, book: Codebook) -> Iterator[Notice]:
    names, used = inventory.groups, inventory.rows.sum(0)
    left_out = {reason: counts.sum(0) for reason, counts in inventory.left_out.items()}
    lost = left_out.pop(LOST_REASON, 0)  # the weights of those followed make up for these
    dropped = sum(left_out.values(), np.zeros_like(used))
    if uneven := _uneven(dropped, used + lost + dropped):
        yield table.rows_left_out_unevenly(names[uneven[0]], names[0], uneven[1])
    eligible = used + left_out.get("missing feature", 0)
    gaps = {name: _uneven(tally.gaps[name], eligible) for name in book.roles.features}
    if found := {name: uneven for name, uneven in gaps.items() if uneven}:
        groups = {name: names[group] for name, (group, _) in found.items()}
        shares = {name: share for name, (_, share) in found.items()}
        yield table.features_missing_unevenly(groups, names[0], shares)


def _far_values(inventory: Inventory, tally: Tally, book: Codebook) -> Iterator[Notice]:
    values, ranges = {}, {}
    for name, usual in inventory.usual_ranges.items():
        show = spell_day if book.numeric[name].date_order else spell
        far = far_values(tally.numeric[name].histogram, usual)
        values[name], ranges[name] = list(map(show, far[: table.NAMED])), list(map(show, usual))
    if values:
        yield table.far_values(values, ranges)


def _uneven(missing: Counts, rows: Counts) -> tuple[int, list[float]] | None:
    """Find the group whose share is furthest from the reference's, if that is no accident."""
    sizes = np.maximum(rows, 1)
    share, pooled = missing / sizes, (missing + missing[0]) / (sizes + sizes[0])
    gap = np.abs(share - share[0]) * (rows > 0)
    noise = np.sqrt(pooled * (1 - pooled) * (1 / sizes + 1 / sizes[0]))
    gap[gap < np.maximum(MARKED_GAP, MARKED_Z * noise)] = 0
    if not gap.any():
        return None
    worst = int(gap.argmax())
    return worst, share[[worst, 0]].tolist()
