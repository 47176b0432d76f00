"""A bounded excerpt of the usable rows, in which repeats, totals and series can be looked for.

Those lie within a location, so the excerpt is of whole locations, chosen by a hash.
It is the whole of a small table, and the same in any order of the rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.hashing import Hashes, hash_columns
from sddist.tables.parsing.labels import Labels
from sddist.tables.records.decoding import Decoded

EXCERPT_ROWS = 50_000  # as they are stored


def excerpt_shares(locations: Labels) -> NDArray[np.float32]:
    """Return the share of each location's rows to take. Only those too large to fit are thinned."""
    rows = np.array(locations.counts)
    is_large = rows > EXCERPT_ROWS
    order = np.argsort(hash_columns([np.arange(len(rows))], len(rows), 0))
    order = order[~is_large[order]]
    shares = np.zeros(len(rows), np.float32)
    shares[order[np.cumsum(rows[order]) <= EXCERPT_ROWS]] = 1
    shares[is_large] = EXCERPT_ROWS / max(rows[is_large].sum(), 1)
    return shares


@dataclass(frozen=True)
class Excerpt:
    """Its roles are as decoded, but "group" is among the compared, and "outcome" is 0 or 1."""

    rows: Decoded | None  # None if a large location has too few distinct rows to be thinned

    @classmethod
    def of(cls, usable: Decoded, shares: NDArray[np.float32]) -> Self:
        rows = usable.take((shares > 0)[usable.role["location"]])
        share = shares[rows.role["location"]]
        if (share < 1).any():
            # Rows with the same features are taken or left together.
            columns = [rows.role["location"], *map(as_bits, rows.feature.values())]
            rows = rows.take(hash_columns(columns, len(rows), 0) / 2**64 <= share)
        return cls(_if_bounded(Decoded(rows.role, rows.feature)))

    def __add__(self, other: "Excerpt") -> "Excerpt":
        if self.rows is None or other.rows is None:
            return Excerpt(None)
        return Excerpt(_if_bounded(Decoded.joined([self.rows, other.rows])))


def row_hashes(rows: Decoded) -> Hashes:
    """Hash each row's location, group, period and features."""
    roles = [rows.role[role] for role in ("location", "group", "period") if role in rows.role]
    return hash_columns(map(as_bits, [*roles, *rows.feature.values()]), len(rows), 0)


def as_bits(values: NDArray[np.generic]) -> NDArray[np.int64]:
    """Return whole numbers that are equal where the values are, or where both are missing."""
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    numbers = np.asarray(values, np.float64)
    return np.asarray(np.fmin(numbers + 0.0, np.inf)).view(np.int64)  # one zero, and one NaN


def _if_bounded(rows: Decoded) -> Decoded | None:
    # There are two kinds of location, and a row of events and trials is two rows here.
    return rows if len(rows) <= 5 * EXCERPT_ROWS else None
