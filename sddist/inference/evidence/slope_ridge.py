"""How tightly a location's slopes are held to the pooled ones, learned from how far they vary.

Where locations' slopes are alike, a middling one loses a tenth of its precision by fitting its own.
The ridge is therefore the inverse of their covariance T across locations, as in a mixed model:

    E(U_i U_i') = N_i + I_i^2 W T W

U_i is a location's score for the slopes at the pooled model, with an intercept for each cell, and
N_i is its variance from noise. I_i is the location's information about its level, and W the terms'
covariance within cells. Units and real gaps in the slopes both add to T, which errs toward a
location's own rows.
"""

import numpy as np
from scipy import special

from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.pooled import Pooled
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.inference.constants import BROAD_LOCATIONS, LOCATION_RIDGE, TIGHTEST_RIDGE
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats, Integers, Rows

MIDDLING_INFORMATION = 30.0  # about that of 200 rows


def learn_slope_ridge(sample: Records, rows: Rows, pooled: Pooled) -> Floats:
    """Return (d - 1, d - 1), in whitened coordinates. rows: the sample in the fitted terms."""
    basis, terms = pooled.whitening.basis[:, 1:], len(pooled.anchor)
    if not basis.size:
        return np.zeros((0, 0))
    groups = int(sample.group.max()) + 1
    cells, cell = renumber(cell_number(sample.location, sample.group, groups))
    locations, location = renumber(cells // groups)
    chance = _chances(rows, cell, times(rows, pooled.anchor))
    residual = rows.sample_weight * (rows.outcome - chance)
    curvature = rows.sample_weight * chance * (1 - chance)
    of_cells = sums_by(rows, curvature, cell, len(cells), terms)
    means = of_cells @ basis / (of_cells[:, :1] + 1e-300)

    def scatter_within_cells(values: Floats) -> Floats:
        sums = sums_by(rows, values, cell, len(cells), terms)
        crossed = means.T @ (sums @ basis - sums[:, :1] * means / 2)
        return basis.T @ gram(rows, values, terms) @ basis - crossed - crossed.T

    # Each location is weighted so that a few very large ones do not speak for all.
    information = add_by(location, of_cells[:, 0])
    weight = (information + MIDDLING_INFORMATION) ** -2.0
    effective_locations = weight @ information**2
    scores = sums_by(rows, residual, location[cell], len(locations), terms) @ basis
    squared_residual = residual**2 / counts_and_weights(sample)[0]
    noise = scatter_within_cells(weight[location][cell] * squared_residual)
    within = scatter_within_cells((weight * information)[location][cell] * curvature)

    # The weak ridge counts as a few more locations, so that a handful cannot overrule it.
    broad = BROAD_LOCATIONS * np.eye(basis.shape[1])
    count = effective_locations + BROAD_LOCATIONS
    excess = ((scores.T * weight) @ scores - noise + broad / LOCATION_RIDGE) / count
    inverse_within = np.linalg.inv((within + broad) / count)
    variances, axes = np.linalg.eigh(inverse_within @ excess @ inverse_within)
    ridge: Floats = (axes / variances.clip(1 / TIGHTEST_RIDGE, 1 / LOCATION_RIDGE)) @ axes.T
    return ridge


def _chances(rows: Rows, cell: Integers, offset: Floats) -> Floats:
    """Give each cell the intercept that fits its rate. One with a single outcome is certain."""
    weight, odds_at_zero = rows.sample_weight, np.exp(offset.clip(-30, 30))
    total = add_by(cell, weight)
    target = special.logit(add_by(cell, weight * rows.outcome) / total).clip(-20, 20)

    def chances(intercept: Floats) -> Floats:
        odds = odds_at_zero * np.exp(intercept)[cell]
        chance: Floats = odds / (1 + odds)
        return chance

    def excess_log_odds(intercept: Floats) -> tuple[Floats, Floats]:
        chance = chances(intercept)
        rate = add_by(cell, weight * chance) / total
        variance = add_by(cell, weight * chance * (1 - chance)) / total
        return special.logit(rate) - target, variance / (rate * (1 - rate))

    start = target - add_by(cell, weight * offset) / total
    return chances(increasing_root(excess_log_odds, start, -60, 60, tolerance=1e-2))
