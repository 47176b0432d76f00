"""Choosing shapes that become terms, whose coefficients every location fits for itself.

One lender has a cut-off where another has none. No pooled risk score can follow both, and where the
groups' case mixes differ, the misfit reads as a gap. A small table has no risk score, so it is
first searched as one location, for the shapes that its locations have in common.

The search is forward selection among hinges, steps and products, as in Friedman's (1991) adaptive
splines. In each round the cells fit their lines and the shapes so far, and the candidates are
tested by their scores. What is taken in one round can be a factor of a product in the next.

A candidate's score in a location is U, with variance V. Where no location needs the term,

    Q = sum over locations of U^2 / (V + ridge)

is about a scaled chi-square (Satterthwaite 1946). Q finds a shape that many locations have a little
of, and its largest part finds one that a single location has.
"""

import math
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.adjustment.cell_fits import (
    CellFits,
    Scores,
    SortedCells,
    efficient_scores,
    fit_cells,
    screen_products,
    sort_cells,
)
from sddist.adjustment.score import RiskScore
from sddist.adjustment.shapes import Factor, Shape, best_first, curves, products
from sddist.adjustment.training import Training
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.sample import QUANTILE_ROWS, counts_and_weights, scarcer_rows
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Integers, Rows

ROUNDS, SHAPES_A_ROUND = 3, 8  # every shape is one more term in every location's fits
# The search looks at so much of the sample: the largest locations, which a shape misleads most.
FEWEST_CELL_ROWS, MOST_CELLS, MOST_RECORDS = 25, 600, 400_000
MOST_LEVELS = 48  # the commonest, that a shape may involve
MOST_LINES = 20  # terms that shapes are made of
MOST_CURVES, MOST_PRODUCTS = 8, 20  # that are tested in a round
MOST_FACTORS = 3
# Quantiles. A curve shows at the first knots, and only then are the others tried, with steps.
FIRST_KNOTS = (0.1, 0.35, 0.65, 0.9)
ALL_KNOTS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)
# The chance of taking a shape where there is none. Once one is sure, others are likely, and a
# needless one costs less than one that is missed.
FIRST_ALPHA, LATER_ALPHA = 0.005, 0.5
# Quiets a location with little information, where one surprising event would look like a shape.
SCORE_RIDGE = 2.0


class Chosen(NamedTuple):
    shapes: tuple[Shape, ...] = ()
    converged: bool = True


def choose_common_shapes(training: Training, terms: int) -> Chosen:
    """Search the table as one location. The pooled lines still hold the locations' intercepts."""
    as_one = replace(training.records, location=np.zeros_like(training.records.location))
    return choose_own_shapes(training._replace(records=as_one), terms)


def choose_own_shapes(
    training: Training, terms: int, score: RiskScore | None = None, common: tuple[Shape, ...] = ()
) -> Chosen:
    """Add to any common shapes. Their coefficients, and the score's, are each location's own."""
    members = _in_largest_locations(training)
    if not len(members):
        return Chosen(common)
    cells = sort_cells(training, members, score)
    typical = pick(training.rows, members[:QUANTILE_ROWS])
    lines, chosen, converged = _leading_lines(cells, typical), list(common), True
    for turn in range(ROUNDS):
        fits = fit_cells(cells, lines + chosen)
        converged &= fits.converged
        candidates = _candidates(cells, fits, typical, lines, chosen)
        if not candidates:
            break
        # The candidates are the pick of all products, so the first must stand out among those.
        shortlisted = min(len(candidates) / (terms**2 / 2), 1)
        alpha = LATER_ALPHA if turn else FIRST_ALPHA * shortlisted
        scores = efficient_scores(cells, fits, candidates)
        taken = select(scores, alpha, LATER_ALPHA, SHAPES_A_ROUND)
        if not taken:
            break
        chosen += [candidates[index] for index in taken]
    return Chosen(tuple(chosen), converged)


def select(scores: Scores, first_alpha: float, later_alpha: float, most: int) -> list[int]:
    """Take the strongest significant candidate, until none is left or `most` are taken.

    The alphas are the chances of taking one by mistake, at the first step and at each later one.
    """
    taken: list[int] = []
    while len(taken) < most:
        excess, p_value = _test(scores)
        is_significant = p_value * len(p_value) < (later_alpha if taken else first_alpha)
        if not is_significant.any():
            break
        best = int(best_first(np.where(is_significant, excess, -np.inf))[0])
        taken.append(best)
        scores = scores.given(best)
    return taken


def _test(scores: Scores) -> tuple[Floats, Floats]:
    """Return each candidate's Q less its mean, and the two tests' p-value by Bonferroni."""
    parts = scores.score**2 / (scores.variance + SCORE_RIDGE)
    means = scores.variance / (scores.variance + SCORE_RIDGE)
    # A scale under 1 would undo the ridge.
    degrees_of_freedom = np.maximum(means.sum(0), 1)
    of_sum = special.chdtrc(degrees_of_freedom, parts.sum(0))
    of_largest = len(parts) * special.chdtrc(1, parts.max(0))
    return (parts - means).sum(0), 2 * np.minimum(of_sum, of_largest)


def _in_largest_locations(training: Training) -> Integers:
    """Return the records of those locations' cells that are large enough to show a shape."""
    sample = training.records
    groups, (count, _) = int(sample.group.max()) + 1, counts_and_weights(sample)
    cells, cell = renumber(cell_number(sample.location, sample.group, groups))
    rows, events = add_by(cell, count), add_by(cell, count * sample.outcome)
    scarcer = scarcer_rows(rows, events, training.rows.link)
    useful = np.flatnonzero((rows >= FEWEST_CELL_ROWS) & (scarcer > 0))
    location = cells[useful] // groups
    size = add_by(location, scarcer[useful])[location]
    largest = useful[best_first(size)[:MOST_CELLS]]
    return np.flatnonzero(np.isin(cell, largest))[:MOST_RECORDS]


def _leading_lines(cells: SortedCells, typical: Rows) -> list[Shape]:
    """Return the terms that shapes may be made of: all, or those that a rough test prefers."""
    levels, sizes = np.unique(typical.codes[typical.codes > 0], return_counts=True)
    commonest = levels[np.argsort(-sizes, kind="stable")[:MOST_LEVELS]].tolist()
    terms = [*range(1, 1 + typical.numeric.shape[1]), *commonest]
    lines: list[Shape] = [(Factor(term),) for term in terms]
    if len(lines) <= MOST_LINES:
        return lines
    promise = screen_products(cells, fit_cells(cells, []), lines).max(1)
    return [lines[j] for j in best_first(promise)[:MOST_LINES]]


def _candidates(
    cells: SortedCells, fits: CellFits, typical: Rows, lines: list[Shape], chosen: list[Shape]
) -> list[Shape]:
    """Return curves in the numbers whose squares promise most, and the most promising products."""
    factors = lines + chosen
    if math.comb(len(factors), 2) > MOST_PRODUCTS:
        promise = screen_products(cells, fits, factors)
    else:  # all can be tested
        promise = np.zeros((len(factors), len(factors)))
    terms = [lines[j][0].term for j in best_first(promise.diagonal()[: len(lines)])]
    numbers = [term for term in terms if term <= typical.numeric.shape[1]]
    with_curve = {shape[0].term for shape in chosen if len(shape) == 1}
    candidates: list[Shape] = []
    for term in numbers[:MOST_CURVES]:
        values = typical.numeric[:, term - 1]
        if term in with_curve:
            candidates += curves(term, values, ALL_KNOTS, "hinge", "step")
        else:
            candidates += curves(term, values, FIRST_KNOTS, "hinge")
    new_products = dict.fromkeys(
        product
        for product in products(factors, promise)
        if len({factor.term for factor in product}) > 1
        and len(product) <= MOST_FACTORS
        and product not in chosen
    )
    new_curves = [curve for curve in candidates if curve not in chosen]
    return [*new_curves, *islice(new_products, MOST_PRODUCTS)]
