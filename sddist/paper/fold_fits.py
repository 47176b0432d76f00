"""Where cross-validation's fits start: at the whole cell's fit with the same penalty.

One pass there, summed fold by fold, gives every training set its sums by subtraction.
"""

import numpy as np

from sddist.numerics.newton import Search
from sddist.numerics.problems import Problems, grid, ridge_problems
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Integers, Queries, Sums, ask
from sddist.numerics.steps import MANY_TERMS, Shared

MOST_TERMS = 250  # with more, a matrix for each fit is too much to send between workers
# A point of the path borrows the last one's Hessians if it is this near, in sqrt(terms / rows):
# the folds' fits move further. Past FURTHEST, that would spoil the solver's forecasts.
NEAR, FURTHEST = 0.5, 0.03

Shape = tuple[int, int, int]  # cells, folds, penalties


def has_own_hessians(terms: int, rows: Integers) -> Flags:
    """Whether a Hessian for each of a cell's fits pays. A batch has them if all its cells do."""
    return (terms <= MANY_TERMS) | ((terms <= MOST_TERMS) & (rows >= terms**2))


def start_folds(
    evaluate: Evaluate, path: Problems, point: Floats, shape: Shape, rows: Integers
) -> tuple[Search, Sums]:
    """Return the folds' fits, in the order of `shape`, and the whole cells' sums along the path.

    path, point: each cell's fit at each penalty. rows: (cells,).
    """
    own, fold, which = grid(*shape)
    each, terms = own * shape[2] + which, point.shape[1]
    problems = ridge_problems(path.cell[each], path.penalty[each], terms, -(fold + 1))
    left_out = ask(problems.cell, point.take(each, 0), fold=fold + 1)
    start, moves = left_out.coefficients, np.abs(np.diff(point, axis=0)).max(1)
    asks = np.r_[0.0, moves] > np.minimum(NEAR * np.sqrt(terms / rows), FURTHEST).repeat(shape[2])
    asks[:: shape[2]] = True
    if has_own_hessians(terms, rows).all():
        sums = _with_hessians(evaluate, left_out, asks[each])
        training, whole = zip(*(_rest_and_total(field, shape) for field in sums), strict=True)
        return Search(evaluate, problems, start, Sums._make(training)), Sums._make(whole)

    # A matrix for each fit would cost more than its rows do, so the folds share their cell's. That
    # would hide a rare level which one fold holds most of, so each scales it to its own diagonal.
    *by_fold, middle = evaluate(left_out._replace(matrix=HESSIAN * (which == shape[2] // 2)))
    training, whole = zip(*(_rest_and_total(field, shape) for field in by_fold), strict=True)
    curvature = middle.diagonal(0, 1, 2).reshape(*shape[:2], terms)
    kept = 1 - curvature / (curvature.sum(1, keepdims=True) + 1e-300)
    hessians = evaluate(ask(path.cell[asks], point[asks], HESSIAN)).matrix[np.cumsum(asks) - 1]
    shared = Shared(each, hessians.diagonal(0, 1, 2)[each] * kept[own, fold])
    search = Search(evaluate, problems, start, Sums._make([*training, hessians]), shared=shared)
    return search, Sums._make([*whole, hessians])


def _with_hessians(evaluate: Evaluate, queries: Queries, asks: Flags) -> Sums:
    """A query that does not ask for its own gets the one before."""
    sums = evaluate(queries._replace(matrix=HESSIAN * asks))
    return sums if asks.all() else sums._replace(matrix=sums.matrix[np.cumsum(asks) - 1])


def _rest_and_total(sums: Floats, shape: Shape) -> tuple[Floats, Floats]:
    """Turn each fold's sum into that of the other folds, in place. Return also the cells'."""
    by_fold, tail = sums.reshape(*shape, *sums.shape[1:]), (-1, *sums.shape[1:])
    total = by_fold.sum(1, keepdims=True)
    return np.subtract(total, by_fold, out=by_fold).reshape(tail), total.reshape(tail)
