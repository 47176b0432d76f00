"""The gap within each feature's levels, and the test that they share one odds ratio.

Every row keeps the weight that it has in the whole table's figures. A level's rows from all the
strata then make one stratum, which goes through the same estimators.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sddist.adjustment.terms import Adjustment
from sddist.design.block import Block, Rowset
from sddist.design.encoding import MISSING, Coded
from sddist.design.records import NumericFeature, Records
from sddist.design.sample import QUANTILE_ROWS, counts_and_weights
from sddist.inference.cells import GROUP
from sddist.inference.estimator.gap import Standardisation
from sddist.inference.estimator.own import Study
from sddist.inference.estimator.ratio import MantelHaenszel
from sddist.inference.estimator.scope import Columns, Scope
from sddist.inference.estimator.strata import (
    Step,
    Subsets,
    Summed,
    Sums,
    batches,
    quotient,
    row_sums,
)
from sddist.inference.likelihoods import homogeneity_p
from sddist.inference.significance import Extra, benjamini_hochberg
from sddist.numerics.arrays import each_array, from_arrays, pick, to_arrays
from sddist.numerics.rows import Floats, Integers, Rows

BANDS = 5  # of a number
COMMONEST = 8  # levels of a category, after which the rest are joined
REST = "(other)"
DIGITS = 3  # of a band's ends, counted from the spread of the values


class Levels(NamedTuple):
    """One feature's, and how to read them off encoded rows."""

    feature: str
    names: list[str]
    number: int | None  # its numeric term, from 0
    cuts: Floats  # in that term's units
    column: int | None  # of the codes, which for a number marks its blanks
    of_code: Integers  # (terms,): a level, or -1 to leave it to the number
    has_blanks: bool = False  # which are then the last level

    def of(self, rows: Rows) -> NDArray[np.signedinteger[Any]]:
        level = np.zeros(len(rows.outcome), np.int8)
        if self.number is not None:
            values = np.ascontiguousarray(rows.numeric[:, self.number])
            for cut in self.cuts:
                level += values >= cut
        if self.column is None:
            return level
        coded = self.of_code.take(rows.codes[:, self.column])
        return np.where(coded < 0, level, coded)


def find_levels(sample: Records, adjustment: Adjustment) -> list[Levels]:
    """Return them in the order of the encoding's features."""
    encoding, sample = adjustment.encoding, pick(sample, slice(QUANTILE_ROWS))
    found, no_cuts = {}, np.zeros(0)
    for number, j in enumerate(encoding.varying):
        feature = encoding.numeric[j]
        cuts, names = _bands(sample.numeric[:, j], counts_and_weights(sample)[1], feature)
        at_cuts = np.repeat(cuts[:, None], len(encoding.numeric), axis=1)
        in_terms = (adjustment.winsoriser or encoding).standardise(at_cuts)[:, number]
        found[feature.name] = Levels(feature.name, names, number, in_terms, None, np.zeros(0, int))

    first = 1 + len(encoding.varying) + len(adjustment.nonlinear_terms)
    for column, coded in enumerate(encoding.coded):
        terms = np.r_[0, first + np.arange(len(coded.levels))]
        first += len(coded.levels)
        of_code = np.full(adjustment.terms, -1)
        if coded.of_numeric:
            own = found.get(coded.feature) or Levels(
                coded.feature, ["(given)"], None, no_cuts, None, of_code
            )
            of_code[terms[1]] = len(own.names)
            own = own._replace(names=[*own.names, MISSING], has_blanks=True)
        else:
            names, of_code[terms] = _categories(coded, adjustment)
            has_blanks = encoding.categorical[coded.column].missing > 0
            own = Levels(coded.feature, names, None, no_cuts, None, of_code, has_blanks)
        found[coded.feature] = own._replace(column=column, of_code=of_code)
    return [found[name] for name in encoding.features]


def sum_subgroups(rows: Rowset, levels: Sequence[Levels], studies: Sequence[Summed]) -> list[Sums]:
    """Return each study's sums, (all features' levels, 2), from one pass."""
    totals = np.sum(
        rows.summaries(partial(_sum_block, levels, list(map(_Weighted.of, studies)))), 0
    )
    names = list(to_arrays(studies[0].step.sums))
    return [from_arrays(Sums, dict(zip(names, total, strict=True))) for total in totals]


def compare_subgroups(levels: Sequence[Levels], sums: Sums, table: Scope) -> Columns:
    """A level takes the whole table's wobble, its units' effects, and what fitting adds."""
    has_both, whole = sums.counts.has_both, table.ratios.step
    feature = np.arange(len(levels)).repeat([len(own.names) for own in levels])[has_both]
    weight = whole.sums.overlap.curvature.sum(1)
    factors = (np.average(f, 0, weight) for f in (whole.ratio_factor[:, None], whole.rate_factor))
    sums = _anchored(pick(sums, has_both), feature, table.ratios).inflated(*factors)
    # What cancels within the whole table's units need not cancel within a level's.
    clustering = table.clustering._replace(
        ratio=table.clustering.ratio.clip(1),
        rates=table.clustering.rates.clip(1),
        correlation=table.clustering.correlation.clip(max=0),
    )
    subsets = Subsets(np.arange(len(feature)), len(feature))
    scope = Scope.of(whole._replace(sums=sums), subsets, pick(clustering, 0 * feature))

    # A good or bad year moves all the levels together, so it has no part in their test.
    curves = scope.ratios.parameter(
        scope.clustering, Extra.none(), is_quoted_alone=False
    ).likelihood
    of_features = (pick(curves, feature == k) for k in range(len(levels)))
    differs_p = np.array([homogeneity_p(own, clustering.usable_dof) for own in of_features])
    return {
        "feature": np.array([own.feature for own in levels], object)[feature],
        "level": np.array([name for own in levels for name in own.names], object)[has_both],
        **scope.counts(),
        **scope.with_wobble_of(table).figures(),
        "differs_p": differs_p[feature],
        "differs_q": benjamini_hochberg(differs_p)[feature],
    }


class _Weighted(NamedTuple):
    study: Study
    keys: Integers
    step: Step  # without its sums, which the workers do not need
    of_overlap: Floats  # (strata, 2)
    of_odds: Floats

    @classmethod
    def of(cls, summed: Summed) -> "_Weighted":
        study, keys, step = summed.study, summed.strata.keys, summed.step
        whole = Subsets.whole(len(keys))
        multiples = (kind(step, whole).row_multiples for kind in (MantelHaenszel, Standardisation))
        return cls(study, keys, step._replace(sums=pick(step.sums, slice(0))), *multiples)


def _sum_block(levels: Sequence[Levels], studies: Sequence[_Weighted], block: Block) -> Floats:
    """Return (studies, the fields of Sums, levels, 2)."""
    sizes = np.array([len(each.names) for each in levels])
    firsts, fields = 2 * (sizes.cumsum() - sizes), len(to_arrays(studies[0].step.sums))
    totals = np.zeros((len(studies), 2 * sizes.sum(), fields))
    for total, (study, keys, step, of_overlap, of_odds) in zip(totals, studies, strict=True):
        for batch in batches(study, block):
            stratum, entry = np.searchsorted(keys, batch.key), batch.entry
            own, values = (stratum, batch.side), step.weighting(batch, stratum)
            values = values._replace(
                overlap=values.overlap * of_overlap[own][entry],
                odds=values.odds * of_odds[own][entry],
            )
            sums = row_sums(batch, values, step.noise)
            label = np.stack([each.of(batch.block.rows) for each in levels], 1, dtype=np.int32)
            label = 2 * label + firsts.astype(np.int32) + batch.side.astype(np.int32)[entry, None]
            is_used = of_odds[stratum, GROUP][entry].repeat(len(levels))
            starts = np.arange(0, label.size + 1, len(levels), dtype=np.int32)
            membership = sparse.csc_array(
                (is_used, label.ravel(), starts), (len(total), len(entry))
            )
            total += membership @ np.stack(list(to_arrays(sums).values()), axis=1)
    return totals.reshape(len(studies), -1, 2, fields).transpose(0, 3, 1, 2)


def _anchored(sums: Sums, feature: Integers, whole: MantelHaenszel) -> Sums:
    """Give the levels together the whole table's odds ratio.

    Joining strata leaves their intercepts' errors in it, which matters where they are tiny.
    """
    joined = each_array(Subsets.by(feature).total, sums).overlap
    below, above = (joined.a * joined.b[:, ::-1]).T
    factor = quotient(below * whole.totals[0, 1], above * whole.totals[0, 0], 1.0)
    factor = np.where(factor > 0, factor, 1.0)[Subsets.by(feature).label]
    factor = np.column_stack([np.ones(len(factor)), factor])
    squares = sums.squares._replace(aa=sums.squares.aa * factor**2, ab=sums.squares.ab * factor)
    return sums._replace(overlap=sums.overlap._replace(a=sums.overlap.a * factor), squares=squares)


def _bands(values: Floats, weight: Floats, feature: NumericFeature) -> tuple[Floats, list[str]]:
    """Return where the later bands begin, and names for all, which quote no extreme value."""
    is_known = ~np.isnan(values)
    values, weight = values[is_known], weight[is_known]
    distinct = np.unique(values)
    is_whole = len(distinct) and (distinct[0], distinct[-1]) == (feature.minimum, feature.maximum)
    if is_whole and len(distinct) <= BANDS:
        return distinct[1:], list(_written(distinct, feature))
    if len(distinct) < 2:
        return np.zeros(0), ["(given)"]
    shares = np.arange(1, BANDS) / BANDS
    cuts = np.quantile(values, shares, method="inverted_cdf", weights=weight)
    # A value that most rows share, such as zero, ends its band.
    cuts = np.maximum(cuts, distinct[1])
    if (distinct % 1).any():
        spread = np.ptp(cuts) or np.ptp(distinct)
        cuts = np.maximum(cuts.round(DIGITS - 1 - int(np.floor(np.log10(spread)))), distinct[1])
    cuts = np.unique(cuts)
    ends = list(_written(cuts, feature))
    first, last = (
        ("before {}", "{} or later") if feature.date_format else ("under {}", "{} or more")
    )
    between = (f"{low} to {first.format(high)}" for low, high in pairwise(ends))
    return cuts, [first.format(ends[0]), *between, last.format(ends[-1])]


def _written(values: Floats, feature: NumericFeature) -> Iterator[str]:
    for value in values.tolist():
        yield str(np.datetime64(int(value), "D")) if feature.date_format else f"{value:.10g}"


def _categories(coded: Coded, adjustment: Adjustment) -> tuple[list[str], Integers]:
    """Return the names, and the level of the omitted value and then of each that has a term."""
    feature = adjustment.encoding.categorical[coded.column]
    counts = np.array([*feature.counts, feature.missing])
    omitted = np.setdiff1d(np.flatnonzero(counts), coded.levels)
    by_size = np.r_[omitted, coded.levels]
    given = by_size[by_size < len(feature.levels)]
    shown = np.sort(given if len(given) <= COMMONEST + 1 else given[:COMMONEST])
    names = [feature.levels[k] for k in shown] + [REST] * (len(shown) < len(given))
    level = np.full(len(counts), len(names) - 1)
    level[shown], level[-1] = np.arange(len(shown)), len(names)
    return names + [MISSING] * (feature.missing > 0), level[by_size]
