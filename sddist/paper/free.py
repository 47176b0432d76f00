"""The free fit of each cell (Eq. 8), with its penalty C chosen by cross-validation (section 4).

    W = argmin  loss(w) + C / 2 (w_1^2 + ... + w_l^2)

Each cell is first fitted roughly at every penalty, and the folds' fits start from there.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.arrays import pick
from sddist.numerics.newton import EXACT, minimise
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
from sddist.paper.cross_validation import cross_validate, first_least

PENALTIES = 10.0 ** np.arange(-3, 4)
START_TOLERANCE = 3e-2  # the folds move further than this from their start anyway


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
    at_start: Classified,
    penalties: Floats,
    folds: int,
    select: str,
) -> FreeFits:
    """Choose each cell's penalty by `select`, and fit all of its rows with it.

    sizes: (cells,), in rows. start: (cells, terms). at_start: the answers there, with Hessians.
    """
    present = _PresentTerms(rows, at_start.sums)
    start, sums = start[:, present.kept], present.narrow(at_start.sums)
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
    winners = cross_validate(
        present, path, points, sizes, at_start.longest, folds, by_accuracy=select == "accuracy"
    )

    final = ridge_problems(cells, path.penalty[winners.fit], terms)
    fits = minimise(present, final, points[winners.fit], winners.sums)
    return FreeFits(
        present.widen(fits.coefficients),
        final.penalty,
        winners.correct / sums.mass,
        present.classify(ask(cells, fits.coefficients)).correct / sums.mass,
        is_settled & winners.converged & fits.converged,
    )


class _PresentTerms:
    """Hides the levels that no row has. The penalty holds them at zero without any fitting."""

    def __init__(self, rows: ChosenRows, sums: Sums) -> None:
        self.rows, self.terms = rows, sums.gradient.shape[1]
        present = sums.matrix.diagonal(0, 1, 2).any(0) | (np.arange(self.terms) == 0)
        self.kept, self.whole = np.flatnonzero(present), present.all()

    def __call__(self, queries: Queries) -> Sums:
        wide = queries._replace(coefficients=self.widen(queries.coefficients))
        return self.narrow(self.rows(wide))

    def classify(self, queries: Queries, margin: Floats | float = 0.0) -> Classified:
        wide = queries._replace(coefficients=self.widen(queries.coefficients))
        classified = self.rows.classify(wide, margin)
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
    criterion: Floats = 2 * sums.loss + cost * degrees
    return criterion
