"""What the solver is asked: many penalised logistic fits at once.

Each fit minimises  loss(w) + penalty / 2 (w - centre)' metric (w - centre),  within a box if one
is given.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sddist.numerics.rows import Floats, Integers

FREE, PROJECTED, REFLECTIVE = range(3)
SOLVERS = {"projected": PROJECTED, "reflective": REFLECTIVE}


class Problems(NamedTuple):
    cell: Integers
    fold: Integers  # as in Queries
    penalty: Floats
    metric: Floats
    centre: Floats
    diagonal: bool = False  # knowing this of the metric saves time


class Box(NamedTuple):
    lower: Floats
    upper: Floats
    solver: int


NO_BOX = Box(np.zeros((0, 0)), np.zeros((0, 0)), FREE)


def ridge_problems(
    cell: Integers, penalty: Floats, terms: int, fold: Integers | None = None
) -> Problems:
    """The paper's penalty: squared coefficients, without the intercept."""
    fold = np.zeros(len(cell), np.int64) if fold is None else fold
    return Problems(cell, fold, penalty, _ridge(terms), np.zeros((len(cell), terms)), diagonal=True)


@cache
def _ridge(terms: int) -> Floats:
    metric = np.eye(terms)
    metric[0, 0] = 0.0
    return metric
