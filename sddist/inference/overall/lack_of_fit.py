"""Whether the periods plainly stray from the trend's straight line.

In millions of rows every line misfits detectably. So the hypothesis is not that the line is exact,
but that the periods' log odds ratios stay within a harmless distance of it, in root mean square.

    statistic = Z' H^-1 Z / dispersion,    noncentrality = harmless^2 trace(H) / dispersion

Z holds the score of a further gap in each period, and H their information given each location's
level. The dispersion is the slope's own design effect (Rao and Scott 1981), and the statistic is
referred to the noncentral F distribution.
"""

import numpy as np
from scipy import sparse, special

from sddist.inference.overall.strata import Subsets
from sddist.inference.overall.trend import ROUNDING_SHARE, Precision, Trend, stratum_information
from sddist.numerics.rows import Floats

# The harmless distance is the root sum of squares of so much in the log odds ratio, and of this
# share of the line's own movement. A single step halfway through is a share of about a half.
HARMLESS_DEPARTURE, HARMLESS_SHARE = 0.05, 1 / 3


def lack_of_fit_p(trend: Trend, precision: Precision) -> float:
    """Return NaN if there are too few periods for a line to misfit."""
    eigenvalues, vectors = np.linalg.eigh(_period_information(trend))
    is_informed = eigenvalues > ROUNDING_SHARE * eigenvalues.max()
    directions = is_informed.sum() - 1  # the line takes one
    if directions < 1:
        return np.nan
    scores = _period_scores(trend) @ vectors
    departure = np.sum(scores[is_informed] ** 2 / eigenvalues[is_informed])
    harmless = HARMLESS_DEPARTURE**2 * eigenvalues.sum()
    harmless += (HARMLESS_SHARE * trend.slope) ** 2 * trend.jacobian

    dispersion = precision.error**2 * trend.jacobian
    statistic, noncentrality = departure / dispersion / directions, harmless / dispersion
    degrees_of_freedom = precision.effective.degrees_of_freedom.item()
    return float(1 - special.ncfdtr(directions, degrees_of_freedom, noncentrality, statistic))


def _period_scores(trend: Trend) -> Floats:
    """Z: (periods,)."""
    location = trend.time.locations.label
    against, in_favour = (trend.products * trend.moments[0, location, ::-1]).T
    scores = (in_favour - against) / trend.normaliser[location]
    return Subsets.periods(trend.solution.strata).total(scores)


def _period_information(trend: Trend) -> Floats:
    """H, (periods, periods): each location adds diag(I) - I I' / sum I, scaled as its score is."""
    locations, periods = trend.time.locations, Subsets.periods(trend.solution.strata)
    entries = stratum_information(trend.solution), (locations.label, periods.label)
    by_location = sparse.csr_array(entries, (locations.size, periods.size))
    scale = trend.moments[0].prod(1) / trend.normaliser**2
    taken_by_levels = by_location.T @ (by_location * (scale / trend.normaliser)[:, None])
    information: Floats = np.diag(scale @ by_location) - taken_by_levels.toarray()
    return information
