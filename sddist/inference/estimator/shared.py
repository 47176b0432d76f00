"""The two models as all locations share them, learned from the sample.

    outcome:  link(mean) = intercept[location] + x'beta + gamma [row is of the group]
    group:    logit(e)   = intercept[location] + x'lambda

An intercept for each tiny location would bias the slopes. So, as Mantel and Haenszel (1959) did,
each event is set against each non-event of its location, with weights that are blind to which of
the two rows had the event. With c the link's complement, and sums within a location:

    a = w y c(mean),    b = w c(y) mean,    N = sum of w mean c(mean)
    U = sum over locations and their pairs of rows of a_i b_j (x_i - x_j) / N = 0

U has mean zero whatever the intercepts are, and a sum over pairs is a product of sums over rows.
"""

from typing import NamedTuple

import numpy as np

from sddist.adjustment.shapes import with_numeric
from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import Block, add_by, effective_size, renumber
from sddist.design.whitening import Whitening, whiten
from sddist.inference.constants import LOCATION_RIDGE
from sddist.inference.noise import Noise
from sddist.numerics.links import LOGIT, Link
from sddist.numerics.matrices import with_ridge
from sddist.numerics.rows import Floats, Integers, Rows

MOST_ROUNDS = 60
SETTLED = 0.01  # a step's squared length, in standard errors. The step is taken
LONGEST_STEP = 2.0  # of any coefficient, since the equation is no loss's gradient to search along
# A precision of 1 holds an intercept within about 1 of the others, and the slopes' root mean square
# as near to zero. That keeps a tiny location finite, and likewise a level without events.
WEAK_RIDGE = 1.0
LEAST_FLATTENING = 0.3  # bounds an intercept's step where the rows' risks lie far apart
LEAST_MEAN = 1e-12  # and as far from 1: keeps a predictor finite
MIDDLING_INFORMATION = 30.0  # about that of 200 rows
# A location's slopes are let stray by at least this root mean square, shared among so many or more.
LEAST_SPREAD, USUAL_SLOPES = 0.25, 10
LEAST_WITHIN = 0.05  # of a direction's variance that is taken to lie within cells
SETTLED_ROWS = 20.0  # a location's residuals show its noise once it has about so many rows


class SharedModels(NamedTuple):
    outcome: Floats  # (terms,): beta, after the mean intercept
    log_ratio: float  # gamma
    group: Floats  # (terms,): lambda, likewise
    ridge: Floats  # (terms, terms): how tightly a location's own slopes are held to these, in rows
    weakest_ridge: float  # of any direction
    whitening: Whitening  # of the sample
    noise: Noise
    converged: bool


class _Fit(NamedTuple):
    coefficients: Floats  # (terms,)
    predictor: Floats  # (rows,), with the locations' intercepts
    converged: bool


def learn_shared_models(sample: Block, groups: int, terms: int) -> SharedModels:
    """sample: rows of the reference and one group."""
    cell = np.arange(len(sample.cells)).repeat(np.diff(sample.bounds))
    location, side = renumber(sample.cells // groups)[1][cell], (sample.cells % groups > 0)[cell]
    count = np.ones(len(sample)) if sample.count is None else sample.count
    rows = sample.rows._replace(sample_weight=_as_rows(sample.weight, count))
    link = rows.link

    gap_term = 1 + rows.numeric.shape[1]
    with_side = with_numeric(rows, np.column_stack([rows.numeric, side]))
    outcome = _fit_within_locations(with_side, location, terms + 1)
    log_ratio, mean = outcome.coefficients[gap_term], link.mean(outcome.predictor)
    sizes = add_by(location, count)[location]
    settled = count * sizes / (sizes + SETTLED_ROWS)
    noise = Noise.learn(link, rows.outcome, mean, side.astype(np.int64), settled)

    # Balance matters as far as the outcome's model leans on a row, so the group's is weighted so.
    curvature = link.curvature(possible_mean(link, link.mean(outcome.predictor - log_ratio * side)))
    weight = _as_rows(rows.sample_weight * curvature, count)
    membership = rows._replace(outcome=side.astype(np.uint8), sample_weight=weight, link=LOGIT)
    group = _fit_within_locations(membership, location, terms)

    whitening = whiten(gram(rows, rows.sample_weight, terms) / rows.sample_weight.sum())
    in_rows = rows.sample_weight / noise.over_curvature(mean, side.astype(np.int64))
    ridge = _slope_ridge(rows, in_rows, count, mean, cell, location, whitening)
    return SharedModels(
        np.delete(outcome.coefficients, gap_term),
        float(log_ratio),
        group.coefficients,
        whitening.metric_of(np.pad(ridge, (1, 0))),
        np.linalg.eigvalsh(ridge).min(initial=np.inf),
        whitening,
        noise,
        outcome.converged and group.converged,
    )


def intercept_step(
    link: Link, weight: Floats, total: Floats, fitted: Floats, curvature: Floats, pull: Floats
) -> Floats:
    """Return how far some intercepts must move for their rows' fitted total to be the observed one.

        step = (link(observed rate) - link(fitted rate)) / flattening

    The flattening is by how much the rows' unequal means slow their rate. `pull` is the weight of
    made-up rows at the fitted rate, which hold a small set of rows back. The step depends on the
    total alone, and never on which rows had the events.
    """
    rate = possible_mean(link, fitted / weight)
    observed = possible_mean(link, (total + pull * rate) / (weight + pull))
    flattening = (curvature / weight / link.curvature(rate)).clip(LEAST_FLATTENING, 1)
    return (link.predictor(observed) - link.predictor(rate)) / flattening


def possible_mean(link: Link, mean: Floats) -> Floats:
    return np.clip(mean, LEAST_MEAN, 1 - LEAST_MEAN if link == LOGIT else None)


def pairwise_equation(
    rows: Rows, mean: Floats, location: Integers, terms: int
) -> tuple[Floats, Floats]:
    """Return U, (terms,), and J = -E dU, the sum over pairs of a b (x_i - x_j)(x_i - x_j)' / 2N."""
    link, locations = rows.link, int(location[-1]) + 1
    a = rows.sample_weight * rows.outcome * link.complement(mean)
    b = rows.sample_weight * link.complement(rows.outcome) * mean
    normaliser = add_by(location, rows.sample_weight * link.curvature(mean))
    of_a, of_b = (sums_by(rows, values, location, locations, terms) for values in (a, b))
    a_share, b_share = of_a[:, 0] / normaliser, of_b[:, 0] / normaliser
    squares = gram(rows, a * b_share[location] + b * a_share[location], terms)
    crossed = (of_a.T / normaliser) @ of_b
    return b_share @ of_a - a_share @ of_b, (squares - crossed - crossed.T) / 2


def _as_rows(weight: Floats, count: Floats) -> Floats:
    """Scale weights to sum to their effective number of rows, in which the ridges are counted."""
    return weight * effective_size(weight.sum(), weight @ (weight / count)) / weight.sum()


def _fit_within_locations(rows: Rows, location: Integers, terms: int) -> _Fit:
    """Take Newton's steps on U, and after each a step of the intercepts."""
    link, weight = rows.link, rows.sample_weight
    sizes, totals = add_by(location, weight), add_by(location, weight * rows.outcome)
    rate = possible_mean(link, totals.sum() / sizes.sum())
    # Each location is given made-up rows at the whole sample's rate, which are worth WEAK_RIDGE.
    pull = WEAK_RIDGE / link.curvature(rate)
    shrunken = sizes * (totals + pull * rate) / (sizes + pull)
    whitening = whiten(gram(rows, weight, terms) / sizes.sum())
    ridge = WEAK_RIDGE * whitening.metric

    coefficients, predictor = np.zeros(terms), link.predictor(shrunken / sizes)[location]
    for _ in range(MOST_ROUNDS):
        mean = possible_mean(link, link.mean(predictor))
        score, jacobian = pairwise_equation(rows, mean, location, terms)
        score -= ridge @ coefficients
        step = np.linalg.solve(jacobian + ridge, score)
        converged = bool(step @ score < SETTLED)
        step /= max(np.abs(step).max() / LONGEST_STEP, 1)
        coefficients, predictor = coefficients + step, predictor + times(rows, step)

        mean = link.mean(predictor)
        fitted, curvature = (add_by(location, weight * v) for v in (mean, link.curvature(mean)))
        predictor += intercept_step(link, sizes, shrunken, fitted, curvature, 0 * sizes)[location]
        if converged:
            break
    coefficients[0] += np.average(predictor - times(rows, coefficients), weights=weight)
    return _Fit(coefficients, predictor, converged)


def _slope_ridge(
    rows: Rows,
    weight: Floats,
    count: Floats,
    mean: Floats,
    cell: Integers,
    location: Integers,
    whitening: Whitening,
) -> Floats:
    """Return the inverse of the slopes' covariance T across locations, as in a mixed model.

        E(U_i U_i') = N_i + I_i^2 W T W

    U_i is a location's score for the slopes, with an intercept for each cell, and N_i its variance
    from noise. I_i is the location's information, and W the terms' covariance within cells. Units,
    and real gaps in the slopes, add to T, which errs toward a location's own rows. The result is in
    whitened coordinates. The other arrays are (records,).
    """
    basis, terms, cells = whitening.basis[:, 1:], len(whitening.basis), int(cell[-1]) + 1
    if not basis.size:
        return np.zeros((0, 0))
    residual = weight * (rows.outcome - mean)
    curvature = weight * rows.link.curvature(possible_mean(rows.link, mean))
    of_cells = sums_by(rows, curvature, cell, cells, terms)
    means = of_cells @ basis / of_cells[:, :1]

    def scatter_within_cells(values: Floats) -> Floats:
        sums = sums_by(rows, values, cell, cells, terms)
        crossed = means.T @ (sums @ basis - sums[:, :1] * means / 2)
        return basis.T @ gram(rows, values, terms) @ basis - crossed - crossed.T

    # Each location is weighted so that a few very large ones do not speak for all.
    information = add_by(location, curvature)
    influence = (information + MIDDLING_INFORMATION) ** -2.0
    scores = sums_by(rows, residual, cell, cells, terms)
    owner = location[np.searchsorted(cell, np.arange(cells))]
    scores = add_by(owner, scores @ basis - scores[:, :1] * means)
    noise = scatter_within_cells(influence[location] * residual**2 / count)
    within = scatter_within_cells((influence * information)[location] * curvature)

    # The mean eigenvalue is well known. Noise alone spreads the others round it as far as Wigner's
    # edge, so only what lies beyond that counts.
    size, locations = basis.shape[1], influence @ information**2
    inverse_within = np.linalg.inv(with_ridge(within, LEAST_WITHIN * locations) / locations)
    excess = ((scores.T * influence) @ scores - noise) / locations
    variances, axes = np.linalg.eigh(inverse_within @ excess @ inverse_within)
    typical = max(np.trace(excess) / np.square(within / locations).sum().clip(LEAST_WITHIN), 0)
    edge = 2 * np.sqrt(size * (influence @ (influence * information**2))) / locations
    variances -= (variances - typical).clip(-edge, edge)
    # The shared slopes' own error adds to that.
    variances = (
        np.maximum(variances, LEAST_SPREAD**2 / max(size, USUAL_SLOPES)) + 1 / information.sum()
    )
    return (axes / variances.clip(max=1 / LOCATION_RIDGE)) @ axes.T
