"""Blanks in a feature that confounds the comparison.

A term for "missing" cannot hold a blank feature equal, so those rows keep the part of the gap that
the feature explains among the rest. It is measured by least squares within locations and periods:
unlike an odds ratio, such a gap is not moved by a feature that merely predicts the outcome.

With g a group's indicator less its fit on all other terms, and r the residual of the outcome, the
gap among some rows exceeds the whole sample's by sum w g r / sum w g^2 over them.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sddist.design.records import LOST, Inventory, Records
from sddist.design.sample import counts_and_weights
from sddist.notices import Notice, doubts
from sddist.notices.table import NAMED
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats, Integers
from sddist.spec.unknown import is_unknown
from sddist.tables.records.inventory import Census

MOST_RECORDS, MOST_NUMBERS = 100_000, 4_000_000  # of the sample; and records times terms
MOST_LEVELS = 30  # of a feature, the commonest, that have a term of their own
FEWEST_ROWS = 30  # of a group
COLLINEAR_RIDGE = 1e-8  # of the total weight: a term may be constant within locations
SURE_Z = 3.0  # of the difference between the blank rows' gap and the others'
CONFOUNDS_Z = 2.0  # what the feature explains, in standard errors of the complete rows' gap
# The blanks matter if they move the table's gap by a standard error and by this share of itself,
# or a location's by so many of its own standard errors.
LEAST_SHARE_OF_GAP, PLACE_ERRORS = 0.1, 1.5
UNREPORTED = (
    0.5  # a location's share of blanks, beyond the table's, if it does not report a feature
)
LEAST_KNOWN = 0.05  # of the information; what is explained in less is not scaled up further


class Feature(NamedTuple):
    name: str
    is_blank: Flags
    terms: Floats  # (records, terms) of its values, without that for being blank


class Fit(NamedTuple):
    """Its first terms are the compared groups' indicators."""

    coefficients: Floats
    inverse: Floats  # of the terms' weighted cross-products
    information: Floats  # (records, compared groups): w g^2, scaled to sum to 1
    influence: Floats  # the same of w g r
    rows: Floats  # that each record stands for
    spread: float  # of the residuals

    @classmethod
    def of(cls, records: Records, terms: Floats, groups: int) -> Self:
        count, weight = counts_and_weights(records)
        given = records.outcome.astype(float) if records.amount is None else records.amount
        period = 0 if records.period is None else records.period
        stratum = records.location.astype(np.int64) << 8 | period
        centred = _centred(np.column_stack([given, terms]), weight, stratum)
        outcome, terms = centred[:, 0], centred[:, 1:]
        weighted = terms * weight[:, None]
        ridge = COLLINEAR_RIDGE * weight.sum() * np.eye(terms.shape[1])
        inverse = np.linalg.inv(weighted.T @ terms + ridge)
        coefficients = inverse @ (weighted.T @ outcome)
        residual = outcome - terms @ coefficients
        # Each column is g / sum w g^2 (Frisch and Waugh 1933).
        alone = terms @ inverse[:, :groups]
        return cls(
            coefficients,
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
    if not any(len(blanks.key) for blanks in census.tally.blanks.values()):
        return
    most_terms = 2 * len(kept.numeric) + len(kept.groups)
    most_terms += sum(min(len(feature.levels), MOST_LEVELS) + 1 for feature in kept.categorical)
    size = min(MOST_RECORDS, MOST_NUMBERS // most_terms)
    records = pick(sample, np.flatnonzero(sample.outcome != LOST)[:size])
    features = list(_features(records, kept))
    groups = records.group[:, None] == np.arange(1, len(kept.groups))
    marks = [feature.is_blank for feature in features if feature.is_blank.any()]
    terms = np.column_stack([groups, *(feature.terms for feature in features), *marks])
    fit = Fit.of(records, terms, groups.shape[1])

    sizes = fit.rows @ groups
    is_judged = (sizes >= FEWEST_ROWS) & [not is_unknown(name) for name in kept.groups[1:]]
    shares, places, first = {}, np.zeros(len(kept.locations), bool), groups.shape[1]
    for feature in features:
        own = slice(first, first := first + feature.terms.shape[1])
        blanks = census.tally.blanks[feature.name]
        if len(blanks.key) and feature.terms.size:
            rows = census.inventory.rows.sum(1)
            blank = np.bincount(blanks.key, blanks.sums[0], len(rows)) / np.maximum(rows, 1)
            moves_table, moves_place = _harm(fit, feature.is_blank, own, blank, kept)
            if (is_judged & (moves_table | moves_place.any(0))).any():
                shares[feature.name] = float(np.average(blank, weights=kept.rows.sum(1)))
                places |= moves_place[:, is_judged].any(1)
    if shares:
        names = kept.location_names or kept.locations
        named = [names[place] for place in np.flatnonzero(places)[:NAMED]]
        yield doubts.blank_feature(list(shares), list(shares.values()), named, int(places.sum()))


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


def _features(records: Records, inventory: Inventory) -> Iterator[Feature]:
    for numeric, values in zip(inventory.numeric, records.numeric.T, strict=True):
        low, high = inventory.usual_ranges.get(numeric.name, (numeric.minimum, numeric.maximum))
        term = (values.clip(low, high) - low) / (high - low or 1)
        yield Feature(numeric.name, np.isnan(values), np.nan_to_num(term)[:, None])
    for categorical, levels in zip(inventory.categorical, records.levels.T, strict=True):
        commonest = np.argsort(categorical.counts)[::-1][1:MOST_LEVELS]
        is_blank = levels == len(categorical.levels)
        yield Feature(categorical.name, is_blank, levels[:, None] == commonest)


def _centred(values: Floats, weight: Floats, stratum: Integers) -> Floats:
    """values: (records, columns). Take away each stratum's weighted mean."""
    _, index = np.unique(stratum, return_inverse=True)
    shares = weight / np.bincount(index, weight)[index]
    means = sparse.csr_array((shares, (index, np.arange(len(index))))) @ values
    return values - means[index]
