"""The risk that the split follows, which is the one that the adjusted gap rests on.

    log-odds = intercept[cell] + x'b + nonlinear(x)

b and the nonlinear terms' coefficients come from the whole table. The intercepts are fitted here.
"""

from typing import NamedTuple

import numpy as np

from sddist.adjustment.intercepts import Intercepts
from sddist.adjustment.terms import Adjustment
from sddist.design.algebra import times
from sddist.design.records import Records
from sddist.design.sample import effective_weights
from sddist.numerics.rows import Floats, Rows

TOLERANCE, MOST_ROUNDS = 2e-3, 50  # on the mean step of an intercept, in log-odds
# Each costs another scoring of every pair. Any others move through their straight lines alone.
MOST_NONLINEAR_FEATURES = 16


class RiskFunction(NamedTuple):
    adjustment: Adjustment
    of_linear: Floats  # (the user's terms,): b, with 0 for the intercept
    of_nonlinear: Floats

    def nonlinear(self, records: Records) -> Floats:
        rows = self.adjustment.linear_rows(records)
        return self.adjustment.nonlinear_columns(records, rows) @ self.of_nonlinear

    def nonlinear_features(self, records: Records) -> list[str]:
        """Return the features that the nonlinear part rests on most."""
        features = list(self.adjustment.encoding.features) if len(self.of_nonlinear) else []
        if len(features) <= MOST_NONLINEAR_FEATURES:
            return features
        importances = self.adjustment.importances(records, self.of_nonlinear)
        return sorted(features, key=lambda name: -importances[name])[:MOST_NONLINEAR_FEATURES]

    @property
    def owners(self) -> Floats:
        """Return 1 where a term is a feature's: (the user's terms, features)."""
        features = self.adjustment.encoding.features
        owners = np.zeros((len(self.of_linear), len(features)))
        for j, terms in enumerate(features.values()):
            owners[terms, j] = 1
        return owners


class Risks(NamedTuple):
    """The function, and its values for some records."""

    function: RiskFunction
    rows: Rows  # in the user's terms, with weights that count as rows
    nonlinear: Floats
    log_odds: Floats
    converged: bool


def fit_risks(records: Records, adjustment: Adjustment, coefficients: Floats) -> Risks:
    nonlinear_terms = list(adjustment.nonlinear_terms)
    slopes = np.delete(coefficients, nonlinear_terms)[1 : len(adjustment.encoding.terms)]
    function = RiskFunction(adjustment, np.r_[0, slopes], coefficients[nonlinear_terms])
    rows = adjustment.linear_rows(records)._replace(sample_weight=effective_weights(records))
    nonlinear = adjustment.nonlinear_columns(records, rows) @ function.of_nonlinear
    offset, weight = times(rows, function.of_linear) + nonlinear, rows.sample_weight

    rate = (weight @ rows.outcome + 0.5) / (weight.sum() + 1)  # half a row keeps it finite
    intercepts, cell = Intercepts.of(records, adjustment.periods)
    intercepts = intercepts.raised(rows.link.predictor(rate) - np.average(offset, weights=weight))
    for _ in range(MOST_ROUNDS):
        before = intercepts.values
        intercepts, _, curvature = intercepts.improved(rows, cell, offset)
        # Intercepts that vary more than the locations do would flatten every part.
        intercepts = intercepts.with_learned_spread(cell, curvature)
        step = np.abs(intercepts.values - before)[cell]
        converged = bool(curvature @ step <= TOLERANCE * curvature.sum())
        if converged:
            break
    return Risks(function, rows, nonlinear, offset + intercepts.values[cell], converged)
