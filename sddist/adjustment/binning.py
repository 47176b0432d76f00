"""Features as small whole numbers, which is how the trees see them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.design.sample import QUANTILE_ROWS
from sddist.numerics.kernels.bins import BINS, find_bins
from sddist.numerics.rows import Floats, Rows


class NumberBins(NamedTuple):
    """A number falls between quantiles, and a missing one falls last."""

    column: int  # in Records.numeric
    edges: Floats  # (BINS - 1,), padded with infinity

    def of(self, numeric: Floats, rows: Rows) -> NDArray[np.uint8]:
        bins = np.empty(len(numeric), np.uint8)
        # An array that is strided or read-only would compile the kernel a second time.
        find_bins(self.edges.copy(), np.require(numeric, None, ["C", "W"]), self.column, bins)
        return bins


class LevelBins(NamedTuple):
    """Levels go from common to rare."""

    column: int  # in Rows.codes
    first_term: int

    def of(self, numeric: Floats, rows: Rows) -> NDArray[np.uint8]:
        levels = rows.codes[:, self.column].astype(np.int64) - self.first_term + 1
        return levels.clip(0, BINS - 1).astype(np.uint8)


Binning = list[NumberBins | LevelBins]


def learn_binning(numeric: Floats, encoding: Encoding) -> Binning:
    binning: Binning = [NumberBins(j, _edges(numeric[:QUANTILE_ROWS, j])) for j in encoding.varying]
    first_term = 1 + len(encoding.varying)
    for j, column in enumerate(encoding.coded):
        binning.append(LevelBins(j, first_term))
        first_term += len(column.levels)
    return binning


def _edges(values: Floats) -> Floats:
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[:: 1 + len(known) // (BINS - 2)])
    return np.pad(edges, (0, BINS - 1 - len(edges)), constant_values=np.inf)
