"""Batches of small systems, whose loops take less time than a call to LAPACK does.

They are solved by Cholesky's factorisation without roots, from the last term to the first:

    A = L' D L,   L unit lower triangular, D diagonal

The widest categorical's terms come last, and no row has two of them. So they are eliminated first,
fill nothing in, and cost next to nothing. The factors replace A: L below the diagonal, 1 / D on it.
"""

from contextlib import suppress

import numpy as np

from sddist.numerics.kernels.jit import kernel
from sddist.numerics.rows import Floats, Integers

LAPACK_ENTRIES = 220  # it is faster from this many entries that are not zero, in the last row
ROUNDING = 1e-15  # a pivot that is this share of its diagonal entry is lost
LEAST_PIVOT = 1e-100  # of a term that no row has and no penalty holds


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


@kernel
def eliminate(
    matrices: Floats, slots: Integers, penalty: Floats, metric: Floats, floor: Floats
) -> None:
    """Factorise A = matrices[slot] + penalty * metric in place: L below the diagonal, 1 / D on it.

    matrices: (any, terms, terms). slots, penalty: (systems,). floor: (terms,), to work in.
    """
    terms = len(metric)
    for system in range(len(slots)):
        a = matrices[slots[system]]
        for j in range(terms):
            for k in range(j + 1):
                a[j, k] += penalty[system] * metric[j, k]
            floor[j] = ROUNDING * abs(a[j, j]) + LEAST_PIVOT
        for done in range(terms):
            j = max(terms - 1 - done, 0)  # seeing that it is not negative, LLVM vectorises
            # A pivot lost to rounding is raised, which only shortens the step.
            a[j, j] = inverse = 1.0 / max(a[j, j], floor[j])
            for k in range(j):
                multiple = a[j, k] * inverse
                if multiple != 0:
                    for i in range(k + 1):
                        a[k, i] -= multiple * a[j, i]
            for k in range(j):
                a[j, k] *= inverse


@kernel
def solve(factors: Floats, slots: Integers, vectors: Floats, order: Integers) -> None:
    """Replace each b with the solution of A x = b, in this order. vectors: (systems, terms)."""
    terms = vectors.shape[1]
    for system in order:
        a, x = factors[slots[system]], vectors[system]
        for done in range(terms):
            j = max(terms - 1 - done, 0)
            known = x[j]
            for k in range(j):
                x[k] -= a[j, k] * known
        for j in range(terms):
            value = x[j] * a[j, j]
            for k in range(j):
                value -= a[j, k] * x[k]
            x[j] = value


@kernel
def sweep(
    hessians: Floats, slots: Integers, lower: Floats, upper: Floats, slopes: Floats, steps: Floats
) -> None:
    """Minimise each quadratic along each term in turn, within its box. Update slopes and steps.

    hessians: (any, terms, terms). slots: (systems,). The others: (systems, terms).
    """
    count, terms = steps.shape
    for m in range(count):
        hessian = hessians[slots[m]]
        for j in range(terms):
            best = steps[m, j] - slopes[m, j] / max(hessian[j, j], LEAST_PIVOT)
            best = min(max(best, lower[m, j]), upper[m, j])
            move, steps[m, j] = best - steps[m, j], best
            if move != 0:
                for k in range(terms):
                    slopes[m, k] += move * hessian[j, k]
