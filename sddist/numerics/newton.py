"""Newton's method for many fits at once, in rounds.

The solver sees the rows only through `evaluate`, and asks one question a round for all unfinished
fits, so the same code serves an array in memory and a table spread over a cluster.
"""

from typing import Any, NamedTuple

from sddist.numerics.jit import kernel
from sddist.numerics.problems import NO_BOX, Box, Problems
from sddist.numerics.rows import HESSIAN, Evaluate, Flags, Floats, Queries, Sums, ask
from sddist.numerics.steps import advance, begin
from sddist.numerics.sums import InMemory, answer

EXACT = 1e-9  # error allowed in any weight
MAX_ROUNDS = 300


class Fits(NamedTuple):
    coefficients: Floats
    converged: Flags


def minimise(
    evaluate: Evaluate,
    problems: Problems,
    start: Floats,
    at_start: Sums | None = None,
    box: Box = NO_BOX,
    tolerance: float = EXACT,
) -> Fits:
    """Solve every problem. `at_start` saves a pass where the sums and Hessians there are known."""
    at_start = at_start or evaluate(ask(problems.cell, start, HESSIAN, problems.fold))
    task = problems, box, start, at_start, tolerance, MAX_ROUNDS
    if isinstance(evaluate, InMemory):
        return Fits(*_iterate_compiled(evaluate, None, *task))
    return Fits(*_iterate(None, evaluate, *task))


def _iterate(
    table: Any,
    evaluate: Evaluate | None,
    problems: Problems,
    box: Box,
    start: Floats,
    sums: Sums,
    tolerance: float,
    rounds: int,
) -> tuple[Floats, Flags]:
    state, trial = begin(start)
    left = len(start)
    for _ in range(rounds):
        left = advance(problems, box, state, trial, left, sums, tolerance)
        if not left:
            break
        cell, fold, matrix, coefficients = trial
        queries = Queries(cell[:left], fold[:left], matrix[:left], coefficients[:left])
        if evaluate is None:  # Numba compiles this branch alone
            totals, squares = answer(table, queries)
        else:
            totals, squares = evaluate(queries)
        sums = Sums(totals, squares)
    return state.coefficients, state.converged


# A round on a small cell takes less time than a call from Python does.
_iterate_compiled = kernel(_iterate)
