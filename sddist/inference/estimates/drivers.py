"""A gap's squared length, split between the level and the features.

Correlated features share their common part evenly: each feature's span is replaced by the nearest
set of uncorrelated directions (symmetric orthogonalisation, as in Johnson's relative weights).
Shares are never negative, add up to one, and do not depend on units or on the omitted level.
"""

from typing import NamedTuple

import numpy as np

from sddist.columns import LEVEL
from sddist.design.encoding import INTERCEPT, Encoding
from sddist.design.whitening import Whitening
from sddist.numerics.rows import Floats, Integers


class Drivers(NamedTuple):
    """Each is (n, 1 + features), with the level first."""

    share: Floats
    term: Integers  # the driver's term that follows its part of the gap most closely
    direction: Integers  # 1 if the gap rises with that term, -1 if it falls


def driver_names(encoding: Encoding) -> list[str]:
    return [LEVEL, *encoding.features]


def attribute(gaps: Floats, whitening: Whitening, encoding: Encoding) -> Drivers:
    """Split each gap, (n, d), by Lowdin's (1950) symmetric orthogonalisation.

        share_f = |S_f (sum over features of S' S)^(-1/2) delta|^2 / |delta|^2

    The rows of S_f are an orthonormal basis of feature f's terms, less their means.
    """
    loadings = whitening.moments @ whitening.basis
    loadings[1:, 0] = 0.0  # what is left of a term once the level has taken its mean
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-300
    owned = [[encoding.terms.index(INTERCEPT)], *encoding.features.values()]
    spans = [_span(loadings[terms]) for terms in owned]
    values, axes = np.linalg.eigh(np.vstack(spans).T @ np.vstack(spans))
    decorrelated = gaps @ (axes / np.sqrt(values.clip(1e-12))) @ axes.T

    squares = np.column_stack([((decorrelated @ span.T) ** 2).sum(1) for span in spans])
    total = squares.sum(1, keepdims=True)
    share = np.where(total > 1e-24, squares / total.clip(1e-24), np.eye(1, len(owned)))
    following = decorrelated @ loadings.T
    term = np.column_stack([np.take(terms, abs(following[:, terms]).argmax(1)) for terms in owned])
    return Drivers(share, term, np.where(np.take_along_axis(following, term, 1) < 0, -1, 1))


def _span(vectors: Floats) -> Floats:
    _, values, directions = np.linalg.svd(vectors, full_matrices=False)
    span: Floats = directions[values > 1e-7]
    return span
