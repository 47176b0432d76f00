"""What a location's own rows say about each group against the reference."""

from typing import NamedTuple

import numpy as np

from sddist.design.block import Rowset, cell_number
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.inference import constants as c
from sddist.inference.evidence.adjusted_gap import adjusted_gap
from sddist.inference.evidence.design_effects import GAP, LEVEL, design_effects, discount
from sddist.inference.evidence.gap_likelihood import GapLikelihood, gap_likelihood
from sddist.inference.evidence.odds_ratio import fit_odds_ratio
from sddist.inference.evidence.pairs import GROUP, REFERENCE, Pairs, fit_ridge
from sddist.inference.significance import score_test, variance_of_t
from sddist.inference.survey.variance import Sampling
from sddist.numerics.arrays import pick, to_arrays
from sddist.numerics.matrices import solve, with_ridge
from sddist.numerics.rows import Flags, Floats, Integers


class Comparisons(NamedTuple):
    """One entry for each group against the reference in one location."""

    location: Integers
    group: Integers
    ranked: Flags  # if not, it only informs the prior and the summary
    converged: Flags
    likelihood: GapLikelihood
    score_test_p: Floats
    log_odds_ratio: Floats
    log_odds_ratio_variance: Floats
    adjusted_gap: Floats
    adjusted_gap_variance: Floats
    inverse_freedom: Floats  # 1 / the variances' degrees of freedom
    rate: Floats  # (n, 2)
    weight: Floats  # (n, 2): each side's total
    mean_model: Floats  # (n, p): the two cells' coefficients, averaged by weight
    separation: Floats  # Mahalanobis distance between the sides' mean features
    shift: Floats  # (n, d): the difference of those means

    @property
    def freedom(self) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / self.inverse_freedom


def fit_comparisons(
    rows: Rowset, batch: Locations, pooled: Pooled, sampling: Sampling
) -> Comparisons:
    """Fit each location's joint model, then its two cells' round that, and read them.

    These are steps 4 to 6 of docs/derivations.md. Failures of convergence are flagged, not raised.
    """
    own, other = np.nonzero(batch.informative)
    location, group, ranked = batch.location[own], other + 1, batch.rankable[own, other]
    cells = np.stack([cell_number(location, side, batch.rows.shape[1]) for side in (0, group)])
    pairs, whitening = Pairs(rows, cells, pooled, sampling), pooled.whitening
    each, size = np.arange(cells.size).reshape(2, -1), whitening.gap_size
    level, slopes = whitening.level_metric, whitening.slopes_metric

    anchor, ridge = np.tile(pooled.anchor, (len(own), 1)), c.LOCATION_RIDGE * pairs.joint_scale
    joint = fit_ridge(pairs.both_cells, np.arange(pairs.count), ridge, whitening.metric, anchor)
    at_joint, centre = pairs.expand(joint.coefficients), np.tile(joint.coefficients, (2, 1))

    metric, ridge = c.CELL_LEVEL_RIDGE * level + c.CELL_SLOPE_RIDGE * slopes, pairs.weight_scale
    apart = fit_ridge(
        pairs.each_cell, each.ravel(), ridge.ravel(), metric, centre, at_start=at_joint.sums
    )
    of_cells = apart.coefficients.reshape(2, len(own), -1)
    at_apart = pairs.expand(of_cells)
    position = whitening.of_coefficients(of_cells - joint.coefficients)
    vector, information = gap_likelihood(at_apart, position)

    # The level goes unpenalised, so that without features the adjusted gap is the raw gap.
    reference = fit_ridge(
        pairs.each_cell,
        each[REFERENCE],
        c.PREDICTION_RIDGE * pairs.weight_scale[REFERENCE],
        slopes + c.FREE_RIDGE * level,
        joint.coefficients,
        at_start=pick(at_joint.sums, each[REFERENCE]),
    )
    gap = adjusted_gap(pairs, reference.coefficients, at_apart)
    odds_ratio = fit_odds_ratio(pairs, joint.coefficients, at_joint)

    effects = design_effects(pairs, odds_ratio, gap.influence)
    # A cell without events has no residuals to speak of, so its units would seem to add no noise.
    total = effects.weighting * np.where(ranked, effects.clustering, effects.clustering.clip(1))
    # Leaving the risk score's coordinate out sets its gap to zero: the groups share it.
    vector, information = vector[:, :size], information[:, :size, :size]
    likelihood = discount(vector, information, total * variance_of_t(effects.freedom))
    observed = pairs.squared_residuals(joint.coefficients)
    converged = joint.converged & reference.converged & odds_ratio.converged
    comparisons = Comparisons(
        location,
        group,
        ranked,
        converged & apart.converged.reshape(2, -1).all(0),
        GapLikelihood.of(*likelihood),
        score_test(at_joint, observed, size, effects),
        odds_ratio.log,
        odds_ratio.variance * total[LEVEL],
        gap.gap,
        gap.variance * total[GAP],
        1 / effects.freedom,
        pairs.rate.T,
        pairs.weight.T,
        np.einsum("sn,snp->np", pairs.weight / pairs.weight.sum(0), of_cells),
        *_separation(pairs),
    )
    if not all(np.isfinite(field).all() for field in to_arrays(comparisons).values()):
        raise FloatingPointError("a fit gave a number that is not finite")
    return comparisons


def _separation(pairs: Pairs) -> tuple[Floats, Floats]:
    """Return the distance between the sides' mean features, and the difference of the means.

    D^2 = shift' S^-1 shift - (d - 1)(1 / rows_g + 1 / rows_r), less what chance alone gives.
    """
    whitening, size, mean = pairs.whitening, pairs.whitening.gap_size, pairs.moments[:, :, 0]
    within = (pairs.moments - mean[..., None] * mean[:, :, None]).mean(0)
    within = whitening.of_matrix(within)[:, :size, :size]
    shift = whitening.of_gradient(mean[GROUP] - mean[REFERENCE])[:, :size]
    squared = (shift * solve(with_ridge(within, 1e-3), shift)).sum(1)
    by_chance = (size - 1) * (pairs.weight_scale / pairs.weight).sum(0)
    return np.sqrt(np.maximum(squared - by_chance, 0)), shift
