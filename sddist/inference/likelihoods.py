"""Log likelihoods of one parameter, such as a log odds ratio, each kept as a curve.

With few events a likelihood is far from normal, and with none it has no maximum, so an estimate and
a variance cannot stand for it. A curve is its values at even steps round its mode. A cubic spline
joins them, and a parabola continues each end.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from sddist.inference.constants import ODDS_RATIO_RIDGE
from sddist.numerics.roots import increasing_root
from sddist.numerics.rows import Floats

NODES = 25
STEPS = np.arange(NODES) - NODES // 2
# Nodes are half a standard error apart, within these log-odds. Wider ones would miss the shape of
# exp, and narrower ones would leave a large place's curve nothing to say of its neighbours' values.
SPACING = (0.125, 0.5)
LARGEST_LOG_RATIO = 50.0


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
        log = function(centre[:, None] + spacing[:, None] * STEPS).log
        return cls(centre, spacing, log - log[:, NODES // 2, None])

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros(0), np.zeros(0), np.zeros((0, NODES)))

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
    matrix: Floats = pieces.reshape(-1, NODES).T
    return matrix
