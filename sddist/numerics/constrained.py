"""The paper's Algorithm 1: the narrowest band of boxes round the base model that predicts well."""

from typing import NamedTuple

import numpy as np

from sddist.numerics.newton import minimise
from sddist.numerics.problems import Box, ridge_problems
from sddist.numerics.rows import Evaluate, Flags, Floats, Sums, ask, take
from sddist.numerics.selection import TIE, Cells, FreeFits, first_least, grid

BAND = 5  # widths to a band, in percent
BANDS = 100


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
    pending, tried = np.arange(count), 0
    while len(pending) and tried < BANDS:
        # The few cells that fail the first band may fail many, so try ever more at once.
        bands = min(max(3 * tried, 1), BANDS - tried)
        own, step = grid(len(pending), bands * BAND)
        each, width = pending[own], (tried * BAND + 1 + step) / 100
        cell, centre = cells.cell[each], base.take(each, 0)
        margin = width[:, None] * np.abs(centre)
        fits = minimise(
            evaluate,
            ridge_problems(cell, free.penalty[each], terms),
            kept.coefficients.take(each, 0),
            None if tried else take(at_base, each),
            Box(centre - margin, centre + margin, solver),
        )
        accuracy = evaluate(ask(cell, fits.coefficients)).correct / at_base.mass[each]
        by_band = accuracy.reshape(len(pending), bands, BAND)
        passes = by_band.max(2) >= needed[pending, None]
        accepted, index = passes.any(1), np.arange(len(pending))
        # A cell that fails keeps its widest fit, as the next start or as the last resort.
        band = np.where(accepted, passes.argmax(1), bands - 1)
        within = np.where(accepted, first_least(-by_band[index, band]), BAND - 1)
        best = (index * bands + band) * BAND + within
        kept.coefficients[pending], kept.width[pending] = fits.coefficients[best], width[best]
        kept.accuracy[pending], kept.accepted[pending] = accuracy[best], accepted
        unneeded = step // BAND > band[own]
        kept.converged[pending] &= (fits.converged | unneeded).reshape(len(pending), -1).all(1)
        pending, tried = pending[~accepted], tried + bands
    return kept
