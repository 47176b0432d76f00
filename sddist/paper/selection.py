"""The free fit of each cell (Eq. 8), with its penalty C chosen by cross-validation (section 4).

    W = argmin  loss(w) + C / 2 (w_1^2 + ... + w_l^2)

Every fold starts from the whole cell's fit at the same penalty. One pass there, summed fold by
fold, gives all the training sets their gradients and Hessians by subtraction.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import EXACT, minimise
from sddist.numerics.problems import Problems, ridge_problems
from sddist.numerics.rows import (
    HESSIAN,
    NO_MATRIX,
    Evaluate,
    Flags,
    Floats,
    Integers,
    Queries,
    Sums,
    ask,
    take,
)
from sddist.numerics.steps import MANY_TERMS

PENALTIES = 10.0 ** np.arange(-3, 4)
TIE = 1e-11  # values this close, relatively, differ by rounding alone
START_TOLERANCE = 3e-2  # the folds move further than this from their start anyway
# A point of the path this near the last borrows its Hessians: with few terms, and with many.
NEAR = 2e-3, 2e-2
FOLD_TOLERANCE = 1e-5  # these fits only predict held-out rows, whose sides have settled by then


class Cells(NamedTuple):
    cell: Integers  # as in Queries
    rows: Integers


class FreeFits(NamedTuple):
    coefficients: Floats  # (cells, terms)
    penalty: Floats
    cv_accuracy: Floats  # the paper's Acc
    accuracy: Floats  # on the rows that it was fitted to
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
    """Choose each cell's penalty by `select`, and fit all of its rows with it.

    start: (cells, terms). at_start: the sums there, with Hessians.
    """
    present = _PresentTerms(evaluate, at_start)
    evaluate, start, at_start = present, start[:, present.kept], present.narrow(at_start)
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
        path = ridge_problems(cells.cell, path.penalty[chosen], terms)
        coefficients = coefficients[chosen]
    correct, loss, settled, whole = _cross_validate(evaluate, path, coefficients, count, folds)
    if select == "accuracy":  # the loss only breaks ties
        loss = np.where(correct >= correct.max(1, keepdims=True) * (1 - TIE), loss, np.inf)
    chosen = np.arange(count) * loss.shape[1] + first_least(loss)

    final = ridge_problems(cells.cell, path.penalty[chosen], terms)
    fits = minimise(evaluate, final, coefficients[chosen], take(whole, chosen))
    return FreeFits(
        present.widen(fits.coefficients),
        final.penalty,
        correct.ravel()[chosen] / at_start.mass,
        evaluate(ask(cells.cell, fits.coefficients)).correct / at_start.mass,
        fits.converged & settled,
    )


class _PresentTerms:
    """Hides the levels that no row has. The penalty holds them at zero without any fitting."""

    def __init__(self, evaluate: Evaluate, sums: Sums) -> None:
        self.evaluate, self.terms = evaluate, sums.gradient.shape[1]
        present = sums.matrix.diagonal(0, 1, 2).any(0) | (np.arange(self.terms) == 0)
        self.kept, self.whole = np.flatnonzero(present), present.all()

    def __call__(self, queries: Queries) -> Sums:
        wide = queries._replace(coefficients=self.widen(queries.coefficients))
        return self.narrow(self.evaluate(wide))

    def widen(self, coefficients: Floats) -> Floats:
        if self.whole:
            return coefficients
        wide = np.zeros((len(coefficients), self.terms))
        wide[:, self.kept] = coefficients
        return wide

    def narrow(self, sums: Sums) -> Sums:
        if self.whole:
            return sums
        matrix = sums.matrix[:, self.kept[:, None], self.kept]
        return sums._replace(gradient=sums.gradient[:, self.kept], matrix=matrix)


def grid(*shape: int) -> Integers:
    """Return every combination of indices, a row for each axis. The last changes fastest."""
    return np.indices(shape, np.int64).reshape(len(shape), -1)


def first_least(values: Floats) -> Integers:
    """Return the column of each row's smallest value, the first on a tie."""
    least = values.min(1, keepdims=True)
    first: Integers = (values <= least + TIE * np.abs(least)).argmax(1)
    return first


def _cross_validate(
    evaluate: Evaluate, path: Problems, coefficients: Floats, cells: int, folds: int
) -> tuple[Floats, Floats, Flags, Sums]:
    """Fit all but one fold, and predict that one, for each fold and each fit of the path.

    Return the held-out weight predicted correctly and loss, each (cells, penalties); whether a
    cell's fits all converged; and the whole cells' sums along the path.
    """
    shape = cells, folds, len(coefficients) // cells
    own, fold, which = grid(*shape)
    each, terms = own * shape[2] + which, coefficients.shape[1]
    whole, training, shared = _training_sums(evaluate, path.cell, coefficients, folds, each, fold)
    problems = ridge_problems(path.cell[each], path.penalty[each], terms, -(fold + 1))
    start = coefficients.take(each, 0)
    fits = minimise(evaluate, problems, start, training, tolerance=FOLD_TOLERANCE, shared=shared)
    held_out = evaluate(ask(problems.cell, fits.coefficients, NO_MATRIX, fold + 1))
    correct, loss = (field.reshape(shape).sum(1) for field in (held_out.correct, held_out.loss))
    return correct, loss, fits.converged.reshape(cells, -1).min(1), whole


def _training_sums(
    evaluate: Evaluate, cell: Integers, point: Floats, folds: int, each: Integers, fold: Integers
) -> tuple[Sums, Sums, Integers | None]:
    """Return the sums at each point of the path, and at point `each` without fold `fold`.

    With many terms, the whole cell's Hessian, scaled, is near enough, and is factorised once for
    all folds. The third value then says which is whose.
    """
    is_wide = point.shape[1] > MANY_TERMS
    is_near = np.abs(np.diff(point, axis=0)).max(1) < NEAR[is_wide]
    asks = np.r_[True, ~is_near | (np.diff(cell) != 0)]
    source, (own, part) = np.cumsum(asks) - 1, grid(len(cell), folds)
    kind = HESSIAN * asks[own] * (not is_wide)
    by_fold = evaluate(Queries(cell[own], part + 1, kind, point.take(own, 0)))
    *parts, hessians = (field.reshape(-1, folds, *field.shape[1:]) for field in by_fold)
    totals = [field.sum(1) for field in parts]
    rests = [total[each] - field[each, fold] for total, field in zip(totals, parts, strict=True)]
    if is_wide:
        total = evaluate(ask(cell[asks], point[asks], HESSIAN)).matrix[source]
        return Sums._make([*totals, total]), Sums._make([*rests, total * (1 - 1 / folds)]), each
    total = hessians.sum(1)
    rest = (total[:, None] - hessians)[source[each], fold]
    return Sums._make([*totals, total[source]]), Sums._make([*rests, rest]), None


def _information_criterion(
    evaluate: Evaluate, path: Problems, coefficients: Floats, cost: Floats | float
) -> Floats:
    """Return 2 loss + cost trace((H + C I)^-1 H). The trace is the effective degrees of freedom."""
    sums = evaluate(ask(path.cell, coefficients, HESSIAN))
    penalised = sums.matrix + path.penalty[:, None, None] * path.matrix
    freedom = np.trace(np.linalg.solve(penalised, sums.matrix), axis1=1, axis2=2)
    criterion: Floats = 2 * sums.loss + cost * freedom
    return criterion
