"""Arrays in, results out: sums over rows, Newton's method, cross-validation, Algorithm 1."""


def compile_all() -> None:
    """Compile the kernels, or load them from the cache, by solving a two-row problem."""
    import numpy as np

    from sddist.numerics.newton import minimise
    from sddist.numerics.problems import ridge_problems
    from sddist.numerics.rows import Rows
    from sddist.numerics.sums import InMemory

    outcome, fold = np.arange(2, dtype=np.uint8), np.ones(2, np.uint8)
    rows = Rows(np.zeros((2, 0)), np.zeros((2, 0), np.uint16), outcome, np.zeros(0), fold, 0, 1)
    problem = ridge_problems(np.zeros(1, np.int64), np.ones(1), terms=1)
    minimise(InMemory.of(rows, np.array([[[0, 2]]])), problem, np.zeros((1, 1)))
