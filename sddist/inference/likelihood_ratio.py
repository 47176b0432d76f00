"""The test and the interval that a likelihood's curve gives, however few the events.

    deviance(x) = 2 (log L(mode) - log L(x))

The plain deviance is too ready to reject where a group has no event though a few are expected.
Firth's (1993), which adds half the log of the information to log L, is too ready where it has one
though next to none is expected. So a value is rejected only if both reject it. With many events the
two agree, with each other and with Wald's test.
"""

from typing import NamedTuple

import numpy as np

from sddist.inference.constants import ODDS_RATIO_RIDGE, Z_95
from sddist.inference.likelihoods import (
    Likelihoods,
    find_mode,
)
from sddist.inference.significance import margin, upper_tail
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

REACH = Z_95 / np.sqrt(ODDS_RATIO_RIDGE)
LEAST_INFORMATION = 0.01  # keeps Firth's term finite where a curve is flat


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
        self._at_mode = self._function(self.mode)

    def at(self, values: Floats) -> Floats:
        """values: (n,)."""
        return 2 * (self._at_mode.log - self._function(values[:, None]).log)[:, 0].clip(0)

    def interval(self, critical: Floats) -> Floats:
        """Return where the deviance's signed root is -critical and critical: (n, 2).

        An end that the rows do not bound stops at the weak prior's reach.
        """
        targets = np.outer(critical, [-1, 1])

        def signed_root(points: Floats) -> tuple[Floats, Floats]:
            log, score, _ = self._function(points)
            root = np.sign(points - self.mode) * np.sqrt(2 * (self._at_mode.log - log).clip(0))
            return root - targets, -score / root

        wald = self.mode + targets / np.sqrt(self._at_mode.information.clip(LEAST_INFORMATION))
        low, high = np.minimum(self.mode, 0) - REACH, np.maximum(self.mode, 0) + REACH
        return increasing_root(signed_root, wald, low, high)


def own_estimate(likelihoods: Likelihoods, freedom: Floats) -> OwnEstimate:
    """freedom: (n,), the degrees of freedom of the variances. Student's t then stands for z."""
    plain, firth = _both_deviances(likelihoods)
    ones = np.ones(len(freedom))
    critical = margin(ones, freedom)
    ends = np.hstack([plain.interval(critical), firth.interval(critical)])
    deviance = np.minimum(plain.at(0 * ones), firth.at(0 * ones))
    p = upper_tail(deviance, ones, freedom)
    return OwnEstimate(plain.mode[:, 0], ends.min(1), ends.max(1), p)


def p_value_against(
    likelihoods: Likelihoods, value: Floats, variance: Floats, freedom: Floats
) -> Floats:
    """Return the p-value of a value that is itself an estimate, with this variance. All are (n,).

    The deviance is about (mode - value)^2 / own variance. The two variances add.
    """
    plain, firth = _both_deviances(likelihoods)
    deviance = np.minimum(plain.at(value), firth.at(value))
    precision = deviance / ((plain.mode[:, 0] - value) ** 2 + 1e-12)
    return upper_tail(deviance / (1 + variance * precision), np.ones(len(value)), freedom)


def _both_deviances(likelihoods: Likelihoods) -> tuple[_Deviance, _Deviance]:
    information = likelihoods.function()(likelihoods.nodes).information.clip(0)
    jeffreys = np.log(information + LEAST_INFORMATION) / 2
    return _Deviance(likelihoods), _Deviance(likelihoods._replace(log=likelihoods.log + jeffreys))
