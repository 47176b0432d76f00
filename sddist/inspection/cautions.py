"""Warnings that the counts of a whole table give reason for."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from sddist.design.encoding import Encoding
from sddist.notices import Notice, table
from sddist.notices.quoting import option
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.parsing.labels import says_unknown
from sddist.tables.profile.remedies import leaving_out, sql_name, sql_text
from sddist.tables.records.extremes import far_values
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import LOST_REASON, Counts
from sddist.tables.study.crossing import split

# One row's share of its group's weight, and its weight over the mean of the other rows'.
HEAVY_SHARE, HEAVY_RATIO = 0.05, 30
# Events that a location without any would have at the others' rate: to warn, and to be named then.
MANY_EXPECTED, SOME_EXPECTED = 100, 20
MARKED_GAP = 0.05  # between two groups' shares of missing values
MARKED_Z = 4.0
FEW_FOLLOWED = 0.2  # below this, each row that is followed stands in for over five


def cautions(census: Census, spec: Reading) -> Iterator[Notice]:
    book, _, inventory = census
    if spec.reference is None and says_unknown(inventory.groups[0]):
        sizes = zip(inventory.rows.sum(0).tolist(), inventory.groups, strict=True)
        if real := [(rows, name) for rows, name in sizes if not says_unknown(name)]:
            yield table.reference_says_unknown(inventory.groups[0], max(real)[1])
    if book.roles.period and len(inventory.periods) == 1:
        yield table.one_period(book.roles.period)
    for find in (_far_values, _odd_weights, _silent_places, _thin_designs, _uneven_losses):
        yield from find(census)
    if constant := Encoding.of(inventory).constant:
        yield table.constant_features(constant)


def _odd_weights(census: Census) -> Iterator[Notice]:
    book, tally, inventory = census
    column, weights = book.roles.weight, tally.weights
    if column is None or weights is None:
        return
    if tally.repeats and tally.repeats.suggest_counts(column):
        yield table.weights_like_counts(column)
    others = inventory.rows.sum(0) - 1
    stands_out = weights.heaviest * others > HEAVY_RATIO * (weights.total - weights.heaviest)
    share = np.divide(weights.heaviest, weights.total, np.zeros(len(others)), where=stands_out)
    if share.max() >= HEAVY_SHARE:
        group = share.argmax()
        yield table.one_heavy_weight(
            column,
            weight=float(weights.heaviest[group]),
            group=inventory.groups[group],
            location=inventory.locations[weights.location[group]],
            share=float(share[group]),
        )


def _silent_places(census: Census) -> Iterator[Notice]:
    book, _, inventory = census
    is_silent = ~inventory.events.any(1)
    rates = inventory.events.sum(0) / np.maximum(inventory.rows[~is_silent].sum(0), 1)
    expected = (inventory.rows @ rates) * is_silent
    if expected.max() < MANY_EXPECTED:
        return
    named = [inventory.locations[code] for code in np.flatnonzero(expected >= SOME_EXPECTED)]
    parts = book.roles.parts(book.roles.location)
    if parts[1:]:
        columns = ", ".join(map(sql_name, parts))
        keys = (", ".join(map(sql_text, split(name, len(parts)))) for name in named)
        remedy = option("--where", f"({columns}) not in (({'), ('.join(keys)}))")
    else:
        remedy = leaving_out(parts[0], named)
    yield table.no_event_recorded(named[: table.NAMED], len(named), remedy)


def _thin_designs(census: Census) -> Iterator[Notice]:
    book, _, inventory = census
    if book.strata and inventory.stratum_units is not None:
        lone = [book.strata.names[i] for i in np.flatnonzero(inventory.stratum_units == 1)]
        if lone:
            yield table.strata_of_one_unit(lone[: table.NAMED], len(lone))
    if book.horizon is not None and LOST_REASON in inventory.left_out:
        followed = (inventory.rows - inventory.events).sum(0)
        few = followed < FEW_FOLLOWED * (followed + inventory.left_out[LOST_REASON].sum(0))
        if groups := list(compress(inventory.groups, few)):
            yield table.few_followed(book.horizon, groups, FEW_FOLLOWED)


def _uneven_losses(census: Census) -> Iterator[Notice]:
    book, tally, inventory = census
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


def _far_values(census: Census) -> Iterator[Notice]:
    book, tally, inventory = census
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
