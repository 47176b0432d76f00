"""What the solver is asked: many penalised fits at once.

Each fit minimises  loss(b) + penalty / 2 (b - centre)' metric (b - centre),  within a box if one
is given.
"""

from typing import NamedTuple

import numpy as np

from sddist.numerics.rows import Floats, Integers


class Problems(NamedTuple):
    cell: Integers  # (fits,)
    fold: Integers  # (fits,), as in Queries
    penalty: Floats  # (fits,)
    metric: Floats  # (terms, terms), or its diagonal if it has nothing else
    centre: Floats  # (fits, terms)

    @property
    def matrix(self) -> Floats:
        return np.diag(self.metric) if self.metric.ndim == 1 else self.metric

    def times_metric(self, vectors: Floats) -> Floats:
        return vectors * self.metric if self.metric.ndim == 1 else vectors @ self.metric


class Box(NamedTuple):
    lower: Floats  # (fits, terms)
    upper: Floats
    solver: str  # "projected" or "reflective"


def one_problem(metric: Floats) -> Problems:
    """Fit the first set of rows, with a ridge toward zero. metric: as in Problems."""
    first = np.zeros(1, np.int64)
    return Problems(first, first, np.ones(1), metric, np.zeros((1, len(metric))))


def ridge_problems(
    cell: Integers, penalty: Floats, terms: int, fold: Integers | None = None
) -> Problems:
    """Penalise the squared coefficients, all but the intercept."""
    fold = np.zeros(len(cell), np.int64) if fold is None else fold
    metric = np.r_[0.0, np.ones(terms - 1)]
    return Problems(cell, fold, penalty, metric, np.zeros((len(cell), terms)))


def grid(*shape: int) -> Integers:
    """Return every combination of indices, a row for each axis. The last changes fastest."""
    return np.indices(shape, np.int64).reshape(len(shape), -1)
