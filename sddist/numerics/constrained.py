"""The paper's Algorithm 1: the narrowest band of boxes round the base model that predicts well."""

from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import minimise
from sddist.numerics.problems import SOLVERS, Box, ridge_problems
from sddist.numerics.rows import Evaluate, Flags, Floats, Sums, ask, take
from sddist.numerics.selection import TIE, Cells, FreeFits, first_least, grid

BAND = 5  # widths to a band, in percent
WIDEST = 500


class ConstrainedFits(NamedTuple):
    coefficients: Floats
    width: Floats
    accuracy: Floats
    accepted: Flags  # false where even the widest box lost too much accuracy
    converged: Flags


def fit_constrained(
    evaluate: Evaluate,
    cells: Cells,
    base: Floats,
    at_base: Sums,
    free: FreeFits,
    tolerance: float,
    solver: str,
) -> ConstrainedFits:
    count, terms = base.shape
    kept = ConstrainedFits(
        base.copy(), np.zeros(count), np.zeros(count), np.zeros(count, bool), np.ones(count, bool)
    )
    needed = free.cv_accuracy * (1 - tolerance) * (1 - TIE)
    pending = np.arange(count)
    for first in range(1, WIDEST, BAND):
        own, step = grid(len(pending), BAND)
        each, width = pending[own], (first + step) / 100
        cell, centre = cells.cell[each], base.take(each, 0)
        margin = width[:, None] * np.abs(centre)
        fits = minimise(
            evaluate,
            ridge_problems(cell, free.penalty[each], terms),
            kept.coefficients.take(each, 0),
            take(at_base, each) if first == 1 else None,
            Box(centre - margin, centre + margin, SOLVERS[solver]),
        )
        accuracy = evaluate(ask(cell, fits.coefficients)).correct / at_base.mass[each]
        band = accuracy.reshape(-1, BAND)
        accepted = band.max(1) >= needed[pending]
        # A band that fails leaves its widest fit, as the next band's start or as the last resort.
        best = np.arange(len(pending)) * BAND + np.where(accepted, first_least(-band), BAND - 1)
        kept.coefficients[pending], kept.width[pending] = fits.coefficients[best], width[best]
        kept.accuracy[pending], kept.accepted[pending] = accuracy[best], accepted
        kept.converged[pending] &= fits.converged.reshape(-1, BAND).all(1)
        pending = pending[~accepted]
        if not len(pending):
            break
    return kept
