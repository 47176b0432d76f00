"""The paper's models: base, free and constrained (Fig. 2)."""

from collections.abc import Iterator

import numpy as np

from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Integers, Sums, ask
from sddist.paper.constrained import fit_constrained
from sddist.paper.fold_fits import has_own_hessians
from sddist.paper.models import BASE, CONSTRAINED, FREE, Models
from sddist.paper.selection import PENALTIES, Cells, FreeFits, fit_free
from sddist.spec.method import Method

WORKING_BYTES = 1.2e8  # cells are fitted together for as long as their Hessians fit in this


def fit_bases(
    evaluate: Evaluate, location: Integers, rows: Integers, start: Floats, method: Method
) -> Models:
    """Fit a base model R to each set of rows that `evaluate` knows. start: (terms,)."""
    none, starts = location[:0], np.tile(start, (len(rows), 1))
    empty, unknown = (
        FreeFits._make([starts[:0], *np.zeros((3, 0)), none > 0]),
        np.full(len(rows), -1),
    )
    parts = [_models(BASE, none, none, empty)]
    for cells, _, free in _free_fits(evaluate, rows, starts, method):
        parts.append(_models(BASE, location[cells.cell], unknown[cells.cell], free))
    return concatenate(parts)


def fit_cells(
    evaluate: Evaluate,
    location: Integers,
    group: Integers,
    rows: Integers,
    base: Floats,
    method: Method,
) -> tuple[Models, Models, Flags]:
    """Return each cell's free and constrained fit, and whether Algorithm 1 accepted the latter.

    location, group, rows: (cells,). base: (cells, terms), each one's R.
    """
    free_parts, constrained_parts, accepted = [], [], []
    for cells, at_base, free in _free_fits(evaluate, rows, base, method):
        some = cells.cell
        kept = fit_constrained(
            evaluate, cells, base[some], at_base, free, method.tolerance, method.solver
        )
        models = _models(FREE, location[some], group[some], free)
        free_parts.append(models)
        constrained_parts.append(
            models._replace(
                kind=np.full(len(some), CONSTRAINED),
                coefficients=kept.coefficients,
                accuracy=kept.accuracy,
                width=kept.width,
                converged=kept.converged,
            )
        )
        accepted.append(kept.accepted)
    return concatenate(free_parts), concatenate(constrained_parts), np.concatenate(accepted)


def _free_fits(
    evaluate: Evaluate, rows: Integers, start: Floats, method: Method
) -> Iterator[tuple[Cells, Sums, FreeFits]]:
    count, terms = start.shape
    penalties = PENALTIES if method.penalty is None else np.array([method.penalty])
    # For each penalty.
    matrices = 3 * method.folds if has_own_hessians(terms, rows).any() else method.folds + 2
    cell_bytes = 8 * matrices * len(penalties) * (terms + 2) ** 2
    together = max(int(WORKING_BYTES / cell_bytes), 1)
    for first in range(0, count, together):
        some = np.arange(first, min(first + together, count))
        cells = Cells(some, rows[some])
        at_start = evaluate(ask(some, start[some], HESSIAN, margin=0.0))
        free = fit_free(
            evaluate, cells, start[some], at_start, penalties, method.folds, method.select
        )
        yield cells, at_start, free


def _models(kind: int, location: Integers, group: Integers, fits: FreeFits) -> Models:
    kinds, width = np.full(len(location), kind), np.full(len(location), np.nan)
    return Models(kinds, location, group, width=width, **fits._asdict())
