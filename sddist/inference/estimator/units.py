"""What sampling units do to the variances, from how much each row moves a figure (Binder 1983).

    design effect = the variance of the sum of u across units / the variance for independent rows

A row's influence u is a multiple of its own values, and the multiples go by stratum and side. It is
taken about the subset's own odds ratio, so a unit that is a whole location counts with its gap.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sddist.design.block import Block, Rowset
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.shards import shard_counts
from sddist.design.units import UnitMoments, UnitSums, add_moments, moments_of
from sddist.inference.cells import SIDES
from sddist.inference.estimator.own import Study
from sddist.inference.estimator.ratio import Clustering, MantelHaenszel
from sddist.inference.estimator.scope import Scope
from sddist.inference.estimator.shared import possible_mean
from sddist.inference.estimator.strata import Batch, Summed, Weighting, batches, quotient
from sddist.inference.likelihoods import REACH
from sddist.inference.noise import Noise
from sddist.inference.survey import Sampling, corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate, where
from sddist.numerics.rows import Flags, Floats, Integers

# The columns of a row's values. The bounds are each side's standard deviations, which add within a
# unit as they would if its rows were all alike.
RATIO, TREND, RATES, BOUNDS, COLUMNS = 0, 1, slice(2, 4), slice(4, 6), 7


class _Influences(NamedTuple):
    """All that a worker needs to find each row's u. Each array runs over the study's strata."""

    weighting: Weighting
    noise: Noise
    subset: Integers
    log_ratio: Floats
    of_products: Floats  # (strata, 2, RATIO and TREND, 3): the multiples of a, b and v
    of_residuals: Floats  # (strata, 2)
    of_deviations: Floats  # (strata, 2)

    @classmethod
    def of(cls, scope: Scope, units: Floats) -> Self:
        """units: (the study's strata,), those of the location where they are few."""
        ratios, rates, trend = scope.ratios, scope.rates, scope.trend
        step, label = ratios.step, ratios.subsets.label
        if len(label) < len(units):  # the raw step, which has merged the locations
            units = np.full(len(label), np.inf)
        # Comparing within a stratum uses up one of its rows, or of its units.
        independent = np.minimum(step.sums.counts.rows.sum(1), units)
        of_ratio = np.sqrt(step.ratio_factor * _bessel(independent))[:, None]
        derivatives = ratios.derivatives, trend.derivatives if trend else 0 * ratios.derivatives
        of_products = np.stack([_multiples(ratios, of_ratio * each) for each in derivatives], 2)
        if trend:
            of_products[:, :, TREND, -1] += of_ratio * trend.through_normaliser
        of_rates = np.sqrt(step.rate_factor * _bessel(units)[:, None])
        of_residuals = quotient(of_rates * rates.row_multiples, rates.weight[label, None])
        of_deviations = np.sqrt(step.ratio_factor)[:, None] * ratios.row_multiples
        log_ratio = ratios.log_ratio.clip(-REACH, REACH)[label]
        fields = log_ratio, of_products, of_residuals, of_deviations
        return cls(
            step.weighting,
            step.noise,
            label[step.merged],
            *(field[step.merged] for field in fields),
        )

    def of_rows(self, batch: Batch, stratum: Integers) -> Floats:
        """Return (records, COLUMNS). The last is a row's information, as `corrected` wants it."""
        link, entry, own = self.noise.link, batch.entry, (stratum, batch.side)
        values, y = self.weighting(batch, stratum), batch.block.rows.outcome
        pi, side = possible_mean(link, link.mean(values.predictor)), batch.side[entry]
        products = y * link.complement(pi), link.complement(y) * pi, link.curvature(pi)
        multiples = self.of_products[own].transpose(1, 2, 0).take(entry, axis=2)
        of_ratio, of_trend = (multiples * products).sum(1) * values.overlap

        log_ratio = (self.log_ratio[stratum] * batch.side)[entry]
        residual = link.residual(y, values.predictor + log_ratio)
        of_rate = self.of_residuals[own][entry] * values.odds * residual
        deviation = self.of_deviations[own][entry] * values.overlap
        deviation *= np.sqrt(self.noise.variance(pi, side))
        is_side = side == SIDES[:, None]
        information = deviation**2 / batch.block.weight
        return np.vstack(
            [of_ratio, of_trend, is_side * of_rate, is_side * deviation, information]
        ).T


def with_clustering(
    rows: Rowset,
    summed: Summed,
    places: Scope,
    steps: Sequence[Scope],
    inventory: Inventory,
    sampling: Sampling,
) -> list[Scope]:
    """Return the locations' scope and then the whole table's steps, with their units' effects."""
    study, strata = summed.study, summed.strata
    factors, units = stratum_factors(sampling.drawn), np.full(len(strata.keys), np.inf)
    if inventory.units is not None:
        counted = inventory.units[strata.location, study.group - 1]
        units = np.where(counted < FEWEST_UNITS, counted, np.inf)

    # Only a location that lies in several blocks needs a shuffle.
    may_be_cut = shard_counts(inventory.records)[strata.location] > 1
    sums = partial(_unit_sums, study, strata.keys, [_Influences.of(places, units)])
    of_places = rows.summaries(partial(_moments, partial(sums, ~may_be_cut), factors))
    if may_be_cut.any():
        of_places.append(rows.by_unit(partial(sums, may_be_cut), factors))

    # One shuffle serves all the steps, each in its own columns.
    influences = [_Influences.of(step, units) for step in steps]
    everywhere = np.ones(len(strata.keys), bool)
    together = rows.by_unit(
        partial(_unit_sums, study, strata.keys, influences, everywhere), factors
    )
    of_steps = [_only(together, slice(COLUMNS * k, COLUMNS * (k + 1))) for k in range(len(steps))]
    moments = add_moments(*of_places), *of_steps
    return [
        scope._replace(clustering=_clustering(scope, own, sampling))
        for scope, own in zip([places, *steps], moments, strict=True)
    ]


def _bessel(count: Floats) -> Floats:
    return 1 + 1 / (count - 1).clip(1) * (count > 1)


def _multiples(ratios: MantelHaenszel, derivatives: Floats) -> Floats:
    """Return those of a row's a, b and v, for a figure with these derivatives in S and R.

    A row's a enters its own side's product with the other side's B, its b the other product, and
    its v the normaliser of both. The result is (strata, 2, 3).
    """
    overlap = ratios.step.sums.overlap
    signed = derivatives * [-1, 1] / ratios.normaliser[:, None]
    of_v = -(signed * ratios.products).sum(1, keepdims=True) + 0 * signed
    return np.stack([signed * overlap.b[:, ::-1], (signed * overlap.a)[:, ::-1], of_v], axis=2)


def _unit_sums(
    study: Study, keys: Integers, influences: Sequence[_Influences], is_wanted: Flags, block: Block
) -> UnitSums:
    nothing = block.between(0, -1).unit_sums(0, np.zeros((0, COLUMNS * len(influences))))
    parts = [nothing]
    for batch in batches(study, block):
        stratum = np.searchsorted(keys, batch.key)
        if is_wanted[stratum].any():
            values = np.hstack([each.of_rows(batch, stratum) for each in influences])
            total = influences[0].subset[stratum][batch.entry]
            sums = batch.block.unit_sums(0, values)._replace(total=total)
            parts.append(where(sums, is_wanted[stratum][batch.entry]))
    return concatenate(parts)


def _moments(sums: Callable[[Block], UnitSums], factors: Floats, block: Block) -> UnitMoments:
    return moments_of(sums(block), factors=factors)


def _only(moments: UnitMoments, columns: slice) -> UnitMoments:
    strata = moments.strata._replace(values=moments.strata.values[:, columns])
    return moments._replace(squares=moments.squares[:, columns, columns], strata=strata)


def _clustering(scope: Scope, moments: UnitMoments, sampling: Sampling) -> Clustering:
    ratios, rates, trend = scope.ratios, scope.rates, scope.trend
    across_units = unit_variance(moments, ratios.subsets.size, sampling.drawn)
    covariance, dof = corrected(across_units, sampling)
    variances = covariance.diagonal(0, 1, 2).clip(0)
    of_rows = ratios.subsets.total(ratios.row_multiples**2 * ratios.step.sums.overlap.noise)
    return Clustering(
        quotient(variances[:, RATIO], ratios.sandwich, 1.0),
        quotient(variances[:, TREND], trend.variance if trend else 0 * dof, 1.0),
        quotient(variances[:, RATES], rates.variances, 1.0),
        quotient(covariance[:, 2, 3], np.sqrt(variances[:, RATES].prod(1))).clip(-1, 1),
        quotient(across_units.squares.diagonal(0, 1, 2)[:, BOUNDS], of_rows, 1.0),
        dof,
    )
