"""Features as small whole numbers, which is how the trees see them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.design.sample import QUANTILE_ROWS
from sddist.numerics.kernels.bins import BINS, find_bins
from sddist.numerics.rows import Floats, Rows


class Binning(NamedTuple):
    """Numbers fall between quantiles, with missing ones last. Levels go from common to rare."""

    columns: list[int]  # in Records.numeric
    edges: Floats  # (those columns, BINS - 1), padded with infinity
    first_terms: list[int]  # of each coded column

    @classmethod
    def of(cls, numeric: Floats, encoding: Encoding) -> Self:
        edges = np.full((len(encoding.varying), BINS - 1), np.inf)
        for feature_edges, column in zip(edges, encoding.varying, strict=True):
            values = np.sort(numeric[:QUANTILE_ROWS, column])
            values = values[~np.isnan(values)]
            values = np.unique(values[:: 1 + len(values) // (BINS - 2)])
            feature_edges[: len(values)] = values
        return cls(encoding.varying, edges, first_terms(encoding))

    @property
    def features(self) -> int:
        return len(self.columns) + len(self.first_terms)

    def bins(self, numeric: Floats, rows: Rows, feature: int) -> NDArray[np.uint8]:
        """Bin one feature. The numeric ones are numbered first, then the coded columns."""
        coded = feature - len(self.columns)
        if coded >= 0:
            levels = rows.codes[:, coded].astype(np.int64) - self.first_terms[coded] + 1
            return levels.clip(0, BINS - 1).astype(np.uint8)
        bins = np.empty(len(numeric), np.uint8)
        # An array that is strided or read-only would compile the kernel a second time.
        writable = np.require(numeric, None, ["C", "W"])
        find_bins(self.edges[feature].copy(), writable, self.columns[feature], bins)
        return bins


def first_terms(encoding: Encoding) -> list[int]:
    sizes = [1 + len(encoding.varying), *(len(column.levels) for column in encoding.coded)]
    return [int(first) for first in np.cumsum(sizes)[:-1]]
