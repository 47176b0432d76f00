"""The paper's models: base, free and constrained (Fig. 2)."""

from collections.abc import Iterator

import numpy as np

from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import HESSIAN, ChosenRows, Flags, Floats, Integers, Sums, ask
from sddist.paper.constrained import fit_constrained
from sddist.paper.free import PENALTIES, FreeFits, fit_free, has_own_hessians
from sddist.paper.models import BASE, CONSTRAINED, FREE, Models
from sddist.spec.method import Method

WORKING_BYTES = 1.2e8  # cells are fitted together for as long as their Hessians fit in this


def fit_bases(
    rows: ChosenRows, location: Integers, sizes: Integers, start: Floats, method: Method
) -> Models:
    """Fit a base model R to each of the selected sets of rows. start: (terms,)."""
    starts = np.tile(start, (len(sizes), 1))
    parts = [Models.none(len(start))]
    for sets, _, free in _free_fits(rows, sizes, starts, method):
        parts.append(_models(BASE, location[sets], np.full(len(sets), -1), free))
    return concatenate(parts)


def fit_cells(
    rows: ChosenRows,
    location: Integers,
    group: Integers,
    sizes: Integers,
    base: Floats,
    method: Method,
) -> tuple[Models, Models, Flags]:
    """Return each cell's free and constrained fit, and whether Algorithm 1 accepted the latter.

    location, group, sizes: (cells,). base: (cells, terms), each one's R.
    """
    free_parts, kept_parts = [], []
    for cells, at_base, fits in _free_fits(rows, sizes, base, method):
        free_parts.append(fits)
        kept_parts.append(
            fit_constrained(
                rows, cells, base[cells], at_base, fits, method.tolerance, method.solver
            )
        )
    free = _models(FREE, location, group, concatenate(free_parts))
    kept = concatenate(kept_parts)
    constrained = free._replace(
        kind=np.full(len(sizes), CONSTRAINED),
        coefficients=kept.coefficients,
        accuracy=kept.accuracy,
        width=kept.width,
        converged=kept.converged,
    )
    return free, constrained, kept.accepted


def _free_fits(
    rows: ChosenRows, sizes: Integers, start: Floats, method: Method
) -> Iterator[tuple[Integers, Sums, FreeFits]]:
    """Yield batches of cells, with the sums at their start and their free fits."""
    count, terms = start.shape
    penalties = PENALTIES if method.penalty is None else np.array([method.penalty])
    matrices_a_penalty = (
        3 * method.folds if has_own_hessians(terms, sizes).any() else method.folds + 2
    )
    cell_bytes = 8 * matrices_a_penalty * len(penalties) * (terms + 2) ** 2
    together = max(int(WORKING_BYTES / cell_bytes), 1)
    for first in range(0, count, together):
        cells = np.arange(first, min(first + together, count))
        at_start = rows(ask(cells, start[cells], HESSIAN))
        free = fit_free(
            rows,
            cells,
            sizes[cells],
            start[cells],
            at_start,
            penalties,
            method.folds,
            method.select,
        )
        yield cells, at_start, free


def _models(kind: int, location: Integers, group: Integers, fits: FreeFits) -> Models:
    kinds, width = np.full(len(location), kind), np.full(len(location), np.nan)
    return Models(kinds, location, group, width=width, **fits._asdict())
