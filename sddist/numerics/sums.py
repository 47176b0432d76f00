"""Rows at hand, which answer queries by the compiled kernel or by its twin in NumPy."""

from typing import NamedTuple, Self

import numba
import numpy as np

from sddist.numerics.kernels.sums import compiled_sums
from sddist.numerics.plain import plain_sums
from sddist.numerics.rows import Classified, Floats, Integers, Queries, Rows, Sums

MOST_DENSE_TERMS = 128  # beyond this, BLAS outruns the kernel


class LocalRows(NamedTuple):
    rows: Rows
    spans: Integers  # cell c is the row ranges `spans[c]`, each (start, stop)

    @classmethod
    def of(cls, rows: Rows, spans: Integers) -> Self:
        return cls(rows, spans)

    def __call__(self, queries: Queries) -> Sums:
        return self._answer(queries, np.zeros(0)).sums

    def classify(self, queries: Queries, margin: Floats | float = 0.0) -> Classified:
        return self._answer(queries, np.full(len(queries.cell), margin, float))

    def _answer(self, queries: Queries, margins: Floats) -> Classified:
        if numba.config.DISABLE_JIT or self.rows.dense_terms > MOST_DENSE_TERMS:
            return plain_sums(self.rows, self.spans, queries, margins)
        return compiled_sums(self.rows, self.spans, queries, margins)
