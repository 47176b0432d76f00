"""Blanks in a feature that confounds the comparison.

A term for "missing" cannot hold a blank feature equal, so those rows keep the part of the gap that
the feature explains among the rest. It is measured by least squares within locations and periods:
unlike an odds ratio, such a gap is not moved by a feature that merely predicts the outcome.

With g a group's indicator less its fit on all other terms, and r the residual of the outcome, the
gap among some rows exceeds the whole sample's by sum w g r / sum w g^2 over them.

A *stand-in*, such as the level "Unknown" or an age of 999, hides as much, so it counts as a blank.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from sddist.design.records import Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.inspection.least_squares import enough_of, features_of, regress, terms_of
from sddist.notices import Notice, doubts
from sddist.notices.quoting import na_option
from sddist.notices.table import NAMED
from sddist.numerics.rows import Flags, Floats
from sddist.spec.unknown import is_unknown
from sddist.tables.parsing.cells import spell
from sddist.tables.records.extremes import CODE, CODE_ROWS
from sddist.tables.records.inventory import Census

FEWEST_ROWS = 30  # of a group, or a location
SURE_Z = 3.0  # of the difference between the blank rows' gap and the others'
CONFOUNDS_Z = 2.0  # what the feature explains, in standard errors of the complete rows' gap
# The blanks matter if they move the table's gap by a standard error and by this share of itself,
# or a location's by so many of its own standard errors.
LEAST_SHARE_OF_GAP, PLACE_ERRORS = 0.1, 1.5
UNREPORTED = 0.5  # a location's share of blanks, beyond the table's, if it reports no such feature
FILLS, RARE = 0.95, 0.1  # a stand-in's share of such a location's rows, and of the others'
LEAST_KNOWN = 0.05  # of the information; what is explained in less is not scaled up further


class Fit(NamedTuple):
    """Its first terms are the compared groups' indicators."""

    coefficients: Floats
    inverse: Floats  # of the terms' weighted cross-products
    information: Floats  # (records, compared groups): w g^2, scaled to sum to 1
    influence: Floats  # the same of w g r
    rows: Floats  # that each record stands for
    spread: float  # of the residuals

    @classmethod
    def of(cls, records: Records, terms: list[Floats | Flags], groups: int) -> Self:
        count, weight = counts_and_weights(records)
        given = records.outcome.astype(float) if records.amount is None else records.amount
        period = 0 if records.period is None else records.period
        stratum = records.location.astype(np.int64) << 8 | period
        model = regress(given, terms, weight, stratum)
        inverse, residual = model.inverse, model.outcome - model.fitted
        # Each column is g / sum w g^2 (Frisch and Waugh 1933).
        alone = model.terms @ inverse[:, :groups]
        return cls(
            model.coefficients,
            inverse,
            information=weight[:, None] * alone**2 / inverse.diagonal()[:groups],
            influence=(weight * residual)[:, None] * alone,
            rows=count,
            spread=float(np.sqrt(np.average(residual**2, weights=weight))),
        )

    def explained_by(self, terms: slice) -> Floats:
        """Return how much larger each group's gap would be without these terms."""
        groups = self.information.shape[1]
        scaled = np.linalg.solve(self.inverse[terms, terms], self.coefficients[terms])
        return -self.inverse[:groups, terms] @ scaled

    def among(self, chosen: Flags) -> tuple[Floats, Floats, Floats]:
        """Return these rows' share of the information, their gap's excess, and its variance."""
        share = chosen @ self.information
        divisor = np.where(share > 0, share, np.nan)
        variance = (chosen / self.rows) @ self.influence**2
        return share, chosen @ self.influence / divisor, variance / divisor**2


def blank_feature(census: Census, kept: Inventory, sample: Records) -> Iterator[Notice]:
    records, stand_ins = _without_stand_ins(enough_of(sample, kept), kept)
    if not stand_ins and not any(len(blanks.key) for blanks in census.tally.blanks.values()):
        return
    features = list(features_of(records, kept))
    groups = records.group[:, None] == np.arange(1, len(kept.groups))
    fit = Fit.of(records, [groups, *terms_of(features)], groups.shape[1])

    sizes = fit.rows @ groups
    is_judged = (sizes >= FEWEST_ROWS) & [not is_unknown(name) for name in kept.groups[1:]]
    shares, places, first = {}, np.zeros(len(kept.locations), bool), groups.shape[1]
    for feature in features:
        own = slice(first, first := first + feature.terms.shape[1])
        if feature.is_blank.any() and feature.terms.size:
            if feature.name in stand_ins:  # which only the sample has counted
                blank = _share_by_location(feature.is_blank, records, kept)
            else:
                blanks, rows = census.tally.blanks[feature.name], census.inventory.rows.sum(1)
                blank = np.bincount(blanks.key, blanks.sums[0], len(rows)) / np.maximum(rows, 1)
            moves_table, moves_place = _harm(fit, feature.is_blank, own, blank, kept)
            if (is_judged & (moves_table | moves_place.any(0))).any():
                shares[feature.name] = float(np.average(blank, weights=kept.rows.sum(1)))
                places |= moves_place[:, is_judged].any(1)
    if shares:
        names = kept.location_names or kept.locations
        named = [names[place] for place in np.flatnonzero(places)[:NAMED]]
        markers = [na_option(name, value) for name in shares for value in stand_ins.get(name, ())]
        count = int(places.sum())
        yield doubts.blank_feature(list(shares), list(shares.values()), named, count, markers)


def _without_stand_ins(records: Records, kept: Inventory) -> tuple[Records, dict[str, list[str]]]:
    """Return the records with blanks for their stand-ins, and each feature's that has any."""
    numeric, levels, stand_ins = records.numeric.copy(), records.levels.copy(), {}
    for feature, values in zip(kept.numeric, numeric.T, strict=True):
        if not feature.date_format and (codes := _codes(feature.name, values, records, kept)):
            stand_ins[feature.name] = list(map(spell, codes))
            values[np.isin(values, codes)] = np.nan
    for labels, level in zip(kept.categorical, levels.T, strict=True):
        held = np.flatnonzero(labels.counts).tolist()
        if unknown := [code for code in held if is_unknown(labels.levels[code])]:
            stand_ins[labels.name] = [labels.levels[code] for code in unknown]
            level[np.isin(level, unknown)] = len(labels.levels)
    return replace(records, numeric=numeric, levels=levels), stand_ins


def _codes(name: str, values: Floats, records: Records, kept: Inventory) -> list[float]:
    """Return the zeros and nines that are far from a number's other values, or fill a location."""
    low, high = kept.usual_ranges.get(name, (-np.inf, np.inf))
    count, _ = counts_and_weights(records)
    rows = np.bincount(records.location, count, len(kept.locations))

    def is_stand_in(value: float) -> bool:
        has_it = values == value
        if not low <= value <= high:
            return bool(count @ has_it >= CODE_ROWS)
        share = _share_by_location(has_it, records, kept)
        is_filled = (share >= FILLS) & (rows >= FEWEST_ROWS)
        return bool(is_filled.any() and (share * rows) @ ~is_filled < RARE * rows @ ~is_filled)

    ends = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    far = values[(values < low) | (values > high)]
    suspects = np.unique([0, *ends, *far[far == np.rint(far)]]).tolist()
    return [v for v in suspects if (not v or CODE.fullmatch(spell(v))) and is_stand_in(v)]


def _share_by_location(chosen: Flags, records: Records, kept: Inventory) -> Floats:
    count, _ = counts_and_weights(records)
    some, rows = (
        np.bincount(records.location, n, len(kept.locations)) for n in (count * chosen, count)
    )
    return some / np.maximum(rows, 1)


def _harm(
    fit: Fit, is_blank: Flags, terms: slice, blank_share: Floats, kept: Inventory
) -> tuple[Flags, Flags]:
    """Tell for each group whether the blanks move the table's gap, and each location's.

    blank_share: of each location's rows in the whole table.
    """
    share, of_blank, blank_variance = fit.among(is_blank)
    _, of_rest, rest_variance = fit.among(~is_blank)
    sample_error = np.sqrt(fit.among(np.ones(len(is_blank), bool))[2])
    explained = fit.explained_by(terms) / np.maximum(1 - share, LEAST_KNOWN)
    confounds = np.abs(explained) > CONFOUNDS_Z * np.sqrt(rest_variance)

    # A blank can also mean that nothing is there, as with a spouse's income, and hide nothing.
    # So the blank rows' gap must lean toward the gap without the feature.
    leaning = np.sign(explained) * (of_blank - of_rest)
    error = np.sqrt(blank_variance + rest_variance)
    is_shown = confounds & (leaning > SURE_Z * error)
    bias = np.where(is_shown, np.minimum(leaning, np.abs(explained)), 0)
    table_error = sample_error * np.sqrt(fit.rows.sum() / kept.rows.sum())
    gap = np.abs(fit.coefficients[: len(share)])
    moves_table = share * bias > np.maximum(table_error, LEAST_SHARE_OF_GAP * gap)

    # A location that does not report the feature may have too few rows in the sample to show it.
    excess = (blank_share - np.average(blank_share, weights=kept.rows.sum(1)))[:, None]
    is_possible = confounds & ~(np.abs(explained) - leaning > SURE_Z * error)
    place_bias = excess * np.where(is_possible & (excess > UNREPORTED), np.abs(explained), bias)
    reference, group = kept.rows[:, :1].astype(float), kept.rows[:, 1:]
    effective_rows = reference * group / np.maximum(reference + group, 1)
    return moves_table, place_bias * np.sqrt(effective_rows) > PLACE_ERRORS * fit.spread
