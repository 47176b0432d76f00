"""The gap between two sides' models in every term: its likelihood, its test, and its size."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.inference import constants as c
from sddist.inference.evidence.adjusted_gap import AdjustedGap, adjusted_gap
from sddist.inference.evidence.design_effects import GAP, DesignEffects, discount
from sddist.inference.evidence.gap_likelihood import GapLikelihood, gap_likelihood
from sddist.inference.evidence.pairs import GROUP, REFERENCE, Expansion, Pairs, fit_ridge
from sddist.inference.evidence.score_test import score_test
from sddist.inference.significance import variance_of_t
from sddist.numerics.arrays import pick
from sddist.numerics.matrices import solve, with_ridge
from sddist.numerics.newton import Fits
from sddist.numerics.rows import Flags, Floats, Integers


class GapEvidence(NamedTuple):
    location: Integers
    group: Integers
    converged: Flags
    likelihood: GapLikelihood
    score_test_p: Floats
    adjusted_gap: Floats
    adjusted_gap_variance: Floats
    inverse_freedom: Floats  # 1 / the variances' degrees of freedom
    weight: Floats  # (n, 2): each side's total
    mean_model: Floats  # (n, p): the two sides' coefficients, averaged by weight
    separation: Floats  # Mahalanobis distance between the sides' mean features
    mean_difference: Floats  # (n, d): the group's mean features less the reference's

    @property
    def freedom(self) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / self.inverse_freedom


class Sides(NamedTuple):
    """Each side's own model, round the one that they share."""

    joint: Floats  # (n, p)
    at_joint: Expansion
    own: Floats  # (2, n, p)
    at_own: Expansion
    adjusted_gap: AdjustedGap
    converged: Flags


def fit_sides(pairs: Pairs, joint: Fits, at_joint: Expansion) -> Sides:
    level, slopes = pairs.whitening.level_metric, pairs.whitening.slopes_metric
    cells = np.arange(2 * pairs.count).reshape(2, -1)
    centre = np.stack([joint.coefficients] * 2)
    centre[:, :, 0] += _toward_own_rate(pairs, at_joint)
    both = fit_ridge(
        pairs.each_cell,
        cells.ravel(),
        pairs.weight_scale.ravel(),
        c.CELL_LEVEL_RIDGE * level + c.CELL_SLOPE_RIDGE * slopes,
        np.concatenate(centre),
        start=np.tile(joint.coefficients, (2, 1)),
        at_start=at_joint.sums,
    )
    own = both.coefficients.reshape(2, pairs.count, -1)
    at_own = pairs.expand(own)
    # The level goes unpenalised, so that without features the adjusted gap is the raw gap.
    reference = fit_ridge(
        pairs.each_cell,
        cells[REFERENCE],
        c.PREDICTION_RIDGE * pairs.weight_scale[REFERENCE],
        slopes + c.FREE_RIDGE * level,
        joint.coefficients,
        at_start=pick(at_joint.sums, cells[REFERENCE]),
    )
    gap = adjusted_gap(pairs, reference.coefficients, at_own)
    converged = joint.converged & reference.converged & both.converged.reshape(2, -1).all(0)
    return Sides(joint.coefficients, at_joint, own, at_own, gap, converged)


def _toward_own_rate(pairs: Pairs, at_joint: Expansion) -> Floats:
    """Return how far to move each side's centre, in log-odds: (2, n).

    A likelihood is taken as normal round the side's fit, which a ridge keeps near a plausible gap.
    Where a side's events are very surprising, such as 3 where 0.1 are expected, a large gap is the
    plausible one. The centre then moves to within CLOSE_EVENTS of the side's own count.
    """
    rows = pairs.weight / pairs.weight_scale
    observed = pairs.rate.clip(0, 1)
    expected = (observed + at_joint.gradient[:, :, 0] / pairs.weight).clip(1e-12, 1 - 1e-12)
    divergence = special.rel_entr(observed, expected) + special.rel_entr(1 - observed, 1 - expected)
    surprise = special.expit(2 * rows * divergence - c.SURPRISING_DEVIANCE)
    close = observed + (expected - observed).clip(-c.CLOSE_EVENTS / rows, c.CLOSE_EVENTS / rows)
    shift: Floats = surprise * (special.logit(close) - special.logit(expected))
    return shift


def gap_evidence(
    location: Integers,
    group: Integers,
    pairs: Pairs,
    sides: Sides,
    effects: DesignEffects,
    level_shift: Floats,
) -> GapEvidence:
    """level_shift: (n,), by which the gap's level is known to differ from these fits'."""
    size = pairs.whitening.gap_size
    position = pairs.whitening.of_coefficients(sides.own - sides.joint)
    vector, information = gap_likelihood(sides.at_own, position)
    # Leaving the shared terms' coordinates out sets their gap to zero.
    vector, information = vector[:, :size], information[:, :size, :size]
    vector = vector + information[:, 0] * level_shift[:, None]
    likelihood = discount(vector, information, effects.total * variance_of_t(effects.freedom))

    observed = pairs.squared_residuals(sides.joint)
    points_per_log_odds = sides.at_own.hessian_in_terms[GROUP, :, 0, 0] / pairs.weight[GROUP]
    return GapEvidence(
        location,
        group,
        sides.converged,
        GapLikelihood.of(*likelihood),
        score_test(sides.at_joint, observed, size, effects, level_shift),
        sides.adjusted_gap.gap + points_per_log_odds * level_shift,
        sides.adjusted_gap.variance * effects.total[GAP],
        1 / effects.freedom,
        pairs.weight.T,
        np.einsum("sn,snp->np", pairs.weight / pairs.weight.sum(0), sides.own),
        *_separation(pairs),
    )


def _separation(pairs: Pairs) -> tuple[Floats, Floats]:
    """Return the distance between the sides' mean features, and the difference of the means.

    D^2 = difference' S^-1 difference - (d - 1)(1 / rows_g + 1 / rows_r), the second being chance's.
    """
    whitening, size, mean = pairs.whitening, pairs.whitening.gap_size, pairs.moments[:, :, 0]
    within = (pairs.moments - mean[..., None] * mean[:, :, None]).mean(0)
    within = whitening.of_matrix(within)[:, :size, :size]
    difference = whitening.of_gradient(mean[GROUP] - mean[REFERENCE])[:, :size]
    squared = (difference * solve(with_ridge(within, 1e-3), difference)).sum(1)
    by_chance = (size - 1) * (pairs.weight_scale / pairs.weight).sum(0)
    return np.sqrt(np.maximum(squared - by_chance, 0)), difference
