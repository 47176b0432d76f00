"""Log likelihoods of one parameter, such as a log odds ratio, each kept as a curve.

With few events a likelihood is far from normal, and with none it has no maximum, so an estimate and
a variance cannot stand for it. A curve is its values at even steps round its mode. A cubic spline
joins them, and a parabola continues each end. Its test and its interval come from

    deviance(x) = 2 (log L(mode) - log L(x)) ~ chi-squared with 1 + exp(-I) degrees of freedom

I is the information at the mode. With many events that is the usual likelihood ratio test. Where a
side has no event, or nothing but events, I is zero and the usual test rejects several times too
often. The exact mid-p-value there is exp(-deviance / 2), which is what two degrees of freedom give.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from sddist.inference.constants import LEAST_INFORMATION, ODDS_RATIO_RIDGE, Z_95
from sddist.inference.significance import critical_value, upper_tail
from sddist.numerics.chunks import chunks
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

NODES = 25
STEPS = np.arange(NODES) - NODES // 2
# Nodes are half a standard error apart, within these log-odds. Wider ones would miss the shape of
# exp, and narrower ones would leave a large place's curve nothing to say of its neighbours' values.
SPACING = (0.125, 0.5)
LARGEST_LOG_RATIO = 50.0
# An end of an interval that the rows do not bound stops this far out, where the weak prior would.
REACH = Z_95 / np.sqrt(ODDS_RATIO_RIDGE)
NO_INFORMATION = 1e-9  # a curve with less is flat but for rounding
NEAR_MODE = 0.5  # the weak prior moves an estimate this far only if it rests on part of one event


class Local(NamedTuple):
    """A log likelihood at some points. Each is (n, points)."""

    log: Floats
    score: Floats  # its derivative
    information: Floats  # minus its second derivative


Function = Callable[[Floats], Local]


class Likelihoods(NamedTuple):
    centre: Floats  # (n,): the middle node
    spacing: Floats  # (n,)
    log: Floats  # (n, NODES): less the value at the centre

    @classmethod
    def of(cls, function: Function, start: Floats) -> Self:
        """Tabulate n functions. start: (n,), a guess at their modes."""
        centre = find_mode(function, start, tolerance=0.05)
        information = function(centre[:, None]).information[:, 0].clip(0) + ODDS_RATIO_RIDGE
        spacing = (0.5 / np.sqrt(information)).clip(*SPACING)
        nodes = centre[:, None] + spacing[:, None] * STEPS
        log = np.hstack([function(nodes[:, some]).log for some in chunks(NODES, len(nodes) + 1)])
        return cls(centre, spacing, log - log[:, NODES // 2, None])

    @property
    def nodes(self) -> Floats:
        return self.centre[:, None] + self.spacing[:, None] * STEPS

    def discounted(self, dispersion: Floats) -> Self:
        """Make each variance so many times as large. dispersion: (n,)."""
        return self._replace(log=self.log / dispersion[:, None])

    def function(self) -> Function:
        cubics = (self.log @ _spline_matrix()).reshape(len(self.log), 4, NODES + 1)
        cubics[:, 2, [0, -1]] = cubics[:, 2, [0, -1]].clip(max=0)  # or an end would turn upward
        by_power = cubics.transpose(1, 0, 2).reshape(4, -1)
        first_piece = (NODES + 1) * np.arange(len(self.log))[:, None]
        centre, spacing = self.centre[:, None], self.spacing[:, None]

        def at(points: Floats) -> Local:
            position = (points - centre) / spacing + NODES // 2
            piece = (position + 1).clip(0, NODES).astype(np.int64)
            u = position - np.maximum(piece - 1, 0)
            a, b, c, d = by_power.take(first_piece + piece, axis=1)
            log = a + u * (b + u * (c + u * d))
            score = (b + u * (2 * c + 3 * u * d)) / spacing
            return Local(log, score, -(2 * c + 6 * u * d) / spacing**2)

        return at


def with_weak_prior(function: Function) -> Function:
    """Add the log of a wide normal prior, under which every likelihood has a finite mode."""

    def penalised(points: Floats) -> Local:
        log, score, information = function(points)
        pull = ODDS_RATIO_RIDGE * points
        return Local(log - pull * points / 2, score - pull, information + ODDS_RATIO_RIDGE)

    return penalised


def find_mode(function: Function, start: Floats, tolerance: float = 1e-6) -> Floats:
    """Return each function's mode under the weak prior. start: (n,) or (n, points)."""
    penalised = with_weak_prior(function)

    def falling_score(points: Floats) -> tuple[Floats, Floats]:
        _, score, information = penalised(points)
        # A long step on an exponential overshoots, and then comes back by only 1 a round.
        return -score, np.maximum(information, np.abs(score) / 2)

    points = start if start.ndim == 2 else start[:, None]
    mode = increasing_root(falling_score, points, -LARGEST_LOG_RATIO, LARGEST_LOG_RATIO, tolerance)
    return mode.reshape(start.shape)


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
        return 2 * (self._largest - self._function(values[:, None]).log)[:, 0].clip(0)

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


class Parameter(NamedTuple):
    """What the rows say of a log odds ratio, or of its change."""

    likelihood: Likelihoods
    own: OwnEstimate
    dof: Floats  # of the variances; infinite if they are known

    @classmethod
    def of(cls, function: Function, estimate: Floats, dof: Floats) -> Self:
        """estimate: (n,), where the function is largest, which may be infinitely far out.

        The weak prior's mode stands in for an estimate that the rows hardly bound.
        """
        likelihood = Likelihoods.of(function, estimate.clip(-REACH, REACH))
        own = own_estimate(likelihood, dof)
        mode = np.where(np.abs(estimate - own.mode) < NEAR_MODE, estimate, own.mode)
        return cls(likelihood, own._replace(mode=mode.clip(own.low, own.high)), dof)


def own_estimate(likelihoods: Likelihoods, dof: Floats) -> OwnEstimate:
    """dof: (n,), the degrees of freedom of the variances. F then stands for chi-squared."""
    deviance = _Deviance(likelihoods)
    low, high = deviance.interval(critical_value(deviance.directions, dof)).T
    p = upper_tail(deviance.at(np.zeros(len(dof))), deviance.directions, dof)
    return OwnEstimate(deviance.mode[:, 0], low, high, p)


def p_value_against(
    likelihoods: Likelihoods, value: Floats, variance: Floats, dof: Floats
) -> Floats:
    """Return the p-value of a value that is itself an estimate, with this variance. All are (n,).

    The deviance is about (mode - value)^2 / own variance. The two variances add.
    """
    deviance = _Deviance(likelihoods)
    at_value = deviance.at(value)
    precision = at_value / ((deviance.mode[:, 0] - value) ** 2 + NO_INFORMATION)
    return upper_tail(at_value / (1 + variance * precision), deviance.directions, dof)


def homogeneity_p(
    likelihoods: Likelihoods, dof: Floats | float = np.inf, allowance: float = 1.0
) -> float:
    """Test that the curves share one value, by Cochran's (1954) Q. It is NaN for a lone curve.

        Q = sum of U^2 / (I + c),    Var Q = sum of (2 I^2 + I) / (I + c)^2

    U and I are a curve's score and information at the common value, and c is LEAST_INFORMATION.
    The second term of the variance is a Poisson count's, and matters where events are few. Q, less
    an allowance, is taken as the scaled chi-squared with its mean and variance.
    """
    function, count = likelihoods.function(), len(likelihoods.centre)
    if count < 2:
        return np.nan

    def of_all(value: Floats) -> Local:
        parts = function(np.broadcast_to(value, (count, 1)))
        return Local(*(part.sum(0, keepdims=True) for part in parts))

    _, score, information = function(np.full((count, 1), find_mode(of_all, np.zeros(1))))
    information = information.clip(0)
    if np.count_nonzero(information > NO_INFORMATION) < 2:
        return np.nan
    left_free = 1 - information / information.sum()  # by fitting the common value
    weight = 1 / (information + LEAST_INFORMATION)
    mean = (weight * information * left_free).sum()
    variance = (weight**2 * (2 * information**2 + information) * left_free).sum()
    scale = variance / (2 * mean)
    return upper_tail((weight * score**2).sum() / allowance / scale, mean / scale, dof).item()


@cache
def _spline_matrix() -> Floats:
    """Return (NODES, 4 powers x (NODES + 1) pieces), which turns values into the pieces' cubics.

        m[k - 1] + 4 m[k] + m[k + 1] = 6 (y[k - 1] - 2 y[k] + y[k + 1])

    m are the second derivatives. The ends are not-a-knot. Pieces 0 and NODES are the parabolas.
    """
    y = np.eye(NODES)
    not_a_knot = np.diff(y, 2, axis=0)[[0, -1]]
    left = np.vstack([y[:-2] + 4 * y[1:-1] + y[2:], not_a_knot])
    right = np.vstack([6 * np.diff(y, 2, axis=0), 0 * not_a_knot])
    m = np.linalg.solve(left, right)
    slope = np.diff(y, axis=0) - (2 * m[:-1] + m[1:]) / 6
    inner = np.stack([y[:-1], slope, m[:-1] / 2, np.diff(m, axis=0) / 6])
    before = np.stack([y[0], slope[0], m[0] / 2, 0 * y[0]])
    after = np.stack([y[-1], slope[-1] + (m[-2] + m[-1]) / 2, m[-1] / 2, 0 * y[0]])
    pieces = np.concatenate([before[:, None], inner, after[:, None]], axis=1)
    return pieces.reshape(-1, NODES).T
