"""Small symmetric systems, solved without the overhead of a LAPACK call.

A factor holds A = U' D U in place. U has a unit diagonal, which is stored as zeros so that whole
lanes can be used without masks. Two more lines follow it: 1 / D, and the vector being solved for.
"""

from sddist.numerics.jit import routine
from sddist.numerics.lanes import WIDTH, filled, load, store, total
from sddist.numerics.rows import Floats


def factor_shape(size: int) -> tuple[int, int]:
    return size + 3, -(-size // WIDTH) * WIDTH


@routine
def factorise(factor: Floats, size: int) -> None:
    """Factorise the leading block, whose padding must be zero."""
    pivots, inverses, vector = len(factor) - 3, len(factor) - 2, len(factor) - 1
    for j in range(size):
        # A pivot lost to rounding is raised, which only shortens the step.
        floor = 1e-15 * factor[j, j] + 1e-100
        first = j - j % WIDTH
        for k in range(j):
            factor[vector, k] = factor[k, j] * factor[pivots, k]
        for column in range(first, size, WIDTH):
            line = load(factor, j, column)
            for k in range(j):
                line -= factor[vector, k] * load(factor, k, column)
            store(factor, j, column, line)
        pivot = factor[pivots, j] = max(factor[j, j], floor)
        inverse = factor[inverses, j] = 1.0 / pivot
        for column in range(first, size, WIDTH):
            store(factor, j, column, inverse * load(factor, j, column))
        for k in range(first, j + 1):
            factor[j, k] = 0.0


@routine
def solve(factor: Floats, size: int) -> None:
    """Replace the factor's last line, b, with the solution of A x = b."""
    inverses, vector = len(factor) - 2, len(factor) - 1
    for j in range(size, factor.shape[1]):
        factor[vector, j] = 0.0
    for j in range(size):
        known = factor[vector, j]
        for column in range(j - j % WIDTH, size, WIDTH):
            rest = load(factor, vector, column) - known * load(factor, j, column)
            store(factor, vector, column, rest)
    for j in range(size - 1, -1, -1):
        later = filled(0.0)
        for column in range(j - j % WIDTH, size, WIDTH):
            later += load(factor, j, column) * load(factor, vector, column)
        factor[vector, j] = factor[vector, j] * factor[inverses, j] - total(later)


@routine
def solve_among(
    matrix: Floats, extra: Floats, slope: Floats, free: Floats, factor: Floats, out: Floats
) -> None:
    """Solve (matrix + diag(extra)) out = -slope for the free terms. The others stay at zero."""
    size = 0
    for j in range(len(out)):
        if free[j]:
            column = 0
            for k in range(len(out)):
                if free[k]:
                    factor[size, column] = matrix[j, k]
                    column += 1
            for k in range(column, factor.shape[1]):
                factor[size, k] = 0.0
            factor[size, size] += extra[j]
            size += 1
    factorise(factor, size)
    column = 0
    for j in range(len(out)):
        if free[j]:
            factor[-1, column] = -slope[j]
            column += 1
    solve(factor, size)
    column = 0
    for j in range(len(out)):
        out[j] = factor[-1, column] if free[j] else 0.0
        column += free[j] != 0
