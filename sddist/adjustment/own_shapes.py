"""Choosing the shapes in which the locations' risks differ from one another.

One lender has a cut-off where another has none. No pooled risk score can follow both, and where the
groups' case mixes differ, the misfit reads as a gap. Each shape that is chosen here becomes a term
whose coefficient every location fits for itself.

The search is forward selection among hinges, steps and products, as in Friedman's (1991) adaptive
splines. In each round, every cell fits its own lines and the shapes so far. Then each location has
a score U for each candidate, with variance V, and the scores of all locations are tested together
(see `selection`). Cells have lines of their own so that a real gap calls for no shape.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.adjustment.selection import Scores, select
from sddist.adjustment.shapes import Factor, Shape, shape_columns
from sddist.adjustment.terms import Adjustment
from sddist.design.algebra import times
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.hashing import hash_columns
from sddist.design.records import Records
from sddist.design.sample import QUANTILE_ROWS, counts_and_weights
from sddist.numerics.arrays import pick
from sddist.numerics.newton import Fits, minimise
from sddist.numerics.problems import Problems
from sddist.numerics.rows import HESSIAN, Floats, Integers, Rows, ask
from sddist.numerics.sums import LocalRows

MOST_SHAPES, MOST_ROUNDS = 24, 3
# The search looks at so much of the sample: the largest locations, which a shape misleads most.
FEWEST_CELL_ROWS, MOST_CELLS, MOST_RECORDS = 25, 600, 400_000
MOST_LEVELS = 48  # the commonest, that a shape may involve
MOST_LINES, MOST_CURVES, MOST_PRODUCTS, MOST_FACTORS = 20, 8, 16, 3
# Quantiles. A curve shows at the first knots, and only then are the others tried, with steps.
FIRST_KNOTS = (0.1, 0.35, 0.65, 0.9)
ALL_KNOTS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)
# The chance of taking a shape where there is none. Once one is sure, others are likely, and a
# needless one costs less than one that is missed.
FIRST_RISK, LATER_RISK = 0.005, 0.5
INTERCEPT_RIDGE, SLOPE_RIDGE = 0.1, 4.0  # toward the pooled model
TOLERANCE = 0.02  # in log-odds. The scores allow for the step that is left
CHUNK = 8192  # rows whose candidates are held at once


class OwnShapes(NamedTuple):
    shapes: tuple[Shape, ...] = ()
    converged: bool = True


class _Searched(NamedTuple):
    """The part of the sample that is searched, sorted by cell."""

    rows: Rows  # in the user's terms; each cell's weights sum to its effective rows
    count: Floats
    unit: Integers | None  # numbered anew in each cell
    cell: Integers
    bounds: Integers  # where each cell's records start, then the end
    first_cells: Integers  # of each location
    pooled: Floats  # (records, 1 or 2): the pooled log-odds, and any risk score
    first_rows: Rows  # in the sample's own order, for quantiles


class _CellFits(NamedTuple):
    columns: Floats  # (records, k): the terms that were fitted, but for the intercept
    coefficients: Floats  # (cells, 1 + k)
    residual: Floats  # w (y - p)
    curvature: Floats  # w p (1 - p)
    converged: bool


def choose_own_shapes(adjustment: Adjustment, sample: Records) -> OwnShapes:
    members = _largest_locations(sample)
    if not len(members):
        return OwnShapes()
    searched, converged = _arrange(adjustment, pick(sample, members))
    lines = _leading_lines(searched)
    chosen: list[Shape] = []
    for _ in range(MOST_ROUNDS):
        fits = _fit_cells(searched, lines + chosen)
        converged &= fits.converged
        candidates = _candidates(searched, fits, lines, chosen)
        if not candidates:
            break
        scores = _scores(searched, fits, candidates)
        first_risk = LATER_RISK if chosen else FIRST_RISK
        taken = select(scores, first_risk, LATER_RISK, most=MOST_SHAPES // MOST_ROUNDS)
        if not taken:
            break
        chosen += [candidates[index] for index in taken]
    return OwnShapes(tuple(chosen), converged)


def _largest_locations(sample: Records) -> Integers:
    """Return the records of their cells that are large enough to show a shape."""
    groups, (count, _) = int(sample.group.max()) + 1, counts_and_weights(sample)
    cells, cell = renumber(cell_number(sample.location, sample.group, groups))
    rows, events = add_by(cell, count), add_by(cell, count * sample.outcome)
    is_useful = (rows >= FEWEST_CELL_ROWS) & (events > 0) & (events < rows)
    location = cells // groups
    size = add_by(location, np.minimum(events, rows - events) * is_useful)[location]
    largest = np.argsort(-size * is_useful, kind="stable")[:MOST_CELLS]
    is_taken = np.isin(cell, largest[is_useful[largest]])
    return np.flatnonzero(is_taken)[:MOST_RECORDS]


def _arrange(adjustment: Adjustment, records: Records) -> tuple[_Searched, bool]:
    """Also say whether the pooled fit converged."""
    first_rows = adjustment.linear_rows(pick(records, slice(QUANTILE_ROWS)))
    groups = int(records.group.max()) + 1
    cells, cell = renumber(cell_number(records.location, records.group, groups))
    order = np.argsort(cell.astype(np.int16), kind="stable")
    records, cell = pick(records, order), cell[order]
    count, weight = counts_and_weights(records)
    weight = weight * (add_by(cell, weight) / add_by(cell, weight**2 / count))[cell]
    rows = adjustment.linear_rows(records)._replace(sample_weight=weight)

    adjusted = adjustment.with_shared_terms(records, rows)
    fit = _ridge_fits(adjusted, np.array([0, len(cell)]), np.zeros(adjustment.terms))
    score = adjusted.numeric[:, rows.numeric.shape[1] :]
    pooled = np.column_stack([times(adjusted, fit.coefficients[0]), score])
    unit = None
    if records.unit is not None:
        unit = np.unique(hash_columns([records.unit, cell], len(cell), 0), return_inverse=True)[1]
    bounds = np.r_[0, np.bincount(cell).cumsum()]
    first_cells = np.unique(cells // groups, return_index=True)[1]
    searched = _Searched(rows, count, unit, cell, bounds, first_cells, pooled, first_rows)
    return searched, bool(fit.converged.all())


def _leading_lines(searched: _Searched) -> list[Shape]:
    """Return the terms that shapes may be made of: all, or those that a rough test prefers."""
    rows = searched.first_rows
    sizes = np.bincount(rows.codes.ravel(), minlength=1)[1:]
    commonest = 1 + np.argsort(-sizes, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(sizes))]
    terms = [*range(1, 1 + rows.numeric.shape[1]), *commonest.tolist()]
    lines: list[Shape] = [(Factor(term),) for term in terms]
    if len(lines) <= MOST_LINES:
        return lines
    promise = _screen_products(searched, _fit_cells(searched, []), lines).max(1)
    return [lines[j] for j in np.argsort(-promise, kind="stable")[:MOST_LINES]]


def _candidates(
    searched: _Searched, fits: _CellFits, lines: list[Shape], chosen: list[Shape]
) -> list[Shape]:
    """Return the promising products of the terms so far, and curves in the numbers."""
    parents = lines + chosen
    promise = _screen_products(searched, fits, parents)
    products: dict[Shape, None] = {}
    for pair in np.argsort(-promise, axis=None, kind="stable").tolist():
        left, right = divmod(pair, len(parents))
        product = tuple(sorted(parents[left] + parents[right]))
        is_curve = len({factor.term for factor in product}) == 1
        if not is_curve and len(product) <= MOST_FACTORS and product not in chosen:
            products[product] = None
        if len(products) == MOST_PRODUCTS:
            break

    numbers = searched.rows.numeric.shape[1]
    by_square = [lines[j][0].term for j in np.argsort(-promise.diagonal()[: len(lines)])]
    has_curve = {shape[0].term for shape in chosen if len(shape) == 1}
    curves: list[Shape] = []
    for term in [term for term in by_square if term <= numbers][:MOST_CURVES]:
        curves += _curves(term, searched.first_rows.numeric[:, term - 1], term in has_curve)
    return [*(curve for curve in curves if curve not in chosen), *products]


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


def _screen_products(searched: _Searched, fits: _CellFits, parents: Sequence[Shape]) -> Floats:
    """Sum over the locations a rough U^2 / V - 1, for each product of two parents.

    It only makes a shortlist, so centring the parents stands in for projecting out every term.
    """
    promise = np.zeros((len(parents), len(parents)))
    columns = shape_columns(parents, searched.rows)
    for start, end in pairwise([*searched.bounds[searched.first_cells], len(columns)]):
        residual, curvature = fits.residual[start:end], fits.curvature[start:end]
        centred = columns[start:end] - curvature @ columns[start:end] / (curvature.sum() + 1e-9)
        squared = centred**2
        score, variance = (centred.T * residual) @ centred, (squared.T * curvature) @ squared
        promise += (score**2 - variance) / (variance + 1)
    return promise.round(4)  # the last digits of a sum vary with the cluster, and must break no tie


def _fit_cells(searched: _Searched, shapes: Sequence[Shape]) -> _CellFits:
    columns = np.column_stack([searched.pooled, shape_columns(shapes, searched.rows)])
    pooled_model = np.eye(1 + columns.shape[1])[1]
    fits = _ridge_fits(_dense(searched.rows, columns), searched.bounds, pooled_model)
    log_odds = [
        coefficients[0] + part @ coefficients[1:]
        for coefficients, part in zip(
            fits.coefficients, np.split(columns, searched.bounds[1:-1]), strict=True
        )
    ]
    chance, weight = special.expit(np.concatenate(log_odds)), searched.rows.sample_weight
    residual, curvature = weight * (searched.rows.outcome - chance), weight * chance * (1 - chance)
    return _CellFits(columns, fits.coefficients, residual, curvature, bool(fits.converged.all()))


def _ridge_fits(rows: Rows, bounds: Integers, centre: Floats) -> Fits:
    """Fit the rows between each two bounds, with a ridge toward `centre`: (terms,)."""
    each = np.arange(len(bounds) - 1)
    ridge = np.r_[INTERCEPT_RIDGE, np.full(len(centre) - 1, SLOPE_RIDGE)]
    centres = np.tile(centre, (len(each), 1))
    problems = Problems(each, np.zeros_like(each), np.ones(len(each)), ridge, centres)
    return minimise(_between(rows, bounds), problems, centres, tolerance=TOLERANCE)


def _scores(searched: _Searched, fits: _CellFits, candidates: Sequence[Shape]) -> Scores:
    """Return each location's efficient scores: with z the candidates and x the fitted terms,

    U = sum over its cells of g_z - H_zx H_xx^-1 g_x,    V = the same of H_zz - H_zx H_xx^-1 H_xz
    """
    cells, fitted = fits.coefficients.shape
    coefficients = np.pad(fits.coefficients, ((0, 0), (0, len(candidates))))
    gradient, hessian = np.zeros_like(coefficients), np.zeros((cells, *coefficients.shape[1:] * 2))
    for start in range(0, len(searched.cell), CHUNK):
        chunk = slice(start, start + CHUNK)
        rows, cell = pick(searched.rows, chunk), searched.cell[chunk]
        columns = np.column_stack([fits.columns[chunk], shape_columns(candidates, rows)])
        present, bounds = np.unique(cell, return_index=True)
        evaluate = _between(_dense(rows, columns), np.r_[bounds, len(cell)])
        sums = evaluate(ask(np.arange(len(present)), coefficients[present], HESSIAN))
        gradient[present] += sums.gradient
        hessian[present] += sums.matrix

    x, z = slice(fitted), slice(fitted, None)
    jitter = 1e-6 * hessian[:, :1, :1] * np.eye(fitted) + 1e-9 * np.eye(fitted)
    regression = np.linalg.solve(hessian[:, x, x] + jitter, hessian[:, x, z])
    score = gradient[:, z] - (gradient[:, None, x] @ regression)[:, 0]
    variance = hessian[:, z, z] - hessian[:, z, x] @ regression
    score, variance = (np.add.reduceat(part, searched.first_cells) for part in (score, variance))
    return Scores(score / np.sqrt(_design_effect(searched, fits)), variance)


def _design_effect(searched: _Searched, fits: _CellFits) -> float:
    """Return the most by which weights and units raise the variance of a fitted term's score."""
    information = add_by(searched.cell, fits.curvature) + 1e-9
    largest = 1.0
    for column in fits.columns.T:
        centred = (
            column - (add_by(searched.cell, fits.curvature * column) / information)[searched.cell]
        )
        scores = fits.residual * centred
        if searched.unit is None:
            observed = (scores**2 / searched.count).sum()
        else:
            observed = (add_by(searched.unit, scores) ** 2).sum()
        largest = max(largest, observed / (fits.curvature @ centred**2 + 1))
    return largest


def _dense(rows: Rows, columns: Floats) -> Rows:
    """Give the rows these columns as their only terms, after the intercept."""
    no_codes = rows.codes[:, :0]
    return rows._replace(
        numeric=columns, codes=no_codes, dense_columns=0, dense_terms=1 + columns.shape[1]
    )


def _between(rows: Rows, bounds: Integers) -> LocalRows:
    return LocalRows.of(rows, np.column_stack([bounds[:-1], bounds[1:]])[:, None])
