"""The passes over the rows, which leave sums by stratum and side. All else is made from those.

A stratum is one location in one period. These are Mantel and Haenszel's strata, and have nothing to
do with a survey's. A row has the weight w and the outcome y, and from the models:

    pi      its mean, were it in the reference          v = pi c(pi), with c the link's complement
    mu      its own mean                                e, its chance of being in the group

The odds ratio weights the sides by their overlap, and the gap weights the reference by its odds:

    overlap = w (1 - e) / (1 - share)  in the group,    w e / share  in the reference
    odds    = w                        in the group,    w e / (1 - e) / the odds of the share

The first pass gives each stratum intercepts of its own. The second sums, under each weighting k:

    a = k y c(pi),    b = k c(y) pi,    k v,    k^2 Var y
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sddist.design.block import Block, Rowset, add_by, effective_size, renumber
from sddist.inference.cells import GROUP, REFERENCE, SIDES
from sddist.inference.estimator.own import ODDS, OUTCOME, OVERLAP, Models, Study
from sddist.inference.estimator.shared import WEAK_RIDGE, intercept_step, possible_mean
from sddist.inference.noise import Noise
from sddist.numerics.arrays import concatenate, each_array, pick
from sddist.numerics.links import LOGIT
from sddist.numerics.rows import Flags, Floats, Integers

PERIODS = 256  # more than a table may have
BATCH_RECORDS = 16_000  # so that a batch's arrays stay in the processor's cache
# A reference row stands for at most so many times its share of the group, or for the root of the
# reference's rows if that is more (Ionides 2008). Beyond that the outcome's model must serve.
LARGEST_ODDS = 20.0
LEAST_CHANCE = 1e-9  # of being on either side, so that no side's weights are all zero
SMOOTHING = 0.25  # of a row, in place of none, where a rough ratio must be finite

Fields = TypeVar("Fields")


class Batch(NamedTuple):
    """Some rows of a study. An entry is one side of one stratum."""

    block: Block
    key: Integers  # (entries,): location * PERIODS + period
    side: Integers  # (entries,)
    entry: Integers  # (rows,)

    @property
    def copies(self) -> Floats:
        """The rows that each record stands for."""
        return np.ones(len(self.block)) if self.block.count is None else self.block.count

    def total(self, values: Floats) -> Floats:
        if self.block.period is None:  # the entries are then the cells, whose rows lie together
            return np.add.reduceat(values, self.block.bounds[:-1], dtype=float)
        return add_by(self.entry, values, len(self.key))


class Counts(NamedTuple):
    rows: Floats
    events: Floats  # rows whose outcome is above zero
    weight: Floats
    total: Floats  # of w y

    @property
    def has_both(self) -> Flags:
        """Whether both sides have rows."""
        return np.asarray(self.rows.all(1))


class Squares(NamedTuple):
    """Of two values of each row."""

    aa: Floats
    ab: Floats
    bb: Floats

    def of(self, of_a: Floats, of_b: Floats) -> Floats:
        """Return the sum of (of_a a - of_b b)^2."""
        return of_a**2 * self.aa - 2 * of_a * of_b * self.ab + of_b**2 * self.bb


class Tally(NamedTuple):
    """The first pass's sums, at the locations' models. Each is (strata, 2)."""

    counts: Counts
    squared_weight: Floats
    squares: Squares  # of w y and w c(y)
    fitted: Floats  # of w mu
    curvature: Floats  # of w v
    in_group: Floats  # of w v e

    @classmethod
    def of_counts(cls, counts: Counts) -> Self:
        """Make one that serves the unadjusted estimates, though not their variances."""
        zero = np.zeros_like(counts.weight)
        squared_weight = quotient(counts.weight**2, counts.rows)
        return cls(counts, squared_weight, Squares(zero, zero, zero), zero, zero, zero)


class Products(NamedTuple):
    a: Floats
    b: Floats
    curvature: Floats
    noise: Floats


class Sums(NamedTuple):
    """The second pass's sums. Each is (strata, 2)."""

    counts: Counts
    fitted: Floats  # of w pi
    overlap: Products
    squares: Squares  # of the overlap's a and b
    odds: Products
    odds_weight: Floats
    residuals: Floats  # of (odds (y - mu))^2

    def inflated(self, of_ratio: Floats, of_rates: Floats) -> Self:
        """Multiply the variances of the odds ratio, and those of the two rates."""
        return self._replace(
            overlap=self.overlap._replace(noise=self.overlap.noise * of_ratio),
            squares=Squares(*(each * of_ratio for each in self.squares)),
            odds=self.odds._replace(noise=self.odds.noise * of_rates),
            residuals=self.residuals * of_rates,
        )


class RowValues(NamedTuple):
    """What a step makes of each record of a batch."""

    predictor: Floats  # of pi
    log_ratio: Floats  # what mu adds to that
    overlap: Floats
    odds: Floats


class Strata(NamedTuple):
    """Those that have rows of either side."""

    keys: Integers  # ascending
    tally: Tally

    @property
    def location(self) -> Integers:
        return self.keys // PERIODS

    @property
    def period(self) -> Integers:
        return self.keys % PERIODS

    @property
    def has_both(self) -> Flags:
        return self.tally.counts.has_both


class Subsets(NamedTuple):
    """Sets of strata that each get a figure: all of them together, each location's, and so on."""

    label: Integers  # (strata,)
    size: int

    @classmethod
    def whole(cls, strata: int) -> Self:
        return cls(np.zeros(strata, np.int64), 1)

    @classmethod
    def by(cls, values: Integers) -> Self:
        distinct, label = np.unique(values, return_inverse=True)
        return cls(label, len(distinct))

    def total(self, values: Floats) -> Floats:
        return add_by(self.label, values, self.size)


class Weighting(Protocol):
    def __call__(self, batch: Batch, stratum: Integers) -> RowValues:
        """stratum: (entries,), an index into the study's strata."""


class Step(NamedTuple):
    """One way to compare the sides: raw, within location, or adjusted."""

    sums: Sums
    noise: Noise
    weighting: Weighting
    merged: Integers  # (the study's strata,): each one's index among those of `sums`
    # By how much fitting enlarges a variance that the rows' residuals give: that of the odds ratio,
    # (strata,), and those of the rates, (strata, 2). `sums` has them already.
    ratio_factor: Floats
    rate_factor: Floats

    def only(self, is_kept: Flags) -> Self:
        """Keep some strata's sums, for figures that need no more of the rows."""
        return self._replace(sums=pick(self.sums, is_kept))

    def carriers(self, variances: Floats, subsets: Subsets) -> tuple[Floats, Floats]:
        """Return the effective rows that carry each side's sum of some variances, and both sides'.

        One row with most of a stratum's weight carries its variance alone. variances: (strata, 2).
        The results are (subsets, 2) and (subsets,).
        """
        odds, weight = self.sums.odds, self.sums.odds_weight
        of_one_row = self.noise.over_curvature(quotient(odds.curvature, weight), SIDES)
        rows = quotient(odds.curvature * weight * of_one_row, odds.noise)
        total, squares = subsets.total(variances), subsets.total(quotient(variances**2, rows))
        return effective_size(total, squares), effective_size(total.sum(1), squares.sum(1))


class Summed(NamedTuple):
    """What the passes over the rows leave of one study."""

    models: Models
    strata: Strata
    step: Step  # the adjusted one

    @property
    def study(self) -> Study:
        return self.models.study


def quotient(numerator: ArrayLike, denominator: Floats, otherwise: float = 0.0) -> Floats:
    """Divide wherever the denominator is positive."""
    result = np.full(np.broadcast(numerator, denominator).shape, float(otherwise))
    return np.divide(numerator, denominator, out=result, where=denominator > 0)


def batches(study: Study, block: Block) -> Iterator[Batch]:
    """Cut a block's rows of a study between cells, about every BATCH_RECORDS records."""
    cuts = np.searchsorted(block.bounds, np.arange(0, len(block), BATCH_RECORDS), "right") - 1
    firsts = np.unique(block.cells[cuts]).tolist()
    for first, end in zip(firsts, [*firsts[1:], block.cells.max(initial=0) + 1], strict=False):
        part = block.between(first, end - 1)
        part = study.change(part.only(np.isin(part.cells % study.groups, (0, study.group))))
        if not len(part):
            continue
        cell = np.arange(len(part.cells))
        entry, period = cell.repeat(np.diff(part.bounds)), 0 * cell
        if part.period is not None:
            periods = int(part.period.max()) + 1
            present, entry = renumber(entry * periods + part.period)
            cell, period = np.divmod(present, periods)
        location, group = np.divmod(part.cells[cell], study.groups)
        yield Batch(part, location * PERIODS + period, np.minimum(group, GROUP), entry)


def sum_strata(rows: Rowset, models: Sequence[Models]) -> list[Summed]:
    """Two passes serve all of the studies."""
    studies = [own.study for own in models]
    tallies = _pass(rows, studies, [partial(_tally, own) for own in models])
    strata = list(starmap(Strata, tallies))
    weightings = list(map(_Adjusted.of, models, strata))
    sums = _pass(rows, studies, [partial(_sums, weighting) for weighting in weightings])
    return list(map(_summed, strata, weightings, (own for _, own in sums)))


def unadjusted_step(tally: Tally, noise: Noise, merged: Integers) -> Step:
    """Without features, pi is one number in each stratum, and the tally has all that is needed."""
    link, tally = noise.link, each_array(partial(add_by, merged), tally)
    weight, total = tally.counts.weight, tally.counts.total
    rate = quotient(total, weight)
    a, b = total, weight * link.complement(rate)
    products = (1 / weight.sum(1)) @ (a[:, ::-1] * b)
    log_ratio = _finite_log_ratio(*products)

    # Each stratum's intercept starts from the one that gives the whole reference its rate.
    start = _finite_log_ratio(a[:, REFERENCE].sum(), b[:, REFERENCE].sum())
    own = link.mean(start + log_ratio * SIDES) + 0 * weight
    at_start = tally._replace(fitted=weight * own, curvature=weight * link.curvature(own))
    predictor = start + _outcome_shift(at_start, noise)
    pi = possible_mean(link, link.mean(predictor))[:, None]
    mu = link.mean(predictor[:, None] + log_ratio * SIDES)

    unlike = link.complement(pi)
    variance = tally.squared_weight * noise.variance(pi + 0 * weight, SIDES)
    plain = Products(a * unlike, b * pi, weight * link.curvature(pi), variance)
    aa, ab, bb = tally.squares
    squares = Squares(aa * unlike**2, ab * unlike * pi, bb * pi**2)
    residuals = tally.squares.of(link.complement(mu), mu).clip(0)
    sums = Sums(tally.counts, weight * pi, plain, squares, plain, weight, residuals)
    weighting = _Unadjusted(predictor[merged], log_ratio)
    return _step(sums, at_start, noise, weighting, merged, np.ones_like(weight))


def row_sums(batch: Batch, values: RowValues, noise: Noise) -> Sums:
    """Return what each record adds to the sums."""
    link, count, weight = noise.link, batch.copies, batch.block.weight
    y = batch.block.rows.outcome.astype(float, copy=False)
    pi = possible_mean(link, link.mean(values.predictor))
    residual = link.residual(y, values.predictor + values.log_ratio)
    a, b, v = y * link.complement(pi), link.complement(y) * pi, link.curvature(pi)
    variance = noise.variance(pi, batch.side[batch.entry]) / count
    overlap, odds = (
        Products(k * a, k * b, k * v, k * k * variance) for k in (values.overlap, values.odds)
    )
    return Sums(
        Counts(count, count * (y > 0), weight, weight * y),
        weight * pi,
        overlap,
        Squares(overlap.a**2 / count, overlap.a * overlap.b / count, overlap.b**2 / count),
        odds,
        values.odds,
        (values.odds * residual) ** 2 / count,
    )


class _Unadjusted(NamedTuple):
    predictor: Floats  # (the study's strata,)
    log_ratio: float

    def __call__(self, batch: Batch, stratum: Integers) -> RowValues:
        log_ratio, weight = (self.log_ratio * batch.side)[batch.entry], batch.block.weight
        return RowValues(self.predictor[stratum][batch.entry], log_ratio, weight, weight)


class _Adjusted(NamedTuple):
    """Each array is (strata,)."""

    models: Models
    keys: Integers
    outcome_shift: Floats
    group_shift: Floats
    share: Floats  # the group's, of the sum of w v
    largest_log_odds: Floats

    @classmethod
    def of(cls, models: Models, strata: Strata) -> Self:
        tally = strata.tally
        curvature = tally.curvature.sum(1)
        share = (tally.curvature[:, GROUP] / curvature).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        fitted = possible_mean(LOGIT, tally.in_group.sum(1) / curvature)
        group_shift = LOGIT.predictor(share) - LOGIT.predictor(fitted)
        largest = np.log(np.maximum(LARGEST_ODDS, np.sqrt(tally.counts.rows[:, 0])))
        outcome_shift = _outcome_shift(tally, models.study.shared.noise)
        return cls(models, strata.keys, outcome_shift, group_shift, share, largest)

    def __call__(self, batch: Batch, stratum: Integers) -> RowValues:
        predictors, entry = self.models.predict(batch.block, 3), batch.entry
        share, shift, is_group = self.share[stratum], self.group_shift[stratum], batch.side > 0

        # A row's overlap is its chance of being on the other side.
        toward_other = np.where(is_group, -1.0, 1.0)
        other = LOGIT.mean((predictors[OVERLAP] + shift[entry]) * toward_other[entry])
        overlap = np.maximum(other, LEAST_CHANCE) / np.where(is_group, 1 - share, share)[entry]

        # The group's bounds are both zero, which gives it odds of 1.
        least = np.where(is_group, 0.0, np.log(LEAST_CHANCE))
        largest = np.where(is_group, 0.0, self.largest_log_odds[stratum])
        log_odds = predictors[ODDS] + (shift - LOGIT.predictor(share))[entry]
        odds = np.exp(log_odds.clip(least[entry], largest[entry]))

        log_ratio = self.models.log_ratio[self.models.index(batch.key // PERIODS)] * batch.side
        predictor = predictors[OUTCOME] + self.outcome_shift[stratum][entry]
        weight = batch.block.weight
        return RowValues(predictor, log_ratio[entry], weight * overlap, weight * odds)


def _pass(
    rows: Rowset, studies: Sequence[Study], summarisers: Sequence[Callable[[Batch], Fields]]
) -> list[tuple[Integers, Fields]]:
    """Return each study's strata, and the sums of their entries: (strata, 2)."""
    of_blocks = rows.summaries(partial(_summarise_block, studies, summarisers))
    of_studies = []
    for parts in zip(*of_blocks, strict=True):
        entries = concatenate([each for part in parts for each in part])
        keys, stratum = np.unique(entries.key, return_inverse=True)
        label = 2 * stratum + entries.side
        sums = each_array(partial(_by_side, label, len(keys)), entries.sums)
        of_studies.append((keys, sums))
    return of_studies


class _Entries(NamedTuple):
    key: Integers
    side: Integers
    sums: Tally | Sums


def _summarise_block(
    studies: Sequence[Study], summarisers: Sequence[Callable[[Batch], Any]], block: Block
) -> list[list[_Entries]]:
    """Return, for each study, one set of entries, or none if the block has no rows of it."""
    of_studies = []
    for study, summarise in zip(studies, summarisers, strict=True):
        parts = [
            _Entries(batch.key, batch.side, each_array(batch.total, summarise(batch)))
            for batch in batches(study, block)
        ]
        of_studies.append([concatenate(parts)] if parts else [])
    return of_studies


def _by_side(label: Integers, strata: int, values: Floats) -> Floats:
    return add_by(label, values, 2 * strata).reshape(strata, 2)


def _tally(models: Models, batch: Batch) -> Tally:
    link, count, weight = batch.block.rows.link, batch.copies, batch.block.weight
    y = batch.block.rows.outcome.astype(float, copy=False)
    predictors = models.predict(batch.block, 2)
    log_ratio = models.log_ratio[models.index(batch.key // PERIODS)] * batch.side
    curvature = weight * link.curvature(possible_mean(link, link.mean(predictors[OUTCOME])))
    a, b = weight * y, weight * link.complement(y)
    return Tally(
        Counts(count, count * (y > 0), weight, a),
        weight**2 / count,
        Squares(a * a / count, a * b / count, b * b / count),
        weight * link.mean(predictors[OUTCOME] + log_ratio[batch.entry]),
        curvature,
        curvature * LOGIT.mean(predictors[OVERLAP]),
    )


def _sums(weighting: _Adjusted, batch: Batch) -> Sums:
    values = weighting(batch, np.searchsorted(weighting.keys, batch.key))
    return row_sums(batch, values, weighting.models.study.shared.noise)


def _summed(strata: Strata, weighting: _Adjusted, sums: Sums) -> Summed:
    models = weighting.models
    inflation, merged = models.inflation[models.index(strata.location)], np.arange(len(strata.keys))
    step = _step(sums, strata.tally, models.study.shared.noise, weighting, merged, inflation)
    return Summed(models, strata, step)


def _step(
    sums: Sums,
    tally: Tally,
    noise: Noise,
    weighting: Weighting,
    merged: Integers,
    inflation: Floats,
) -> Step:
    """inflation: (strata, 2), as in `OwnModels`."""
    # A stratum's intercept takes up its leverage, which is one of its own and its made-up rows.
    rows = effective_size(tally.counts.weight, tally.squared_weight).sum(1)
    leverage = 1 / (rows + _pull(tally, noise)).clip(2)
    of_ratio = inflation[:, :1]
    of_rates = np.column_stack([inflation[:, 1], np.ones(len(rows))])
    of_rates /= 1 - leverage[:, None]
    return Step(
        sums.inflated(of_ratio, of_rates), noise, weighting, merged, of_ratio[:, 0], of_rates
    )


def _outcome_shift(tally: Tally, noise: Noise) -> Floats:
    """Each side counts by its effective rows, so that one heavy row cannot drag the intercept."""
    in_rows = quotient(tally.counts.weight, tally.squared_weight)
    sums = tally.counts.weight, tally.counts.total, tally.fitted, tally.curvature
    rows, total, fitted, curvature = ((in_rows * each).sum(1) for each in sums)
    return intercept_step(noise.link, rows, total, fitted, curvature, _pull(tally, noise))


def _pull(tally: Tally, noise: Noise) -> Floats:
    """Return the made-up rows that hold each intercept with WEAK_RIDGE."""
    rate = possible_mean(noise.link, tally.fitted.sum(1) / tally.counts.weight.sum(1))
    return WEAK_RIDGE * noise.over_curvature(rate, SIDES[:1]) / noise.link.curvature(rate)


def _finite_log_ratio(above: float, below: float) -> float:
    smoothing = 0.0 if above > 0 and below > 0 else SMOOTHING
    return float(np.log((above + smoothing) / (below + smoothing)))
