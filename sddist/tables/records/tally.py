"""What the second pass counts. Tallies add."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

# What becomes of a row. The first reason that applies is the one counted.
REASONS = (
    "empty row or footnote",
    "missing location",
    "missing group",
    "group not compared",
    "missing outcome",
    "other outcome value",
    "missing weight",
    "zero weight",
    "missing feature",
)
NON_EVENT, EVENT, FIRST_REASON = 0, 1, 2
FATES = FIRST_REASON + len(REASONS)


@dataclass(frozen=True)
class Moments:
    """Of each numeric feature, over the rows that have a value."""

    count: NDArray[np.float64]
    mean: NDArray[np.float64]
    squares: NDArray[np.float64]  # summed about the mean
    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, columns: list[NDArray[np.float64]]) -> Self:
        figures = np.tile([0, 0, 0, np.inf, -np.inf], (len(columns), 1))
        for row, values in zip(figures, columns, strict=True):
            if len(values):
                mean = values.mean()
                row[:] = (
                    len(values),
                    mean,
                    np.square(values - mean).sum(),
                    values.min(),
                    values.max(),
                )
        return cls(*figures.T)

    def __add__(self, other: "Moments") -> "Moments":
        """Merge by Chan's formula, which loses nothing when the mean dwarfs the spread."""
        count, shift = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        return Moments(
            count,
            self.mean + shift * share,
            self.squares + other.squares + shift**2 * self.count * share,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )


@dataclass(frozen=True)
class Tally:
    # Rows by (location, group, fate), flattened and sparse: a piece meets few of many locations.
    # The last location and the last group stand for rows that have none.
    places: NDArray[np.int64]
    counts: NDArray[np.int64]
    first_piece: NDArray[np.int64]  # of each place
    last_piece: NDArray[np.int64]
    moments: Moments
    levels: list[NDArray[np.int64]]  # usable rows at each level, then those without one
    blanks: NDArray[np.int64]  # missing cells of each column in use, over all rows
    gaps: NDArray[np.int64]  # features by groups: missing cells in otherwise usable rows
    weight: float


def add_tallies(*tallies: Tally) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    places = np.concatenate([tally.places for tally in tallies])
    order = np.argsort(places, kind="stable")
    starts = np.flatnonzero(np.diff(places[order], prepend=-1))

    def merged(how: np.ufunc, name: str) -> NDArray[np.int64]:
        values = np.concatenate([getattr(tally, name) for tally in tallies])
        return np.asarray(how.reduceat(values[order], starts))

    return Tally(
        places=places[order[starts]],
        counts=merged(np.add, "counts"),
        first_piece=merged(np.minimum, "first_piece"),
        last_piece=merged(np.maximum, "last_piece"),
        moments=reduce(Moments.__add__, (tally.moments for tally in tallies)),
        levels=[np.sum(each, 0) for each in zip(*(t.levels for t in tallies), strict=True)],
        blanks=np.sum([tally.blanks for tally in tallies], 0),
        gaps=np.sum([tally.gaps for tally in tallies], 0),
        weight=sum(tally.weight for tally in tallies),
    )
