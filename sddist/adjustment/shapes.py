"""Shapes: the curves, jumps and interactions that straight lines lack, as further terms."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np

from sddist.numerics.arrays import pick
from sddist.numerics.chunks import chunks
from sddist.numerics.rows import Floats, Integers, Rows

Kind = Literal["line", "hinge", "step"]


class Factor(NamedTuple):
    """A term x as it is, its hinge max(x - knot, 0), or its step [x > knot]."""

    term: int
    kind: Kind = "line"
    knot: float = 0.0


Shape = tuple[Factor, ...]  # the product of these


def shape_columns(shapes: Sequence[Shape], rows: Rows) -> Floats:
    """Return (rows, shapes)."""
    line_of = cache(partial(_term_column, rows))

    @cache
    def values(factor: Factor) -> Floats:
        line = line_of(factor.term)
        if factor.kind == "line":
            return line
        if factor.kind == "hinge":
            return np.maximum(line - factor.knot, 0)
        return np.where(line > factor.knot, 1.0, 0.0)

    columns = np.empty((len(shapes), len(rows.outcome)))
    for column, (first, *others) in zip(columns, shapes, strict=True):
        column[:] = values(first)
        for factor in others:
            column *= values(factor)
    return columns.T


def beside_shapes(columns: Floats, shapes: Sequence[Shape], rows: Rows) -> Floats:
    """Return the rows' shapes after some other columns, without a second copy of them all."""
    both = np.empty((len(columns), columns.shape[1] + len(shapes)))
    for chunk in chunks(len(columns)):
        added = shape_columns(shapes, pick(rows, chunk))
        np.concatenate([columns[chunk], added], axis=1, out=both[chunk])
    return both


def with_shapes(rows: Rows, shapes: Sequence[Shape]) -> Rows:
    return with_numeric(rows, beside_shapes(rows.numeric, shapes, rows))


def with_numeric(rows: Rows, numeric: Floats) -> Rows:
    """Give the rows more numeric terms than they had. The 0/1 terms move up by as many."""
    added = numeric.shape[1] - rows.numeric.shape[1]
    codes = rows.codes + (rows.codes > 0) * np.uint16(added)
    return rows._replace(numeric=numeric, codes=codes, dense_terms=rows.dense_terms + added)


def curves(term: int, values: Floats, shares: Sequence[float], *kinds: Kind) -> list[Shape]:
    """Return a number's candidates of some kinds, with knots at these quantiles of its values.

    A quantile at either end, as in a feature that is mostly zero, moves to the next value.
    """
    inner = np.unique(values)[1:-1]
    if not len(inner):
        return []
    knots = np.unique(np.quantile(values, shares, method="lower").clip(inner[0], inner[-1]))
    return [(Factor(term, kind, knot),) for knot in knots.tolist() for kind in kinds]


def products(factors: Sequence[Shape], promise: Floats, least: float = -np.inf) -> Iterator[Shape]:
    """Yield the candidates that are products of two factors, the most promising first.

    promise: (factors, factors), symmetric. Those that promise no more than `least` are left out.
    """
    left, right = np.nonzero(np.triu(promise > least))
    for pair in best_first(promise[left, right]):
        yield tuple(sorted(factors[left[pair]] + factors[right[pair]]))


def best_first(promise: Floats) -> Integers:
    """The last digits of a sum vary with the cluster, and must break no tie."""
    return np.argsort(-promise.round(4), kind="stable")


def _term_column(rows: Rows, term: int) -> Floats:
    """Return the values of any term but the intercept."""
    if term <= rows.numeric.shape[1]:
        return rows.numeric[:, term - 1].copy()
    column = np.zeros(len(rows.outcome))
    for codes in rows.codes.T:
        column += codes == term
    return column
