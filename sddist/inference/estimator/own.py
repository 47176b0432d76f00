"""A large location's own two models, held near the shared ones by a ridge R.

    outcome  minimises  the loss of x'beta + gamma [row is of the group]
    overlap  minimises  the log loss of who is in the group
    odds     minimises  sum over the reference of exp(x'lambda) - sum over the group of x'lambda

The last two weight each row by v, the curvature of the outcome's model. Without a ridge, `overlap`
then makes the sides' sums of v x equal under the weights 1 - e and e (Li, Morgan and Zaslavsky
2018), and `odds` makes them equal under 1 and exp(x'lambda) (Hainmueller 2012; Tan 2020). So an
error in beta cancels from the figures. With R, they are balanced as far as beta is in doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sddist.design.block import Block, Rowset, cell_number, one_range_each
from sddist.inference.cells import GROUP, REFERENCE, SIDES, CellTotals, fit_ridge
from sddist.inference.constants import FREE_RIDGE, LOCATION_RIDGE, ODDS_RATIO_RIDGE
from sddist.inference.estimator.shared import SharedModels, possible_mean
from sddist.numerics.arrays import pick, where
from sddist.numerics.links import LOG, LOGIT
from sddist.numerics.matrices import quadratic
from sddist.numerics.newton import Fits
from sddist.numerics.rows import Evaluate, Flags, Floats, Integers, Queries, Sums, add, ask

OUTCOME, OVERLAP, ODDS = range(3)
TOLERANCE = 1e-6  # on a coefficient, so that the way that a feature is coded moves no figure
HELD_SHARE = 0.01  # of the group's curvature: the least ridge on the odds, in any direction
LEAST_STRENGTH = 0.02  # of the ridge, however unlike the rest a location is
PRIOR_DOF = 4.0  # nu: tails heavy enough for one location in a thousand to be wholly unlike


class Study(NamedTuple):
    """One compared group against the reference, on the rows as they are or under an objection."""

    group: int
    groups: int
    change: Callable[[Block], Block]
    shared: SharedModels
    check: str | None = None  # the objection's name

    def cells(self, location: Integers) -> Integers:
        """Return (2, n)."""
        return np.stack([cell_number(location, side, self.groups) for side in (0, self.group)])


class OwnModels(NamedTuple):
    study: Integers
    location: Integers
    coefficients: Floats  # (n, 3, terms): OUTCOME, OVERLAP and ODDS
    log_ratio: Floats  # gamma
    # (n, 2): by what factor the doubt about beta enlarges the variance of the odds ratio, and of
    # the expected rate, through the imbalance that the ridge leaves.
    inflation: Floats
    converged: Flags

    @classmethod
    def none(cls, terms: int) -> Self:
        keys, figures = (
            np.zeros(0, np.int64),
            (np.zeros((0, 3, terms)), np.zeros(0), np.zeros((0, 2))),
        )
        return cls(keys, keys, *figures, np.zeros(0, bool))

    @property
    def of_sides(self) -> Floats:
        """Each side's model of the outcome: (2, n, terms)."""
        return _of_each_side(np.column_stack([self.coefficients[:, OUTCOME], self.log_ratio]))


@dataclass(frozen=True)
class Models:
    """The models of every location of a study. The last entry is the shared one."""

    study: Study
    owners: Integers  # the locations that have their own, ascending
    coefficients: Floats  # (owners + 1, any, terms)
    log_ratio: Floats
    inflation: Floats

    @classmethod
    def of(cls, study: Study, own: OwnModels | None) -> Self:
        shared = study.shared
        coefficients = np.array([[shared.outcome, shared.group, shared.group]])
        fields = [coefficients, np.array([shared.log_ratio]), np.ones((1, 2))]
        if own is None:
            return cls(study, np.zeros(0, np.int64), *fields)
        own = where(own, own.converged)
        of_own = own.coefficients, own.log_ratio, own.inflation
        return cls(study, own.location, *map(np.concatenate, zip(of_own, fields, strict=True)))

    def index(self, location: Integers) -> Integers:
        position = np.searchsorted(self.owners, location)
        return np.where(np.append(self.owners, -1)[position] == location, position, -1)

    def predict(self, block: Block, models: int) -> Floats:
        """Return x'b for the first so many of each row's models: (models, rows)."""
        index, sizes = self.index(block.cells // self.study.groups), np.diff(block.bounds)
        numeric, (_, _, terms) = block.rows.numeric, self.coefficients.shape
        slopes = self.coefficients[:, :models, 1 : 1 + numeric.shape[1]]
        predictors = self.coefficients[index, :models, 0].T.repeat(sizes, axis=1)
        firsts = np.flatnonzero(np.diff(index, prepend=-2))  # of the runs that share a model
        runs = pairwise([*block.bounds[firsts].tolist(), len(block)])
        for model, (start, end) in zip(index[firsts].tolist(), runs, strict=True):
            predictors[:, start:end] += slopes[model] @ numeric[start:end].T
        if block.rows.codes.size:
            first_term = (index * terms).repeat(sizes)
            for codes in block.rows.codes.T:
                predictors += self._of_codes[:models].take(first_term + codes, axis=1)
        return predictors

    @cached_property
    def _of_codes(self) -> Floats:
        """(any, entries x terms), with zero for code 0, which is the omitted level."""
        table = self.coefficients.transpose(1, 0, 2).copy()
        table[:, :, 0] = 0.0
        return table.reshape(len(table), -1)


def fit_own_models(rows: Rowset, study: Study, number: int, location: Integers) -> OwnModels:
    """A location that the study leaves without one side is passed over. location: ascending."""
    rows = rows.view(partial(_of_cells, study.cells(location).T.ravel())).view(study.change)
    totals = CellTotals.of(rows, study.cells(location))
    has_both = (totals.weight > 0).all(0)
    location, totals = location[has_both], CellTotals(*(each[:, has_both] for each in totals))
    if not len(location):
        return OwnModels.none(len(study.shared.outcome))
    cells, scale = study.cells(location), totals.joint_scale(study.shared.noise)

    outcome, strength = _fit_outcome(rows.select(one_range_each(cells.ravel())), totals, study)
    # The weights must not follow a row's own outcome, so v has the shared slopes.
    beta, rough = (
        outcome.coefficients[:, :-1],
        np.tile(study.shared.outcome, (len(location) + 1, 1)),
    )
    rough[:-1, 0] += (beta - study.shared.outcome) @ study.shared.whitening.moments[0]
    models = Models(study, location, rough[:, None], np.zeros(0), np.zeros(0))
    membership = rows.view(partial(_as_membership, models))
    overlap, odds, inflation = _fit_weights(membership, cells, scale * strength, study.shared)
    return OwnModels(
        np.full(len(location), number),
        location,
        np.stack([beta, overlap.coefficients, odds], axis=1),
        outcome.coefficients[:, -1],
        inflation,
        outcome.converged & overlap.converged,
    )


def _fit_outcome(each_cell: Evaluate, totals: CellTotals, study: Study) -> tuple[Fits, Floats]:
    """Return beta and then gamma, (n, terms + 1), and the share of the ridge that each one keeps.

    The ridge is relaxed where the slopes are unlike the rest, as Student's prior would relax it:

        strength = (nu + slopes) / (nu + Q), up to 1,    Q = d'R d + |R d|^2 / information

    Q is the squared distance of the location's free slopes from the shared ones, in their errors,
    worked back from the departure d of its fit.
    """
    shared, link, count = study.shared, study.shared.noise.link, totals.weight.shape[1]
    scale, rate = totals.joint_scale(shared.noise), possible_mean(link, totals.joint_rate)
    metric = np.pad(_metric(shared), (0, 1))
    metric[-1, -1] = ODDS_RATIO_RIDGE
    centre = np.tile(np.r_[shared.outcome, 0.0], (count, 1))
    evaluate = partial(_evaluate_pairs, each_cell, count)
    fit = partial(fit_ridge, evaluate, metric=metric, tolerance=TOLERANCE)

    start = centre + np.eye(1, len(metric), len(metric) - 1) * shared.log_ratio
    fits = fit(np.arange(count), scale, centre=centre, start=start)
    departure = fits.coefficients[:, :-1] - shared.outcome
    pull = shared.whitening.of_gradient(departure @ shared.ridge)[:, 1:]
    information = totals.weight.sum(0) * link.curvature(rate) / scale + LOCATION_RIDGE
    distance = quadratic(departure, shared.ridge)
    distance += np.square(pull).sum(1) / information
    strength = (PRIOR_DOF + pull.shape[1]) / (PRIOR_DOF + distance)
    strength = strength.clip(LEAST_STRENGTH, 1)

    unlike = np.flatnonzero(strength < 1)
    if len(unlike):
        relaxed, start = (scale * strength)[unlike], fits.coefficients[unlike]
        again = fit(unlike, relaxed, centre=centre[unlike], start=start)
        fits.coefficients[unlike], fits.converged[unlike] = again
    return fits, strength


def _fit_weights(
    membership: Rowset, cells: Integers, ridge: Floats, shared: SharedModels
) -> tuple[Fits, Floats, Floats]:
    """Return `overlap`, `odds` and the inflation. ridge: (n,), the multiple of R that beta has.

    A ridge of e (1 - e) R, or of k R for the odds, with k = e / (1 - e), weights the rows just as
    regression under R does, to first order (Bruns-Smith and others 2023). The imbalance m that a
    ridge leaves is its pull, and adds m' R^-1 m to a variance. With V the sides' sums of v, the
    odds ratio's is e (1 - e) (V_r + V_g) without that, and the expected rate's is k^2 V_r.
    """
    count, terms = len(ridge), len(shared.group)
    exponential = membership.view(_as_exponential).select(one_range_each(cells.ravel()))
    at_zero = exponential(ask(np.arange(2 * count), np.zeros((2 * count, terms))))
    sums = at_zero.gradient.reshape(2, count, terms)  # of v x
    curvature = sums[:, :, 0]
    share, k = curvature[GROUP] / curvature.sum(0), curvature[GROUP] / curvature[REFERENCE]
    centre = np.tile(shared.group, (count, 1))
    centre[:, 0] += np.log(k) - sums.sum(0) @ shared.group / curvature.sum(0)
    fit = partial(fit_ridge, cell=np.arange(count), metric=_metric(shared), tolerance=TOLERANCE)

    of_overlap = ridge * LOGIT.curvature(share)
    overlap = fit(membership.select(one_range_each(cells.T)), ridge=of_overlap, centre=centre)
    departure = overlap.coefficients - centre
    of_ratio = of_overlap * quadratic(departure, shared.ridge) / curvature.sum(0)

    # No weights can balance a level that the reference lacks, so a ridge holds them to `overlap`.
    of_odds = np.maximum(k * ridge, HELD_SHARE * curvature[GROUP] / shared.weakest_ridge)
    centre += (1 - k * ridge / of_odds)[:, None] * departure
    balance = partial(_evaluate_balance, exponential, sums[GROUP])
    odds = fit(balance, ridge=of_odds, centre=centre, start=overlap.coefficients)
    # Where the sides have next to nothing in common that fit may not end, and `overlap`'s serve.
    log_odds = np.where(odds.converged[:, None], odds.coefficients, overlap.coefficients)
    left = of_odds**2 / ridge * quadratic(log_odds - centre, shared.ridge)
    return overlap, log_odds, 1 + np.column_stack([of_ratio, left / (k**2 * curvature[REFERENCE])])


def _metric(shared: SharedModels) -> Floats:
    """Return R, with a free intercept."""
    return shared.ridge + FREE_RIDGE * shared.whitening.intercept_metric


def _of_cells(cells: Integers, block: Block) -> Block:
    return block.only(np.isin(block.cells, cells))


def _as_membership(models: Models, block: Block) -> Block:
    """Make the side the outcome, and weight each row by v."""
    link = block.rows.link
    mean = possible_mean(link, link.mean(models.predict(block, 1)[OUTCOME]))
    side = (block.cells % models.study.groups > 0).astype(np.uint8).repeat(np.diff(block.bounds))
    weight = block.weight * link.curvature(mean)
    return replace(block, rows=block.rows._replace(outcome=side, sample_weight=weight, link=LOGIT))


def _as_exponential(block: Block) -> Block:
    """Make the loss the sum of w exp(x'b)."""
    outcome = np.zeros_like(block.rows.outcome)
    return replace(block, rows=block.rows._replace(outcome=outcome, link=LOG))


def _evaluate_balance(exponential: Evaluate, targets: Floats, queries: Queries) -> Sums:
    """targets: (n, terms), the groups' sums of v x. The references are the first n cells."""
    sums, target = exponential(queries), targets[queries.cell]
    loss = sums.loss - (target * queries.coefficients).sum(1)
    return sums._replace(loss=loss, gradient=sums.gradient - target)


def _evaluate_pairs(each_cell: Evaluate, count: int, queries: Queries) -> Sums:
    """Answer the solver about each comparison, by asking about its two cells."""
    twice = pick(queries, np.tile(np.arange(len(queries.cell)), 2))
    cells = (queries.cell + count * SIDES[:, None]).ravel()
    coefficients = np.concatenate(_of_each_side(queries.coefficients))
    sums = each_cell(twice._replace(cell=cells, coefficients=coefficients))
    reference, group = map(Sums._make, zip(*(np.split(field, 2) for field in sums), strict=True))

    # gamma's term comes last, and is the group's intercept over again.
    both = add(reference, group)
    matrix = np.pad(both.matrix, ((0, 0), (0, 1), (0, 1)))
    matrix[:, -1, :-1] = matrix[:, :-1, -1] = group.matrix[:, 0]
    matrix[:, -1, -1] = group.matrix[:, 0, 0]
    gradient = np.column_stack([both.gradient, group.gradient[:, 0]])
    return both._replace(gradient=gradient, matrix=matrix)


def _of_each_side(parameters: Floats) -> Floats:
    """From (n, terms + 1) to (2, n, terms): gamma adds to the group's intercept."""
    coefficients = np.stack([parameters[:, :-1], parameters[:, :-1]])
    coefficients[GROUP, :, 0] += parameters[:, -1]
    return coefficients
