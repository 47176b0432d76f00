"""Warnings that the counts of a whole table give reason for."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from sddist.design.encoding import Encoding
from sddist.inspection.columns import odd_labels
from sddist.notices import Notice, table
from sddist.notices.quoting import option
from sddist.spec.reading import Reading
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.profile.remedies import sql_name
from sddist.tables.records.extremes import CODE_ROWS, CODES, LargestAmounts, far_values, usual_range
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import LOST_REASON, Counts

# One row's share of its group's weight, and its weight over the mean of the other rows'.
HEAVY_SHARE, HEAVY_RATIO = 0.05, 30
DECIDING_Z = 3.0  # standard errors by which one row's amount moves its cell's mean
FEWEST_ROWS = 10  # in a smaller cell, any row of a long tail decides
NEARBY = 1.25  # amounts within this factor of a code
MANY_BLANKS = 0.01
NO_OUTCOME = "missing outcome"
MARKED_GAP = 0.05  # between two groups' shares of missing values
MARKED_Z = 4.0
FEW_FOLLOWED = 0.2  # below this, each row that is followed stands in for over five


def cautions(census: Census, spec: Reading) -> Iterator[Notice]:
    book, _, inventory = census
    yield from odd_labels(book)
    if book.roles.period and len(inventory.periods) == 1:
        yield table.one_period(book.roles.period)
    for find in (_far_values, _odd_amounts, _odd_weights, _thin_designs, _uneven_losses):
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
    if by_feature := {name: uneven for name, uneven in gaps.items() if uneven}:
        groups = {name: names[group] for name, (group, _) in by_feature.items()}
        shares = {name: share for name, (_, share) in by_feature.items()}
        yield table.features_missing_unevenly(groups, names[0], shares)


def _far_values(census: Census) -> Iterator[Notice]:
    book, tally, inventory = census
    histograms = {name: tally.numeric[name].histogram for name in inventory.usual_ranges}
    if book.roles.amount and tally.largest_amounts:
        histograms[book.roles.amount] = tally.largest_amounts.histogram
    values, ranges, rows = {}, {}, 0
    for name, histogram in histograms.items():
        if usual := inventory.usual_ranges.get(name) or usual_range(histogram):
            show = spell_day if book.quantities[name].date_order else spell
            far = far_values(histogram, usual)[: table.NAMED]
            values[name], ranges[name] = list(map(show, far)), list(map(show, usual))
            rows += int(histogram.rows @ ((histogram.high < usual[0]) | (histogram.low > usual[1])))
    if values:
        yield table.far_values(values, ranges, rows)


def _odd_amounts(census: Census) -> Iterator[Notice]:
    """A mean is not capped as a feature is, and a long tail can hide a wild value or a code."""
    book, tally, inventory = census
    column = book.roles.amount
    if column is None or (amounts := tally.largest_amounts) is None:
        return
    if codes := _heaped_codes(amounts):
        yield table.amounts_like_codes(column, list(map(spell, codes)))
    if deciding := _deciding_rows(amounts, census):
        places = list(dict.fromkeys(inventory.locations[place] for _, place in deciding))
        values = list(dict.fromkeys(spell(amount) for amount, _ in deciding))
        yield table.one_amount_decides(column, places[: table.NAMED], len(places), values[:3])
    blank = sum(counts.sum() for why, counts in inventory.left_out.items() if why == NO_OUTCOME)
    used = inventory.rows.sum()
    if blank > MANY_BLANKS * used and inventory.events.sum() == used:
        remedy = option("--derive", f"{column}=coalesce({sql_name(column)}, 0)")
        yield table.blank_amounts(column, float(blank / (blank + used)), remedy)


def _heaped_codes(amounts: LargestAmounts) -> list[float]:
    """Return the codes, well above the mean, that have more rows than all the values near them."""
    low, high, rows = amounts.histogram
    near = (high >= CODES[:, None] / NEARBY) & (low <= CODES[:, None] * NEARBY)
    code_rows = amounts.code_rows
    others = near @ rows - np.isclose(CODES[:, None], CODES, rtol=0, atol=3) @ code_rows
    is_high = NEARBY**2 * amounts.moments[1] / amounts.moments[0] < CODES
    return list(CODES[is_high & (code_rows >= CODE_ROWS) & (code_rows > others)].tolist())


def _deciding_rows(amounts: LargestAmounts, census: Census) -> list[tuple[float, int]]:
    """Return the amount and location of each row that alone moves its cell's mean clearly.

    A row y moves the mean of n by (y - mean) / n, and that mean's standard error is sd / sqrt(n).
    """
    book, _, inventory = census
    amount, location, code = amounts.largest[::-1].T
    location = location.astype(int)
    in_cell = inventory.rows[location, book.comparison_places()[code.astype(int)]]
    rows, total, squares = amounts.moments
    mean = (total - amount) / max(rows - 1, 1)  # of the other rows
    variance = np.maximum((squares - amount**2) / max(rows - 1, 1) - mean**2, 0)
    decides = (amount - mean > DECIDING_Z * np.sqrt(variance * in_cell)) & (in_cell >= FEWEST_ROWS)
    return list(zip(amount[decides].tolist(), location[decides].tolist(), strict=True))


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
