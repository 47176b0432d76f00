"""An intercept for each period, which each location fits for itself and its groups share.

Without them, a drift in both the risk and the group's share of the rows reads as a gap.
"""

import numpy as np

from sddist.design.records import Records
from sddist.numerics.rows import Integers, Rows

MOST_BANDS = 24  # each is a term in every fit, and a drift within so narrow a band is slight


def period_bands(periods: int) -> Integers:
    """Return the band of each period. Bands hold consecutive periods, and are numbered from 0."""
    return np.arange(periods) * min(periods, MOST_BANDS) // max(periods, 1)


def count_bands(periods: int) -> int:
    """A table without periods has one band."""
    return min(max(periods, 1), MOST_BANDS)


def band_of_rows(records: Records, periods: int) -> Integers:
    if records.period is None or periods < 2:
        return np.zeros(len(records.outcome), np.int64)
    return period_bands(periods)[records.period]


def with_bands(rows: Rows, band: Integers, first_term: int) -> Rows:
    """Add a last coded column. Band 0 has no term, and band 1 has `first_term`."""
    code = np.where(band > 0, first_term + band - 1, 0).astype(np.uint16)
    return rows._replace(codes=np.column_stack([rows.codes, code]))
