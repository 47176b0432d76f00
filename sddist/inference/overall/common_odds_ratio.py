"""The odds ratio that all places share, by Mantel and Haenszel's (1959) equation with features.

    logit mu = level[place] + gamma g + x' beta,    g = 1 in the group and 0 in the reference

An intercept for each tiny place would bias gamma. So each event is set against each non-event of
its place, with weights that are blind to which of the two it was. With z = (g, x), pi = mu at
g = 0, and sums within a place:

    a = w (1 - pi) exp(-gamma g / 2) for events,    b = w pi exp(gamma g / 2) for non-events
    U = sum over places of (sum b  sum a z - sum a  sum b z) / N,    N = sum w pi (1 - pi)

U has mean zero whatever the levels are, so rough ones do. In large places it is the score of the
logistic model with an intercept each. Without features it is Mantel and Haenszel's exactly.

Arrays of (places, 2, 2) run over g, and then the outcome.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import Block, Rowset, add_by, renumber
from sddist.numerics.rows import Floats, Integers

SIGN = np.array([-1.0, 1.0])  # of non-events and events
MOST_ROUNDS = 30
# A place's level is within about 1 of the others', which keeps a tiny one
# finite; and the slopes' ridge, toward the anchor, does the same for a separated level.
PLACE_RIDGE, SLOPE_RIDGE = 1.0, 1.0
FAR = 0.1  # a step of this much log-odds calls for a new Jacobian


class Terms(NamedTuple):
    """A block's rows of the two groups, and what the model makes of each."""

    block: Block
    side: Integers  # of each of its cells: an index into (places, 2)
    odds: Floats  # of pi
    gap: Floats  # of each cell: exp(gamma g)
    paired: Floats  # w |y - pi|

    def label(self, of_cell: Integers) -> Integers:
        """Return each row's 2 of_cell + y. With `side`, that is an index into (places, 2, 2)."""
        return (2 * of_cell).repeat(np.diff(self.block.bounds)) + self.block.rows.outcome

    def variance(self) -> Floats:
        """w pi (1 - pi)."""
        return _weighted(self.block, self.odds / np.square(1 + self.odds))

    def residual_and_curvature(self) -> tuple[Floats, Floats]:
        """w (y - mu), and w mu (1 - mu)."""
        mu = self.odds * self.gap.repeat(np.diff(self.block.bounds))
        mu /= 1 + mu
        residual = self.block.rows.outcome - mu
        return _weighted(self.block, residual), _weighted(self.block, mu * (1 - mu))


def _weighted(block: Block, values: Floats) -> Floats:
    return values * block.rows.sample_weight if len(block.rows.sample_weight) else values


@dataclass(frozen=True)
class Model:
    group: int
    groups: int
    place: Integers  # of each location; -1 if it is left out
    levels: Floats  # (places,)
    parameters: Floats  # (terms,): gamma, in the intercept's position, and then beta

    def terms(self, block: Block) -> Terms:
        location, group = np.divmod(block.cells, self.groups)
        chosen = np.isin(group, (0, self.group)) & (self.place[location] >= 0)
        block = (block if len(self.parameters) > 1 else block.without_features()).only(chosen)
        place, g, sizes = self.place[location[chosen]], group[chosen] > 0, np.diff(block.bounds)
        log_odds = times(block.rows, np.r_[0, self.parameters[1:]])
        log_odds += self.levels[place].repeat(sizes)
        odds = np.exp(log_odds.clip(-30, 30, out=log_odds), out=log_odds)
        y, side = block.rows.outcome, 2 * place + g
        paired = _weighted(block, np.abs(y - odds / (1 + odds)))
        return Terms(block, side, odds, np.exp(self.parameters[0] * g), paired)


class Totals(NamedTuple):
    """Sums of `Terms`."""

    paired: Floats  # (places, 2, 2, terms): times x
    variance: Floats  # (places, 2), like the next two
    residual: Floats
    curvature: Floats

    def factors(self, gamma: float) -> Floats:
        """Return what turns `paired` into a / N for events, and b / N for non-events."""
        return np.exp(-np.outer([0, 1], SIGN) * gamma / 2) / _by_place(self.variance)[:, None, None]

    def a_and_b(self, gamma: float) -> tuple[Floats, Floats]:
        """Return the sums of b and a over N, (places, 2), and of b z and a z, with terms."""
        scaled = self.paired * self.factors(gamma)[..., None]
        with_z = scaled.sum(1)
        plain, with_z[..., 0] = with_z[..., 0].copy(), scaled[:, 1, :, 0]
        return plain, with_z * _by_place(self.variance)[:, None, None]


class Solution(NamedTuple):
    model: Model
    totals: Totals  # at the model
    inverse_jacobian: Floats  # (terms, terms)
    step: Floats  # (terms,): the last, which is yet to be added to the model's parameters
    converged: bool


def solve(rows: Rowset, model: Model, tolerance: float) -> Solution:
    """Find U = 0 by Newton's method, improving the levels on the way.

    Steps end under `tolerance` squared standard errors. The starting values are also the centres of
    weak ridges on the slopes and on the levels, whose centre is their mean.
    """
    start, centre, moved = model.parameters, model.levels.mean(), np.inf
    ridge = np.r_[1e-12, np.full(len(start) - 1, SLOPE_RIDGE)]
    for rounds_left in reversed(range(MOST_ROUNDS)):
        totals = _totals(rows, model)
        if moved > FAR or len(start) == 1:
            inverse = np.linalg.inv(_jacobian(rows, model, totals) + np.diag(ridge))
        score = place_scores(totals, model.parameters[0]).sum(0) - ridge * (
            model.parameters - start
        )
        step = inverse @ score
        precision = _by_place(totals.curvature) + PLACE_RIDGE
        own = (_by_place(totals.residual) - PLACE_RIDGE * (model.levels - centre)) / precision
        converged = bool(max(step @ score, np.mean(own**2 * precision)) < tolerance)
        if converged or not rounds_left:
            break
        moved = max(np.abs(step).max(), np.sqrt(np.average(own**2, weights=precision)))
        step /= max(np.abs(step).max() / 2, 1)
        # A step in the parameters moves each place's mean log-odds, which its level takes back.
        shift = totals.paired.sum((1, 2))[:, 1:] @ step[1:] / totals.paired[..., 0].sum((1, 2))
        shift += step[0] * totals.curvature[:, 1] / precision
        levels = model.levels + (own - shift).clip(-2, 2)
        model = Model(model.group, model.groups, model.place, levels, model.parameters + step)
    return Solution(model, totals, inverse, step, converged)


def place_scores(totals: Totals, gamma: float) -> Floats:
    """Return each place's part of U: (places, terms)."""
    plain, with_z = totals.a_and_b(gamma)
    scores: Floats = SIGN @ (plain[:, ::-1, None] * with_z)
    return scores


def row_factors(totals: Totals, gamma: float) -> Floats:
    """Return t / paired, (places, 2, 2), where U is the sum over rows of SIGN t z."""
    plain, _ = totals.a_and_b(gamma)
    return totals.factors(gamma) * (plain[:, ::-1] * _by_place(totals.variance)[:, None])[:, None]


def _jacobian(rows: Rowset, model: Model, totals: Totals) -> Floats:
    """J = -E(dU) = (sum over rows of t z z' - sum over places of (A B' + B A') / N) / 2.

    A and B are a place's sums of a z and of b z.
    """
    factors, size = row_factors(totals, model.parameters[0]), len(model.parameters)
    squares = np.zeros((size, size))
    if size > 1:
        squares += np.sum(rows.each(partial(_gram, model, factors)), 0)
    squares[0] = squares[:, 0] = (factors[:, 1, :, None] * totals.paired[:, 1]).sum((0, 1))
    _, with_z = totals.a_and_b(model.parameters[0])
    crossed = (with_z[:, 0] / _by_place(totals.variance)[:, None]).T @ with_z[:, 1]
    jacobian: Floats = (squares - crossed - crossed.T) / 2
    return jacobian


def _gram(model: Model, factors: Floats, block: Block) -> Floats:
    terms = model.terms(block)
    t = terms.paired * factors.take(terms.label(terms.side))
    return gram(terms.block.rows, t, len(model.parameters))


def _totals(rows: Rowset, model: Model) -> Totals:
    places, size = len(model.levels), len(model.parameters)
    paired, others = np.zeros((2 * places, 2, size)), np.zeros((2 * places, 3))
    for sides, *sums in rows.each(partial(_sums, model)):
        paired[sides] += sums[0]
        others[sides] += sums[1]
    return Totals(paired.reshape(places, 2, 2, size), *others.T.reshape(3, places, 2))


def _sums(model: Model, block: Block) -> tuple[Integers, Floats, Floats]:
    """Return the sides that have rows here, with their sums of `paired` and of the other three."""
    terms, size = model.terms(block), len(model.parameters)
    (sides, own), block = renumber(terms.side), terms.block
    paired = sums_by(block.rows, terms.paired, terms.label(own), 2 * len(sides), size)
    by_row = terms.variance(), *terms.residual_and_curvature()
    others = [add_by(own, np.add.reduceat(values, block.bounds[:-1])) for values in by_row]
    return sides, paired.reshape(-1, 2, size), np.column_stack(others)


def _by_place(values: Floats) -> Floats:
    sums: Floats = values[:, 0] + values[:, 1]
    return sums
