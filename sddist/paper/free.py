"""The free fit of each cell (Eq. 8), with its penalty C chosen by cross-validation (section 4).

    W = argmin  loss(w) + C / 2 (w_1^2 + ... + w_l^2)

Each cell is first fitted roughly at every penalty, and the folds' fits start from there. One pass
at those starts, summed fold by fold, gives every training set its sums by subtraction.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.arrays import each_array, pick
from sddist.numerics.newton import EXACT, MANY_TERMS, SharedHessians, minimise
from sddist.numerics.problems import Problems, grid, ridge_problems
from sddist.numerics.rows import (
    HESSIAN,
    ChosenRows,
    Classified,
    Flags,
    Floats,
    Integers,
    Queries,
    Sums,
    ask,
)

PENALTIES = 10.0 ** np.arange(-3, 4)
START_TOLERANCE = 3e-2  # the folds move further than this from their start anyway
FOLD_TOLERANCE = 1e-7  # a fold's fit only has to put each held-out row on its side of zero
MOST_TERMS = 250  # with more, a matrix for each fit is too much to send between workers
TIE = 1e-11  # values this close, relatively, differ by rounding alone
LEAST_CURVATURE = 1e-300  # of a level that a cell lacks


class FreeFits(NamedTuple):
    coefficients: Floats  # (cells, terms)
    penalty: Floats
    cv_accuracy: Floats  # the paper's Acc
    accuracy: Floats  # on the rows that it was fitted to
    converged: Flags


def fit_free(
    rows: ChosenRows,
    cells: Integers,
    sizes: Integers,
    start: Floats,
    at_start: Sums,
    penalties: Floats,
    folds: int,
    select: str,
) -> FreeFits:
    """Choose each cell's penalty by `select`, and fit all of its rows with it.

    sizes: (cells,), in rows. start: (cells, terms). at_start: the sums there, with Hessians.
    """
    present = _PresentTerms(rows, at_start)
    start, sums = start[:, present.kept], present.narrow(at_start)
    count, terms = start.shape
    owner, place = grid(count, len(penalties))
    path = ridge_problems(cells[owner], penalties[place], terms)
    by_criterion = select in ("aic", "bic")
    tolerance = EXACT if by_criterion else START_TOLERANCE
    along_path = minimise(present, path, start[owner], pick(sums, owner), tolerance=tolerance)
    points = along_path.coefficients

    is_settled = np.ones(count, bool)
    if by_criterion:  # it leaves one penalty, whose held-out accuracy is still needed
        cost = np.log(sizes[owner]) if select == "bic" else 2.0
        criterion = _information_criterion(present, path, points, cost).reshape(count, -1)
        best = np.arange(count) * len(penalties) + first_least(criterion)
        path, points = ridge_problems(cells, path.penalty[best], terms), points[best]
        is_settled = np.all(along_path.converged.reshape(count, -1), axis=1)
    tested = _cross_validate(present, path, points, sizes, folds)
    loss = tested.loss
    if select == "accuracy":  # the loss then only settles ties
        is_best = tested.correct >= tested.correct.max(1, keepdims=True) * (1 - TIE)
        loss = np.where(is_best, loss, np.inf)
    winner = np.arange(count) * loss.shape[1] + first_least(loss)

    final = ridge_problems(cells, path.penalty[winner], terms)
    fits = minimise(present, final, points[winner], pick(tested.whole, winner))
    return FreeFits(
        present.widen(fits.coefficients),
        final.penalty,
        tested.correct.take(winner) / sums.mass,
        present.classify(ask(cells, fits.coefficients)).correct / sums.mass,
        is_settled & tested.converged & fits.converged,
    )


def has_own_hessians(terms: int, sizes: Integers) -> Flags:
    """Whether a Hessian for each of a cell's fits pays. A batch has them if all its cells do."""
    return (terms <= MANY_TERMS) | ((terms <= MOST_TERMS) & (sizes >= terms**2))


def first_least(values: Floats) -> Integers:
    """Return the column of each row's smallest value, the first on a tie."""
    least = values.min(1, keepdims=True)
    return (values <= least + TIE * np.abs(least)).argmax(1)


class _Tested(NamedTuple):
    correct: Floats  # (cells, penalties): the held-out weight that is predicted correctly
    loss: Floats  # likewise
    converged: Flags  # (cells,)
    whole: Sums  # of each whole cell at each of its starts, with Hessians


def _cross_validate(
    rows: ChosenRows, path: Problems, points: Floats, sizes: Integers, folds: int
) -> _Tested:
    """path, points: each cell's problem and fit at each penalty. sizes: (cells,), in rows."""
    penalties, terms = len(points) // len(sizes), points.shape[1]
    shape = len(sizes), folds, penalties
    cell, fold, penalty = grid(*shape)
    on_path = cell * penalties + penalty
    problems = ridge_problems(path.cell[on_path], path.penalty[on_path], terms, -(fold + 1))
    start = points.take(on_path, 0)
    each_fold, shared = ask(problems.cell, start, HESSIAN, fold + 1), None
    if has_own_hessians(terms, sizes).all():
        training, whole = _training_and_whole(rows(each_fold), shape)
    else:
        # A matrix for each fit would cost more than its rows do, so the folds share their cell's.
        # That would hide a rare level which one fold holds most of, so each scales it to its own
        # diagonal.
        by_fold = rows(each_fold._replace(matrix=HESSIAN * (penalty == penalties // 2)))
        curvature = by_fold.matrix.diagonal(0, 1, 2).reshape(len(sizes), folds, terms)
        trained_share = 1 - curvature / (curvature.sum(1, keepdims=True) + LEAST_CURVATURE)
        hessians = rows(ask(path.cell, points, HESSIAN)).matrix
        diagonals = hessians.diagonal(0, 1, 2)[on_path] * trained_share[cell, fold]
        shared = SharedHessians(on_path, diagonals)
        training, whole = _training_and_whole(by_fold._replace(matrix=np.zeros(len(start))), shape)
        training, whole = training._replace(matrix=hessians), whole._replace(matrix=hessians)

    fits = minimise(rows, problems, start, training, tolerance=FOLD_TOLERANCE, shared=shared)
    held_out = rows.classify(ask(problems.cell, fits.coefficients, fold=fold + 1))
    correct, loss = held_out.correct.reshape(shape), held_out.sums.loss.reshape(shape)
    converged = np.all(fits.converged.reshape(shape), axis=(1, 2))
    return _Tested(correct.sum(1), loss.sum(1), converged, whole)


def _training_and_whole(held_out: Sums, shape: tuple[int, ...]) -> tuple[Sums, Sums]:
    """Turn each fold's sums into those of the other folds, in place, and of all."""
    by_fold = each_array(lambda sums: sums.reshape(*shape, *sums.shape[1:]), held_out)
    whole = each_array(lambda sums: sums.sum(1, keepdims=True), by_fold)
    training = each_array(lambda total, own: np.subtract(total, own, out=own), whole, by_fold)

    def flattened(sums: Floats) -> Floats:
        return sums.reshape(-1, *sums.shape[len(shape) :])

    return each_array(flattened, training), each_array(flattened, whole)


class _PresentTerms:
    """Hides the levels that no row has. The penalty holds them at zero without any fitting."""

    def __init__(self, rows: ChosenRows, sums: Sums) -> None:
        self.rows, self.terms = rows, sums.gradient.shape[1]
        present = sums.matrix.diagonal(0, 1, 2).any(0) | (np.arange(self.terms) == 0)
        self.kept, self.whole = np.flatnonzero(present), present.all()

    def __call__(self, queries: Queries) -> Sums:
        wide = queries._replace(coefficients=self.widen(queries.coefficients))
        return self.narrow(self.rows(wide))

    def classify(self, queries: Queries) -> Classified:
        wide = queries._replace(coefficients=self.widen(queries.coefficients))
        classified = self.rows.classify(wide)
        return classified._replace(sums=self.narrow(classified.sums))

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


def _information_criterion(
    rows: ChosenRows, path: Problems, coefficients: Floats, cost: Floats | float
) -> Floats:
    """Return 2 loss + cost trace((H + C I)^-1 H). The trace is the effective degrees of freedom."""
    sums = rows(ask(path.cell, coefficients, HESSIAN))
    penalised = sums.matrix + path.penalty[:, None, None] * path.matrix
    degrees = np.trace(np.linalg.solve(penalised, sums.matrix), axis1=1, axis2=2)
    return 2 * sums.loss + cost * degrees
