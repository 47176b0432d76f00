"""Small symmetric systems, solved eight at a time: one in each lane.

One small system keeps a processor waiting on its own last result, so eight take little longer.
Entry (j, k) of a lane's system is at [j, k * WIDTH + lane]. On and above the diagonal lies the
matrix A, which is kept. Below it lies L, of A = L D L'. Four lines follow, named from the end.
"""

from sddist.numerics.jit import routine
from sddist.numerics.lanes import WIDTH, if_less, load, store
from sddist.numerics.rows import Floats

VECTOR, PIVOTS, INVERSES, SCALED = -1, -2, -3, -4
EXTRA_LINES = 4


@routine
def factorise(systems: Floats, size: int) -> None:
    """Factorise the leading block of every lane."""
    pivots, inverses, scaled = len(systems) + PIVOTS, len(systems) + INVERSES, len(systems) + SCALED
    for j in range(size):
        column = j * WIDTH
        pivot = load(systems, j, column)
        floor = 1e-15 * pivot + 1e-100
        for k in range(0, column, WIDTH):
            store(systems, scaled, k, load(systems, j, k) * load(systems, pivots, k))
            pivot -= load(systems, j, k) * load(systems, scaled, k)
        # A pivot lost to rounding is raised, which only shortens the step.
        pivot = if_less(pivot, floor, floor, pivot)
        inverse = 1.0 / pivot
        store(systems, pivots, column, pivot)
        store(systems, inverses, column, inverse)
        for first in range(j + 1, size, 3):
            second, third = min(first + 1, size - 1), min(first + 2, size - 1)
            a = load(systems, j, first * WIDTH)
            b = load(systems, j, second * WIDTH)
            c = load(systems, j, third * WIDTH)
            for k in range(0, column, WIDTH):
                shared = load(systems, scaled, k)
                a -= shared * load(systems, first, k)
                b -= shared * load(systems, second, k)
                c -= shared * load(systems, third, k)
            store(systems, first, column, a * inverse)
            store(systems, second, column, b * inverse)
            store(systems, third, column, c * inverse)


@routine
def solve(systems: Floats, size: int) -> None:
    """Replace each lane's vector, b, with the solution of A x = b."""
    inverses, vector = len(systems) + INVERSES, len(systems) + VECTOR
    for j in range(size):
        value = load(systems, vector, j * WIDTH)
        for k in range(0, j * WIDTH, WIDTH):
            value -= load(systems, j, k) * load(systems, vector, k)
        store(systems, vector, j * WIDTH, value)
    for j in range(size - 1, -1, -1):
        value = load(systems, vector, j * WIDTH) * load(systems, inverses, j * WIDTH)
        for k in range(size - 1, j, -1):
            value -= load(systems, k, j * WIDTH) * load(systems, vector, k * WIDTH)
        store(systems, vector, j * WIDTH, value)


@routine
def solve_among(
    matrix: Floats, extra: Floats, slope: Floats, free: Floats, systems: Floats, out: Floats
) -> None:
    """Solve (matrix + diag(extra)) out = -slope for the free terms. The others stay at zero."""
    size = 0
    for j in range(len(out)):
        if free[j]:
            column = size * WIDTH
            for k in range(j, len(out)):
                if free[k]:
                    systems[size, column] = matrix[j, k]
                    column += WIDTH
            systems[size, size * WIDTH] += extra[j]
            systems[VECTOR, size * WIDTH] = -slope[j]
            size += 1
    factorise(systems, size)
    solve(systems, size)
    column = 0
    for j in range(len(out)):
        out[j] = systems[VECTOR, column] if free[j] else 0.0
        column += WIDTH * (free[j] != 0)
