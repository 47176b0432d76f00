"""The test and the interval that a likelihood's curve gives, however few the events.

    deviance(x) = 2 (log L(mode) - log L(x)) ~ chi-squared with 1 + exp(-I) degrees of freedom

I is the information at the mode. With many events that is the usual likelihood ratio test. Where a
side has no event, or nothing but events, I is zero and the usual test rejects several times too
often. The exact mid-p-value there is exp(-deviance / 2), which is what two degrees of freedom give.
"""

from typing import NamedTuple

import numpy as np

from sddist.inference.constants import ODDS_RATIO_RIDGE, Z_95
from sddist.inference.likelihoods import Likelihoods, find_mode
from sddist.inference.significance import critical_value, upper_tail
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

# An end of an interval that the rows do not bound stops this far out, where the weak prior would.
REACH = Z_95 / np.sqrt(ODDS_RATIO_RIDGE)


class OwnEstimate(NamedTuple):
    """What a comparison's rows say by themselves, on the scale of logs. Each is (n,)."""

    mode: Floats
    low: Floats
    high: Floats
    p: Floats  # of zero


class _Deviance:
    def __init__(self, likelihoods: Likelihoods) -> None:
        self._function = likelihoods.function()
        self.mode = find_mode(self._function, likelihoods.centre[:, None])
        self._largest, _, information = self._function(self.mode)
        self._information = information.clip(0)
        self.directions = 1 + np.exp(-self._information[:, 0])

    def at(self, values: Floats) -> Floats:
        """values: (n,)."""
        deviance: Floats = 2 * (self._largest - self._function(values[:, None]).log)[:, 0].clip(0)
        return deviance

    def interval(self, critical: Floats) -> Floats:
        """Return where the deviance reaches its critical value, on either side: (n, 2)."""
        targets = np.outer(np.sqrt(critical), [-1, 1])

        def signed_root(points: Floats) -> tuple[Floats, Floats]:
            log, score, _ = self._function(points)
            root = np.sign(points - self.mode) * np.sqrt(2 * (self._largest - log).clip(0))
            return root - targets, -score / root

        wald = self.mode + targets / np.sqrt(self._information + ODDS_RATIO_RIDGE)
        low, high = np.minimum(self.mode, 0) - REACH, np.maximum(self.mode, 0) + REACH
        return increasing_root(signed_root, wald, low, high)


def own_estimate(likelihoods: Likelihoods, freedom: Floats) -> OwnEstimate:
    """freedom: (n,), the degrees of freedom of the variances. F then stands for chi-squared."""
    deviance = _Deviance(likelihoods)
    low, high = deviance.interval(critical_value(deviance.directions, freedom)).T
    p = upper_tail(deviance.at(np.zeros(len(freedom))), deviance.directions, freedom)
    return OwnEstimate(deviance.mode[:, 0], low, high, p)


def p_value_against(
    likelihoods: Likelihoods, value: Floats, variance: Floats, freedom: Floats
) -> Floats:
    """Return the p-value of a value that is itself an estimate, with this variance. All are (n,).

    The deviance is about (mode - value)^2 / own variance. The two variances add.
    """
    deviance = _Deviance(likelihoods)
    at_value = deviance.at(value)
    precision = at_value / ((deviance.mode[:, 0] - value) ** 2 + 1e-12)
    return upper_tail(at_value / (1 + variance * precision), deviance.directions, freedom)
