"""The free fit of each cell, with its penalty chosen by cross-validation, AIC or BIC.

Every fold starts from the whole cell's fit at the same penalty. One pass there, summed fold by
fold, gives all the training sets their gradients and Hessians by subtraction.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import EXACT, Fits, minimise
from sddist.numerics.problems import Problems, ridge_problems
from sddist.numerics.rows import (
    CORRECT,
    HESSIAN,
    LOSS,
    NO_MATRIX,
    Evaluate,
    Flags,
    Floats,
    Integers,
    Sums,
    ask,
    take,
)

PENALTIES = 10.0 ** np.arange(-3, 4)
TIE = 1e-11  # scores this close, relatively, differ by rounding alone
START_TOLERANCE = 3e-2  # the folds move further than this from their start anyway
FOLD_TOLERANCE = 1e-5  # these fits are only scored, and their scores have settled by then


class Cells(NamedTuple):
    cell: Integers
    rows: Integers


class FreeFits(NamedTuple):
    coefficients: Floats
    penalty: Floats
    cv_accuracy: Floats
    accuracy: Floats
    converged: Flags


def fit_free(
    evaluate: Evaluate,
    cells: Cells,
    start: Floats,
    at_start: Sums,
    penalties: Floats,
    folds: int,
    select: str,
) -> FreeFits:
    count, terms = start.shape
    each, which = grid(count, len(penalties))
    path = ridge_problems(cells.cell[each], penalties[which], terms)
    by_criterion = select in ("aic", "bic")
    tolerance = EXACT if by_criterion else START_TOLERANCE
    coefficients, _ = minimise(
        evaluate, path, start[each], take(at_start, each), tolerance=tolerance
    )

    if by_criterion:
        cost = np.log(cells.rows[each]) if select == "bic" else 2.0
        criterion = _information_criterion(evaluate, path, coefficients, cost).reshape(count, -1)
        chosen = np.arange(count) * len(penalties) + first_least(criterion)
        path, coefficients = (
            ridge_problems(cells.cell, path.penalty[chosen], terms),
            coefficients[chosen],
        )
    correct, loss, settled, whole = _cross_validate(evaluate, path, coefficients, count, folds)
    if select == "accuracy":
        loss = np.where(correct >= correct.max(1, keepdims=True) * (1 - TIE), loss, np.inf)
    chosen = np.arange(count) * loss.shape[1] + first_least(loss)

    final = ridge_problems(cells.cell, path.penalty[chosen], terms)
    fits: Fits = minimise(evaluate, final, coefficients[chosen], take(whole, chosen))
    return FreeFits(
        fits.coefficients,
        final.penalty,
        correct.ravel()[chosen] / at_start.mass,
        evaluate(ask(cells.cell, fits.coefficients)).correct / at_start.mass,
        fits.converged & settled,
    )


@lru_cache(16)
def grid(*shape: int) -> tuple[Integers, ...]:
    """Return every combination of indices, a list for each axis. The last changes fastest."""
    return tuple(np.indices(shape, np.int64).reshape(len(shape), -1))


def first_least(scores: Floats) -> Integers:
    """Return the column of each row's smallest score, the first on a tie."""
    least = scores.min(1, keepdims=True)
    first: Integers = (scores <= least + TIE * np.abs(least)).argmax(1)
    return first


def _cross_validate(
    evaluate: Evaluate, path: Problems, coefficients: Floats, cells: int, folds: int
) -> tuple[Floats, Floats, Flags, Sums]:
    """Return held-out accuracy and loss, cells by penalties, and the whole cells' sums."""
    shape = cells, folds, len(coefficients) // cells
    own, fold, which = grid(*shape)
    each, fold = own * shape[2] + which, fold + 1
    cell, start = path.cell[each], coefficients.take(each, 0)
    training = evaluate(ask(cell, start, HESSIAN, fold))
    whole = []
    for field in training:
        by_fold = field.reshape(*shape, -1)
        total = by_fold.sum(1, keepdims=True)
        np.subtract(total, by_fold, out=by_fold)
        whole.append(total.reshape(-1, *field.shape[1:]))

    problems = ridge_problems(cell, path.penalty[each], coefficients.shape[1], -fold)
    fits = minimise(evaluate, problems, start, training, tolerance=FOLD_TOLERANCE)
    held_out = evaluate(ask(cell, fits.coefficients, NO_MATRIX, fold))
    scores = held_out.totals.reshape(*shape, -1).sum(1)
    settled = fits.converged.reshape(cells, -1).min(1)
    return scores[..., CORRECT], scores[..., LOSS], settled, Sums(*whole)


def _information_criterion(
    evaluate: Evaluate, path: Problems, coefficients: Floats, cost: Floats | float
) -> Floats:
    sums = evaluate(ask(path.cell, coefficients, HESSIAN))
    penalised = sums.matrix + path.penalty[:, None, None] * path.metric
    freedom = np.trace(np.linalg.solve(penalised, sums.matrix), axis1=1, axis2=2)
    criterion: Floats = 2 * sums.loss + cost * freedom
    return criterion
