"""Choosing the shapes in which the locations' risks differ from one another.

One lender has a cut-off where another has none. No pooled risk score can follow both, and where the
groups' case mixes differ, the misfit reads as a gap. Each shape that is chosen here becomes a term
whose coefficient every location fits for itself.

The search is forward selection among hinges, steps and products, as in Friedman's (1991) adaptive
splines. In each round the cells fit their lines and the shapes so far, and the candidates are
tested by their scores. What is taken in one round can be a factor of a product in the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sddist.adjustment.cell_fits import (
    CellFits,
    SortedCells,
    efficient_scores,
    fit_cells,
    screen_products,
    sort_cells,
)
from sddist.adjustment.selection import select
from sddist.adjustment.shapes import Factor, Shape
from sddist.adjustment.terms import Adjustment
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.records import Records
from sddist.design.sample import QUANTILE_ROWS, counts_and_weights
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


class OwnShapes(NamedTuple):
    shapes: tuple[Shape, ...] = ()
    converged: bool = True


def choose_own_shapes(adjustment: Adjustment, sample: Records) -> OwnShapes:
    """adjustment: with any risk score, whose coefficient is each location's own already."""
    records = pick(sample, _in_largest_locations(sample))
    if not len(records.outcome):
        return OwnShapes()
    typical = adjustment.linear_rows(pick(records, slice(QUANTILE_ROWS)))
    cells = sort_cells(adjustment, records)
    lines, converged = _leading_lines(cells, typical), cells.converged
    chosen: list[Shape] = []
    for _ in range(ROUNDS):
        fits = fit_cells(cells, lines + chosen)
        converged &= fits.converged
        candidates = _candidates(cells, fits, typical, lines, chosen)
        if not candidates:
            break
        # The candidates are the pick of all products, so the first must stand out among those.
        shortlisted = min(len(candidates) / (len(adjustment.encoding.terms) ** 2 / 2), 1)
        alpha = LATER_ALPHA if chosen else FIRST_ALPHA * shortlisted
        taken = select(
            efficient_scores(cells, fits, candidates), alpha, LATER_ALPHA, SHAPES_A_ROUND
        )
        if not taken:
            break
        chosen += [candidates[index] for index in taken]
    return OwnShapes(tuple(chosen), converged)


def _in_largest_locations(sample: Records) -> Integers:
    """Return the records of those locations' cells that are large enough to show a shape."""
    groups, (count, _) = int(sample.group.max()) + 1, counts_and_weights(sample)
    cells, cell = renumber(cell_number(sample.location, sample.group, groups))
    rows, events = add_by(cell, count), add_by(cell, count * sample.outcome)
    rarer = np.minimum(events, rows - events)
    useful = np.flatnonzero((rows >= FEWEST_CELL_ROWS) & (rarer > 0))
    location = cells[useful] // groups
    size = add_by(location, rarer[useful])[location]
    largest = useful[np.argsort(-size, kind="stable")[:MOST_CELLS]]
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
    return [lines[j] for j in np.argsort(-promise, kind="stable")[:MOST_LINES]]


def _candidates(
    cells: SortedCells, fits: CellFits, typical: Rows, lines: list[Shape], chosen: list[Shape]
) -> list[Shape]:
    """Return curves in the numbers whose squares promise most, and the most promising products."""
    promise = screen_products(cells, fits, lines + chosen)
    by_square = np.argsort(-promise.diagonal()[: len(lines)], kind="stable")
    terms = [lines[j][0].term for j in by_square]
    numbers = [term for term in terms if term <= typical.numeric.shape[1]]
    with_curve = {shape[0].term for shape in chosen if len(shape) == 1}
    curves = [
        curve
        for term in numbers[:MOST_CURVES]
        for curve in _curves(term, typical.numeric[:, term - 1], in_detail=term in with_curve)
        if curve not in chosen
    ]
    products = dict.fromkeys(p for p in _products(lines + chosen, promise) if p not in chosen)
    return [*curves, *list(products)[:MOST_PRODUCTS]]


def _curves(term: int, values: Floats, in_detail: bool) -> Iterator[Shape]:
    """A quantile at either end, as in a feature that is mostly zero, moves to the next value."""
    inner = np.unique(values)[1:-1]
    if not len(inner):
        return
    quantiles = np.quantile(values, ALL_KNOTS if in_detail else FIRST_KNOTS, method="lower")
    for knot in np.unique(quantiles.clip(inner[0], inner[-1])).tolist():
        yield (Factor(term, "hinge", knot),)
        if in_detail:
            yield (Factor(term, "step", knot),)


def _products(shapes: list[Shape], promise: Floats) -> Iterator[Shape]:
    """Yield the products of two shapes in different terms, the most promising first."""
    for pair in np.argsort(-promise, axis=None, kind="stable").tolist():
        left, right = divmod(pair, len(shapes))
        product = tuple(sorted(shapes[left] + shapes[right]))
        if len({factor.term for factor in product}) > 1 and len(product) <= MOST_FACTORS:
            yield product
