"""Arrays in, results out: sums over rows, and Newton's method for many fits at once."""


def compile_all() -> None:
    """Compile every kernel, or load it from the cache, by running it on two rows."""
    import numpy as np

    from sddist.numerics.kernels.bins import BINS, add_histograms, find_bins
    from sddist.numerics.newton import minimise
    from sddist.numerics.problems import Box, ridge_problems
    from sddist.numerics.rows import Rows
    from sddist.numerics.sums import LocalRows

    outcome, fold = np.arange(2, dtype=np.uint8), np.ones(2, np.uint8)
    problem, start = ridge_problems(np.zeros(1, np.int64), np.ones(1), terms=1), np.zeros((1, 1))
    rows = Rows(np.zeros((2, 0)), np.zeros((2, 0), np.uint16), outcome, np.zeros(0), fold, 0, 1)
    box = Box(start - 1, start + 1, "projected")
    minimise(LocalRows.of(rows, np.array([[[0, 2]]])), problem, start, box=box)
    bins, zero = np.zeros((1, 2), np.uint8), np.zeros(2)
    find_bins(np.zeros(BINS - 1), np.zeros((2, 1)), 0, bins[0])
    add_histograms(bins, zero.astype(np.int64), zero, zero, np.zeros((1, 1, BINS, 2)))
