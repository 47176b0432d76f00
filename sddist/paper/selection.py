"""The free fit of each cell (Eq. 8), with its penalty C chosen by cross-validation (section 4).

    W = argmin  loss(w) + C / 2 (w_1^2 + ... + w_l^2)

Each cell is first fitted roughly at every penalty. The folds' fits start from there, and race.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import EXACT, minimise
from sddist.numerics.problems import Problems, grid, ridge_problems
from sddist.numerics.rows import (
    HESSIAN,
    Evaluate,
    Flags,
    Floats,
    Integers,
    Queries,
    Sums,
    ask,
    take,
)
from sddist.paper.fold_fits import start_folds
from sddist.paper.race import first_least, race

PENALTIES = 10.0 ** np.arange(-3, 4)
START_TOLERANCE = 3e-2  # the folds move further than this from their start anyway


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

    start: (cells, terms). at_start: the sums there, with Hessians and lengths.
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
    shape = count, folds, len(coefficients) // count
    search, whole = start_folds(evaluate, path, coefficients, shape, cells.rows)
    winners = race(search, shape, at_start.lengths ** (1 / 8), by_accuracy=select == "accuracy")
    chosen = np.arange(count) * shape[2] + winners.penalty

    final = ridge_problems(cells.cell, path.penalty[chosen], terms)
    fits = minimise(evaluate, final, coefficients[chosen], take(whole, chosen))
    return FreeFits(
        present.widen(fits.coefficients),
        final.penalty,
        winners.correct / at_start.mass,
        evaluate(ask(cells.cell, fits.coefficients, margin=0.0)).correct / at_start.mass,
        fits.converged & winners.converged,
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


def _information_criterion(
    evaluate: Evaluate, path: Problems, coefficients: Floats, cost: Floats | float
) -> Floats:
    """Return 2 loss + cost trace((H + C I)^-1 H). The trace is the effective degrees of freedom."""
    sums = evaluate(ask(path.cell, coefficients, HESSIAN))
    penalised = sums.matrix + path.penalty[:, None, None] * path.matrix
    freedom = np.trace(np.linalg.solve(penalised, sums.matrix), axis1=1, axis2=2)
    criterion: Floats = 2 * sums.loss + cost * freedom
    return criterion
