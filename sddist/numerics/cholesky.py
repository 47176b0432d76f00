"""Cholesky's factorisation without roots, from the last term to the first.

    A = L' D L,   L unit lower triangular, D diagonal

The widest categorical's terms come last, and no row has two of them. So they are eliminated first,
fill nothing in, and cost next to nothing. The factors replace A: L below the diagonal, 1 / D on it.
"""

from contextlib import suppress

import numpy as np

from sddist.numerics.kernels.systems import eliminate
from sddist.numerics.rows import Floats, Integers

LAPACK_ENTRIES = 220  # it is faster from this many entries that are not zero, in the last row


def factorise(matrices: Floats, slots: Integers, penalty: Floats, metric: Floats) -> None:
    """Factorise each A = matrices[slot] + penalty * metric, in place.

    matrices: (any, terms, terms). slots, penalty: (systems,). metric: (terms, terms).
    """
    left = np.ones(len(slots), bool)
    if len(metric) > LAPACK_ENTRIES:
        entries = np.count_nonzero(matrices[slots, -1] + metric[-1], axis=1)
        for system in np.flatnonzero(entries > LAPACK_ENTRIES):
            # LAPACK refuses a pivot that is lost to rounding. The kernel raises it.
            with suppress(np.linalg.LinAlgError):
                _by_lapack(matrices[slots[system]], penalty[system] * metric)
                left[system] = False
    eliminate(matrices, slots[left], penalty[left], metric, np.empty(len(metric)))


def _by_lapack(matrix: Floats, penalty: Floats) -> None:
    root = np.linalg.cholesky((matrix + penalty)[::-1, ::-1], upper=True)[::-1, ::-1]
    np.divide(root, root.diagonal()[:, None], out=matrix)
    np.fill_diagonal(matrix, root.diagonal() ** -2)
