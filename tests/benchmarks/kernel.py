"""One pass of the kernel on one thread, against the machine's arithmetic and memory."""

import numpy as np
from threadpoolctl import threadpool_limits

from sddist.numerics.rows import HESSIAN, NO_MATRIX, ask
from tests.benchmarks.timing import best_of
from tests.numerics.problems import ONE, problem

ROWS = 1_000_000


def against_the_machine():
    square, long = np.random.default_rng(0).random((1500, 1500)), np.ones(50_000_000)
    other = square.copy()
    with threadpool_limits(1):
        flops = 2 * 1500**3 / best_of(3, lambda: square @ other)[0]
        bandwidth = long.nbytes / best_of(3, lambda: long @ long)[0]
    yield f"one core: {flops / 1e9:.0f} GFLOP/s in BLAS, {bandwidth / 1e9:.0f} GB/s from memory"

    for terms in 10, 20, 50:
        case = problem(0, ROWS, numeric=terms - 1, levels=(), dense=0)
        for name, models, matrix in (
            ("Hessian", 1, HESSIAN),
            ("gradient", 1, NO_MATRIX),
            ("70 gradients", 70, NO_MATRIX),
        ):
            query = ask(ONE.repeat(models), np.tile(case.truth, (models, 1)), matrix)
            seconds, _ = best_of(3, lambda case=case, query=query: case.evaluate(query))
            # The floor counts only multiply-adds with the features, and leaves out the logistic.
            arithmetic = models * (4 * terms + matrix * terms * (terms + 1))
            floor = max(arithmetic / flops, 8 * (terms - 1) / bandwidth)
            yield (
                f"{terms} terms, {name}: {seconds / ROWS * 1e9:.0f} ns a row, "
                f"floor {floor * 1e9:.0f} ns: {seconds / ROWS / floor:.1f}x the floor"
            )
