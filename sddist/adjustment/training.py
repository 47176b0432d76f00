"""The sample as the adjustment learns from it: fitted by straight lines, and weighted as evidence.

Every ridge, gain and test of the adjustment takes a sum of curvatures for the information. A yes or
a no makes that so. An amount's variance is not its mean m, and is taken to be

    variance = dispersion m (1 + m) / 2,    with m in units of the sample's mean

which lies between a count's and that of an amount whose spread grows in proportion. Each row's
weight is multiplied by its precision, m / variance. Tests that need more than a rough variance use
the residuals themselves.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.adjustment.intercepts import Intercepts, fit_with_intercepts
from sddist.adjustment.winsorising import winsorised_amounts
from sddist.design.algebra import times
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights, effective_weights
from sddist.numerics.links import LOG
from sddist.numerics.rows import Floats, Rows

LEAST_DISPERSION = 1e-4  # a spread of 1%, so that amounts without noise get a finite weight


class Training(NamedTuple):
    records: Records
    rows: Rows  # in the user's terms, with weights that count as rows, times the precision
    precision: Floats
    lines: Floats  # each record's predictor under straight lines, with its cell's intercept
    converged: bool  # those lines

    @classmethod
    def of(cls, sample: Records, rows: Rows, terms: int, periods: int) -> Self:
        """rows: the sample's, in the user's terms."""
        weight = effective_weights(sample)
        precision = np.ones_like(weight)
        if rows.link == LOG:
            amounts = winsorised_amounts(rows.outcome, counts_and_weights(sample)[0])
            rows = rows._replace(outcome=amounts / np.average(amounts, weights=weight))
            precision = _precision(rows.outcome, np.ones_like(weight), weight)

        weighted = rows._replace(sample_weight=weight * precision)
        intercepts, cell = Intercepts.of(sample, periods)
        intercepts = intercepts.fitted_alone(weighted, cell)
        fit = fit_with_intercepts(weighted, cell, intercepts, np.zeros(terms))
        lines = times(rows, fit.coefficients) + fit.intercepts.values[cell]
        if rows.link == LOG:
            precision = _precision(rows.outcome, LOG.mean(lines), weight)
        weighted = rows._replace(sample_weight=weight * precision)
        return cls(sample, weighted, precision, lines, fit.converged)


def _precision(amounts: Floats, means: Floats, weight: Floats) -> Floats:
    """Return m / variance. The dispersion is the sum of precision (y - m)^2 over that of m."""
    relative = 2 / (1 + means)
    dispersion = (weight * relative) @ (amounts - means) ** 2 / (weight @ means)
    return relative / max(float(dispersion), LEAST_DISPERSION)
