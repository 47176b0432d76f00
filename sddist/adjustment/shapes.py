"""Shapes: the curves, jumps and interactions that straight lines lack, as further terms."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from sddist.numerics.rows import Floats, Rows

CACHED_ROWS = 2048  # rows that stay in the processor's cache while columns are written to them


class Factor(NamedTuple):
    """A term x as it is, its hinge max(x - knot, 0), or its step [x > knot]."""

    term: int
    kind: Literal["line", "hinge", "step"] = "line"
    knot: float = 0.0


Shape = tuple[Factor, ...]  # the product of these


def shape_columns(shapes: Sequence[Shape], rows: Rows) -> Floats:
    """Return (rows, shapes)."""

    @cache
    def values(factor: Factor) -> Floats:
        if factor.kind == "line":
            return term_column(rows, factor.term)
        line = values(Factor(factor.term))
        if factor.kind == "hinge":
            return np.maximum(line - factor.knot, 0)
        return (line > factor.knot).astype(float)

    columns = np.empty((len(shapes), len(rows.outcome)))
    for column, (first, *others) in zip(columns, shapes, strict=True):
        column[:] = values(first)
        for factor in others:
            column *= values(factor)
    return columns.T


def term_column(rows: Rows, term: int) -> Floats:
    """Return the values of any term but the intercept."""
    if term <= rows.numeric.shape[1]:
        return rows.numeric[:, term - 1].copy()
    return np.asarray((rows.codes == term).any(1), float)


def with_numeric(rows: Rows, more: Floats) -> Rows:
    """Add numeric terms, (rows, k), after those that there are. The 0/1 terms move up by k."""
    added = more.shape[1]
    if not added:
        return rows
    numeric = np.empty((len(more), rows.numeric.shape[1] + added))
    for first in range(0, len(more), CACHED_ROWS):
        chunk = slice(first, first + CACHED_ROWS)
        np.concatenate([rows.numeric[chunk], more[chunk]], axis=1, out=numeric[chunk])
    codes = rows.codes + (rows.codes > 0) * np.uint16(added)
    return rows._replace(numeric=numeric, codes=codes, dense_terms=rows.dense_terms + added)
