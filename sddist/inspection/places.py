"""Locations whose records stand apart, and which would be named for how they keep them.

Each of a location's margins is set against the median of all the locations', in units of their
robust spread. Where real places differ widely that spread is wide, and nothing stands apart.

A reversed outcome may leave a rate that is ordinary. But it also falls where the features raise it
elsewhere, which the slope of the outcome on a risk score shows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.design.block import add_by
from sddist.design.records import FEWEST_UNITS, Inventory, Records, SetAside
from sddist.design.sample import counts_and_weights
from sddist.design.status import has_both_groups, leaves_a_comparison
from sddist.inspection.labels import labels_of, split_labels
from sddist.inspection.least_squares import enough_of, features_of, regress, terms_of
from sddist.inspection.margins import (
    ALL_BUT_ABSENT,
    COMMON_SHARE,
    FAR_SPREADS,
    MEDIAN_DEVIATION,
    SLIGHT_SHARE,
    Margins,
    Measure,
)
from sddist.notices import Notice, records
from sddist.notices.table import NAMED
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats
from sddist.spec.reading import Reading
from sddist.spec.unknown import is_unknown
from sddist.tables.records.inventory import Census

ODD_RECORDS = "odd_records"
# A share of none or all, or a slope that is turned over, marks a habit. So less will do.
MARKED_SPREADS = 3
TURNED_OVER = -0.5  # of the typical slope: nearer to its opposite than to no slope
LEAST_SPREAD = 0.25  # of log-odds, or of logs
# A few locations say little of the spread, so a wide one is averaged in, as half a location.
WIDE_SPREAD, WIDE_SPREAD_PLACES = 1.0, 0.5
FEWEST_PLACES = 3
FEWEST_EXPECTED = 5  # rows of the rarer kind, for a location's log-odds to be about unbiased
# Against the typical location. Amounts differ severalfold by case mix, but by more in another unit.
# Small weights may be those of a place that was counted in full, and do no harm.
SAME_UNIT_RATIOS = {"amount": (0.1, 10), "weight": (0, 50)}


class Yardstick(NamedTuple):
    typical: float
    spread: float


class Oddity(NamedTuple):
    measure: Measure
    typical: float
    is_odd: Flags  # of each location


def odd_places(census: Census, sample: Records, spec: Reading) -> tuple[SetAside, list[Notice]]:
    """Return the cells of such locations, unless they were accepted, and a warning of them."""
    inventory = census.inventory
    is_judged = inventory.rows.any(1)
    if inventory.units is not None:  # the rows of a few units may well be all alike
        is_judged &= inventory.units.max(1) >= FEWEST_UNITS
    evidence: dict[int, records.Evidence] = {}
    for measure, typical, is_odd in _oddities(Margins.of_locations(census), inventory, sample):
        for place in np.flatnonzero(is_odd & is_judged).tolist():
            figures = measure.plain(typical), measure.observed(place)
            evidence.setdefault(place, records.Evidence(measure.sign, measure.label, *figures))

    cells = np.zeros(inventory.rows.shape, bool)
    cells[list(evidence)] = True
    is_kept = ODD_RECORDS in spec.accept or not leaves_a_comparison(inventory, cells)
    notes = {place: records.note_of(sign) for place, sign in evidence.items()}
    aside = SetAside(ODD_RECORDS, cells[..., None] & (not is_kept), notes)
    if not evidence:
        return aside, []
    names = inventory.location_names or inventory.locations
    largest = sorted(evidence, key=lambda place: (-inventory.rows[place].sum(), place))[:NAMED]
    named = [(names[place], evidence[place]) for place in largest]
    return aside, [records.warning_of(named, len(evidence), is_kept)]


def _oddities(margins: Margins, inventory: Inventory, sample: Records) -> Iterator[Oddity]:
    """Yield them in the order in which they best explain a location that has several."""
    for blanks in margins.blanks():
        if usual := _yardstick(blanks, SLIGHT_SHARE):
            floored = usual._replace(typical=max(usual.typical, special.logit(SLIGHT_SHARE)))
            # Where no real groups meet, unknown ones can distort nothing.
            matters = _compares(inventory) | (blanks.sign == "no_outcome")
            yield Oddity(blanks, usual.typical, matters & (_side(blanks, floored) > 0))

    rate = margins.rate()
    if "amount" in margins.scales:
        yield from _many_zeros(rate, inventory)
    else:
        yield from _odd_rates(rate, inventory, sample)

    for role, (least, most) in SAME_UNIT_RATIOS.items():
        if (scale := margins.scale(role)) and (usual := _yardstick(scale)):
            ratio = np.exp(scale.value - usual.typical)
            is_far = (ratio < least) | (ratio > most)
            yield Oddity(scale, usual.typical, is_far & (_side(scale, usual) != 0))

    renamed = labels_of(split_labels(margins))
    for group in margins.groups():
        usual = _yardstick(group)
        if usual and group.label not in renamed and group.plain(usual.typical) >= COMMON_SHARE:
            is_absent = special.expit(group.value) < ALL_BUT_ABSENT * group.plain(usual.typical)
            is_odd = is_absent & (_side(group, usual) < 0)
            # It does harm if the group's people may be among those of another comparison.
            yield Oddity(group, usual.typical, is_odd & _compares(inventory, but=group.label))


def _many_zeros(above_zero: Measure, inventory: Inventory) -> Iterator[Oddity]:
    """Zeros among amounts are like blanks: a few are no habit, nor is having none."""
    if usual := _yardstick(above_zero):
        floored = usual._replace(typical=min(usual.typical, -special.logit(SLIGHT_SHARE)))
        side = np.minimum(_side(above_zero, floored), 0)
        is_odd = (side != 0) & _both_sides_lean(side, usual, inventory)
        yield Oddity(above_zero, usual.typical, is_odd)


def _odd_rates(rate: Measure, inventory: Inventory, sample: Records) -> Iterator[Oddity]:
    # Locations that record one outcome alone may be the majority, and still are no yardstick.
    has_both = (inventory.events.sum(1) > 0) & (inventory.events.sum(1) < inventory.rows.sum(1))
    if usual := _yardstick(pick(rate, np.flatnonzero(has_both))):
        side = _side(rate, usual)
        yield Oddity(rate, usual.typical, (side != 0) & _both_sides_lean(side, usual, inventory))
        leeway = MARKED_SPREADS * np.sqrt(usual.spread**2 + rate.variance)
        may_be_reversed = np.abs(-rate.value - usual.typical) < leeway
        if may_be_reversed.any() and (inventory.numeric or inventory.categorical):
            is_odd = may_be_reversed & _runs_against_features(sample, inventory)
            yield Oddity(rate._replace(sign="reversed"), usual.typical, is_odd)


def _runs_against_features(sample: Records, inventory: Inventory) -> Flags:
    """Tell where the outcome's slope on the table's risk score is about minus the typical one.

    With the outcome y and the score s centred within cells, and v the mean of y^2, the first of
    Newton's steps to a location's slope in log-odds is sum s y / (v sum s^2). Its variance is one
    over that divisor. If one side's slope alone is turned over, that is a gap.
    """
    rows, places = enough_of(sample, inventory), len(inventory.locations)
    count, _ = counts_and_weights(rows)
    cell = rows.location.astype(np.int64) * len(inventory.groups) + rows.group
    terms = terms_of(list(features_of(rows, inventory)))
    model = regress(rows.outcome.astype(float), terms, count, cell)
    outcome, score = model.outcome, model.fitted

    def by_location(values: Floats | int) -> Floats:
        return add_by(rows.location, count * values, places)

    variation = by_location(outcome**2)  # about the rows of the rarer outcome
    information = by_location(score**2) * variation / np.maximum(by_location(1), 1)
    products = np.array([by_location(score * outcome * (np.sign(rows.group) == i)) for i in (0, 1)])
    judged = np.flatnonzero((variation >= FEWEST_EXPECTED) & (information > 0))
    slope = products.sum(0)[judged] / information[judged]
    is_odd = np.zeros(places, bool)
    if len(judged) >= FEWEST_PLACES and (typical := np.median(slope)) > 0:
        variance = 1 / (information[judged] * typical**2)
        relative = Measure("slope", slope / typical, variance, variation[judged])
        if usual := _yardstick(relative):
            is_far = _side(relative, usual, MARKED_SPREADS) < 0
            is_odd[judged] = is_far & (relative.value < TURNED_OVER)
    return is_odd & (products <= 0).all(0)


def _yardstick(measure: Measure, least_share: float = 0) -> Yardstick | None:
    """Return the locations' median, and their spread net of sampling noise.

    The spread s makes the median of |value - median| / sqrt(s^2 + variance) that of a normal law.
    Each location's term is at that median for one s^2, and the answer is the median of those.
    """
    is_measured = measure.rows >= FEWEST_EXPECTED
    if measure.part is not None:
        share = measure.part.sum() / max(measure.rows.sum(), 1)
        is_measured = measure.rows * min(share, 1 - share) >= FEWEST_EXPECTED
        is_measured |= measure.rows * least_share >= 1
    values, places = measure.value[is_measured], int(is_measured.sum())
    if places < FEWEST_PLACES:
        return None
    typical = float(np.median(values))
    squares = ((values - typical) / MEDIAN_DEVIATION) ** 2 - measure.variance[is_measured]
    variances = [max(np.median(squares), 0), WIDE_SPREAD**2]
    variance = np.average(variances, weights=[places, WIDE_SPREAD_PLACES])
    return Yardstick(typical, max(float(np.sqrt(variance)), LEAST_SPREAD))


def _side(measure: Measure, usual: Yardstick, far_spreads: int = FAR_SPREADS) -> Floats:
    """Return 1 where a location is surely far above the others, -1 where far below, and else 0."""
    spreads = np.full(len(measure.rows), far_spreads)
    if measure.part is not None:
        spreads[(measure.part == 0) | (measure.part == measure.rows)] = MARKED_SPREADS
    lower, upper = usual.typical + np.outer([-1, 1], spreads * usual.spread)
    side = np.zeros(len(spreads))
    far = np.flatnonzero(((measure.value < lower) | (measure.value > upper)) & (measure.rows > 0))
    low, high = pick(measure, far).bounds()
    side[far] = 1.0 * (low > upper[far]) - (high < lower[far])
    return side


def _both_sides_lean(side: Floats, usual: Yardstick, inventory: Inventory) -> Flags:
    """A habit moves every group's rate. If it is one side's alone that is far, that is a gap."""
    leans = np.ones(len(side), bool)
    for groups in (slice(1), slice(1, None)):
        events, rows = (n[:, groups].sum(1) for n in (inventory.events, inventory.rows))
        rate = Measure.share("events", events.astype(float), rows.astype(float))
        if own := _yardstick(rate):
            is_far = side * (rate.value - own.typical) > FAR_SPREADS / 2 * usual.spread
            leans &= is_far | (events == np.where(side > 0, rows, 0))
    return leans


def _compares(inventory: Inventory, but: str | None = None) -> Flags:
    """Tell where the reference meets a real group, leaving aside the comparisons of one label."""
    reference, *groups = inventory.groups
    is_counted = [but not in (reference, name) and not is_unknown(name) for name in groups]
    return has_both_groups(inventory)[:, is_counted].sum(1) > 0
