"""The variance of a figure, from how much each row moves it (Binder 1983).

    variance = the sum of u^2 over rows, or the variance of the sum of u across units

A row's influence u has a part at fixed slopes, which each estimator states as multiples of the
row's values, and a part that comes through the slopes.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.design.hashing import hash_columns
from sddist.design.units import UnitSums
from sddist.inference.overall.estimating_equation import pair_factors
from sddist.inference.overall.solver import RIDGE, Solution, along
from sddist.inference.overall.strata import Subsets
from sddist.inference.overall.stratified_rows import Batch
from sddist.inference.overall.working_model import OUTCOME_SIGN, Model, RowValues, row_values
from sddist.inference.survey.variance import Sampling, corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import Floats

MOST_LEVERAGE = 0.5  # that of a row in a stratum of two


class Influence(NamedTuple):
    """The multiples of a row's values whose sum is u. An absent one is zero."""

    surprise: Floats | None = None  # (strata, 2, 2)
    variance: Floats | None = None  # (strata,)
    residual: Floats | None = None  # (strata, 2)
    # Which of the solution's directions holds the figure's derivative, and its multiple.
    through_slopes: tuple[int, float] | None = None


class Sandwich(NamedTuple):
    variances: Floats  # (figures, subsets)
    unit_degrees_of_freedom: Floats  # (subsets,); infinite for independent rows


class _Influences(NamedTuple):
    """All that a worker needs to find each record's u."""

    figures: Sequence[Influence]
    model: Model
    directions: Floats
    mean_along: Floats
    score_factors: Floats  # (strata, 2, 2): a row's part of U is this, its surprise, and centred z
    leverage: Floats  # (strata,): for each unit of a row's curvature
    information: Floats  # (strata, 2): about the gap, likewise

    @classmethod
    def of(cls, solution: Solution, figures: Sequence[Influence]) -> "_Influences":
        sums, tilt = solution.sums, solution.model.tilt()
        factors = OUTCOME_SIGN * tilt * pair_factors(sums, tilt)[:, None]
        return cls(
            figures,
            solution.model,
            solution.directions,
            solution.mean_along,
            score_factors=factors * solution.strata.bessel_factor[:, None, None],
            leverage=1 / (sums.total_curvature + RIDGE),
            information=(sums.curvature[:, ::-1] / sums.total_curvature[:, None]) ** 2,
        )

    def of_records(self, batch: Batch, values: RowValues) -> Floats:
        """Return u: (figures, records)."""
        leverage = values.curvature * batch.look_up(self.leverage) / _count(batch)
        residual = values.residual / np.sqrt(1 - leverage.clip(0, MOST_LEVERAGE))
        score_weight = values.surprise * batch.look_up(self.score_factors)
        through_slopes = [
            score_weight * (along(self.model, direction, batch) - batch.look_up(mean))
            for direction, mean in zip(self.directions, self.mean_along, strict=True)
        ]

        influences = np.zeros((len(self.figures), len(residual)))
        for influence, figure in zip(influences, self.figures, strict=True):
            if figure.surprise is not None:
                influence += values.surprise * batch.look_up(figure.surprise)
            if figure.variance is not None:
                influence += values.variance * batch.look_up(figure.variance)
            if figure.residual is not None:
                influence += residual * batch.look_up(figure.residual)
            if figure.through_slopes is not None:
                direction, multiple = figure.through_slopes
                influence += multiple * through_slopes[direction]
        return influences


def sandwich(
    solution: Solution, figures: Sequence[Influence], subsets: Subsets, sampling: Sampling
) -> Sandwich:
    """Return each figure's variance in each subset of the strata, in one pass."""
    influences = _Influences.of(solution, figures)
    if not sampling.has_units:
        squares = solution.rows.reduce(partial(_squares, influences, subsets), _add)
        return Sandwich(squares, np.full(subsets.size, np.inf))
    factors = stratum_factors(sampling.drawn)
    moments = solution.rows.by_unit(partial(_unit_sums, influences, subsets), factors)
    across_units = unit_variance(moments, subsets.size, sampling.drawn)
    covariance, degrees_of_freedom = corrected(across_units, sampling)
    return Sandwich(np.diagonal(covariance, axis1=1, axis2=2).T.clip(0), degrees_of_freedom)


def cross_location_design_effect(
    solution: Solution, figure: Influence, sampling: Sampling
) -> float:
    """Return the variance across units, over that across units cut at the locations' borders.

    It is how much more a sum over locations varies than their own variances say, and at least 1.
    """
    whole_and_cut = partial(_whole_and_cut, _Influences.of(solution, [figure]))
    moments = solution.rows.by_unit(whole_and_cut, np.ones(len(sampling.drawn)))
    whole, cut = (moments.squares[moments.total == total].sum() for total in (0, 1))
    return float(whole / cut) if whole > cut else 1.0


def _count(batch: Batch) -> Floats | float:
    return 1.0 if batch.records.count is None else batch.records.count


def _squares(influences: _Influences, subsets: Subsets, batch: Batch) -> Floats:
    of_records = influences.of_records(batch, row_values(influences.model, batch))
    own_subsets = subsets._replace(label=batch.look_up(subsets.label))
    return np.array([own_subsets.total(np.square(u) / _count(batch)) for u in of_records])


def _add(parts: Sequence[Floats]) -> Floats:
    total: Floats = np.sum(parts, 0)
    return total


def _unit_sums(influences: _Influences, subsets: Subsets, batch: Batch) -> UnitSums:
    """Return each record's influences and then its information, as `corrected` wants them."""
    values = row_values(influences.model, batch)
    information = values.curvature * batch.look_up(influences.information)
    columns = np.column_stack([*influences.of_records(batch, values), information])
    return _in_units(batch, columns)._replace(total=batch.look_up(subsets.label))


def _whole_and_cut(influences: _Influences, batch: Batch) -> UnitSums:
    whole = _in_units(batch, influences.of_records(batch, row_values(influences.model, batch)).T)
    assert batch.records.location is not None
    cut_unit = hash_columns([whole.unit, batch.records.location], len(whole.unit), 0)
    return concatenate([whole, whole._replace(total=whole.total + 1, unit=cut_unit)])


def _in_units(batch: Batch, values: Floats) -> UnitSums:
    unit, survey_stratum = batch.records.unit, batch.records.survey_stratum
    assert unit is not None
    if survey_stratum is None:
        survey_stratum = np.zeros(len(unit), np.int32)
    return UnitSums(np.zeros(len(unit), np.int64), unit, survey_stratum, values)
