"""Where cross-validation's fits start: at the whole cell's fit with the same penalty.

One pass there, summed fold by fold, gives every training set its sums by subtraction.
"""

import numpy as np

from sddist.numerics.newton import Search
from sddist.numerics.problems import Problems, grid, ridge_problems
from sddist.numerics.rows import HESSIAN, NO_MATRIX, Evaluate, Floats, Queries, Sums, ask
from sddist.numerics.steps import MANY_TERMS, Shared

NEAR = 0.05  # with many terms, a point of the path this near the last borrows its Hessian

Shape = tuple[int, int, int]  # cells, folds, penalties


def start_folds(
    evaluate: Evaluate, path: Problems, point: Floats, shape: Shape
) -> tuple[Search, Sums]:
    """Return the folds' fits, in the order of `shape`, and the whole cells' sums along the path.

    path, point: each cell's fit at each penalty.
    """
    own, fold, which = grid(*shape)
    each, terms = own * shape[2] + which, point.shape[1]
    problems = ridge_problems(path.cell[each], path.penalty[each], terms, -(fold + 1))
    start = point.take(each, 0)
    if terms <= MANY_TERMS:
        sums = evaluate(ask(problems.cell, start, HESSIAN, fold + 1))
        training, whole = zip(*(_rest_and_total(field, shape) for field in sums), strict=True)
        return Search(evaluate, problems, start, Sums._make(training)), Sums._make(whole)

    # A matrix for each fit would cost too much, so the folds share their cell's. What it would hide
    # is a rare level that one fold holds most of, so each fit scales it to its own diagonal.
    kind = np.where(which == shape[2] // 2, HESSIAN, NO_MATRIX)
    *by_fold, hessians = evaluate(Queries(problems.cell, fold + 1, kind, start))
    training, whole = zip(*(_rest_and_total(field, shape) for field in by_fold), strict=True)
    curvature = hessians.diagonal(0, 1, 2).reshape(*shape[:2], terms)
    kept = 1 - curvature / (curvature.sum(1, keepdims=True) + 1e-300)
    asks = np.r_[True, (np.abs(np.diff(point, axis=0)).max(1) > NEAR) | (np.diff(path.cell) != 0)]
    hessians = evaluate(ask(path.cell[asks], point[asks], HESSIAN)).matrix[np.cumsum(asks) - 1]
    shared = Shared(each, hessians.diagonal(0, 1, 2)[each] * kept[own, fold])
    search = Search(evaluate, problems, start, Sums._make([*training, hessians]), shared=shared)
    return search, Sums._make([*whole, hessians])


def _rest_and_total(sums: Floats, shape: Shape) -> tuple[Floats, Floats]:
    """Turn each fold's sum into that of the other folds, in place. Return also the cells'."""
    by_fold, tail = sums.reshape(*shape, *sums.shape[1:]), (-1, *sums.shape[1:])
    total = by_fold.sum(1, keepdims=True)
    return np.subtract(total, by_fold, out=by_fold).reshape(tail), total.reshape(tail)
