"""Algorithm 1: the narrowest band of boxes round the base model R that predicts well.

    W(a) = argmin of Eq. 8   subject to   |w_k - R_k| <= a |R_k|      (Eq. 12, lines 4-13)

Widths a rise from 0.01 in bands of five (line 3). A fit is acceptable if its accuracy is at least
(1 - tolerance) Acc, where Acc is the free fit's in cross-validation. The first band that has an
acceptable fit gives its most accurate one, the narrowest on a tie (lines 14-17).
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.arrays import pick
from sddist.numerics.newton import minimise
from sddist.numerics.problems import Box, grid, ridge_problems
from sddist.numerics.rows import ChosenRows, Flags, Floats, Integers, Sums, ask
from sddist.paper.free import TIE, FreeFits, first_least

BAND = 5  # widths to a band, in percent
BANDS = 100  # the paper's loop has no end
HESSIAN_NUMBERS = 1e6  # bands are tried together for as long as their Hessians fit in this


class ConstrainedFits(NamedTuple):
    coefficients: Floats  # (cells, terms)
    width: Floats
    accuracy: Floats
    accepted: Flags  # false where even the widest box lost too much accuracy
    converged: Flags


def fit_constrained(
    rows: ChosenRows,
    cells: Integers,
    base: Floats,
    at_base: Sums,
    free: FreeFits,
    tolerance: float,
    solver: str,
) -> ConstrainedFits:
    """Run Algorithm 1 on each cell. base: (cells, terms). at_base: its sums, with Hessians."""
    count, terms = base.shape
    kept = ConstrainedFits(
        base.copy(), np.zeros(count), np.zeros(count), np.zeros(count, bool), np.ones(count, bool)
    )
    needed = free.cv_accuracy * (1 - tolerance) * (1 - TIE)
    pending, tried = np.arange(count), 0
    while len(pending) and tried < BANDS:
        # The few cells that fail the first band may fail many, so try ever more at once.
        room = int(HESSIAN_NUMBERS / (len(pending) * BAND * terms**2))
        bands = max(min(3 * tried, room, BANDS - tried), 1)
        place, step = grid(len(pending), bands * BAND)
        owner = pending[place]  # of each fit
        width = (tried * BAND + 1 + step) / 100
        cell, centre = cells[owner], base[owner]
        margin = width[:, None] * np.abs(centre)
        fits = minimise(
            rows,
            ridge_problems(cell, free.penalty[owner], terms),
            kept.coefficients[owner],
            None if tried else pick(at_base, owner),
            Box(centre - margin, centre + margin, solver),
        )
        accuracy = rows.classify(ask(cell, fits.coefficients)).correct / at_base.mass[owner]

        by_band = accuracy.reshape(-1, bands, BAND)
        index = np.arange(len(pending))
        passes = by_band.max(2) >= needed[pending, None]
        accepted = passes.any(1)
        # A cell that fails keeps its widest fit, as the next start or as the last resort.
        band = np.where(accepted, passes.argmax(1), bands - 1)
        within = np.where(accepted, first_least(-by_band[index, band]), BAND - 1)
        best = (index * bands + band) * BAND + within
        kept.coefficients[pending], kept.width[pending] = fits.coefficients[best], width[best]
        kept.accuracy[pending], kept.accepted[pending] = accuracy[best], accepted
        unneeded = step // BAND > band[place]
        kept.converged[pending] &= (fits.converged | unneeded).reshape(len(pending), -1).all(1)
        pending = pending[~accepted]
        tried += bands
    return kept
