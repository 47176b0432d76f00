"""Signs that a table is not what the options say: counts as weights, or two places of one name."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sddist.tables.profile.decisions import Codebook
from sddist.tables.records.decoding import Decoded

NAMES_A_COUNT = re.compile(r"(?i)(?:n|num|count|cnt|freq|frequency|total|cases)s?(?:[\W_].*)?")
NAMES_A_PLACE = re.compile(r"(?i)state|province|region|country|county|district|fips")
COMPARED_ROWS = 20_000  # of each piece
SURE_REPEATS = 20  # where chance would repeat so many rows, a table that repeats none counts them
SIZEABLE = 20  # rows of a location; fewer may share a value by chance
MOST_SPLIT = 1 / 3  # of the locations; about a quarter of US counties' names are in two states


@dataclass(frozen=True)
class Repeats:
    """Rows that equal another in all but their weight. A table of counts has none."""

    fractional_weights: int = 0
    found: int = 0
    by_chance: float = 0  # were the columns independent

    @classmethod
    def of(cls, usable: Decoded) -> Self:
        weight = usable.role["weight"]
        if fractional := int(np.count_nonzero(weight != np.rint(weight))):
            return cls(fractional)
        columns = [usable.role[role] for role in ("location", "group", "outcome")]
        rows = min(len(usable), COMPARED_ROWS)
        kind, pairs = np.zeros(rows, np.int64), rows * (rows - 1) / 2
        for values in (*columns, *usable.feature.values()):
            _, index, counts = np.unique(values[:rows], return_inverse=True, return_counts=True)
            pairs *= np.sum(counts * (counts - 1)) / max(rows * (rows - 1), 1)
            kind = np.unique(kind * len(counts) + index, return_inverse=True)[1]
        return cls(0, rows - len(np.unique(kind)), pairs)

    def __add__(self, other: "Repeats") -> "Repeats":
        return Repeats(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def suggest_counts(self, weight: str) -> bool:
        is_collapsed = not self.found and self.by_chance >= SURE_REPEATS
        is_named = NAMES_A_COUNT.fullmatch(weight) and not re.search("(?i)w(eigh|g)?t", weight)
        return not self.fractional_weights and (is_collapsed or bool(is_named))


@dataclass(frozen=True)
class Span:
    """The least and greatest value of a feature within each location."""

    low: NDArray[np.float32]
    high: NDArray[np.float32]

    @classmethod
    def of_features(cls, usable: Decoded, book: Codebook) -> dict[str, Self]:
        """Follow the features that could be a larger place, such as the location's state."""
        spans, location = {}, usable.role["location"].astype(np.intp)
        for name in (*book.categorical, *filter(NAMES_A_PLACE.search, book.numeric)):
            values = usable.feature[name].astype(np.float32)
            has_value = ~usable.blank_feature[name]
            rows = slice(None) if has_value.all() else has_value
            low = np.full(len(book.locations.names), np.inf, np.float32)
            high = -low
            np.minimum.at(low, location[rows], values[rows])
            np.maximum.at(high, location[rows], values[rows])
            spans[name] = cls(low, high)
        return spans

    def __add__(self, other: "Span") -> "Span":
        return Span(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def split_locations(self, rows: NDArray[np.int64]) -> NDArray[np.intp]:
        """Return the few locations with two values, if the feature is otherwise one of places."""
        split = np.flatnonzero(self.low < self.high)
        _, whole = np.unique(
            self.low[(self.low == self.high) & (rows >= SIZEABLE)], return_counts=True
        )
        # A rare flag is constant within most locations too, but it is the same in them all.
        differs_by_place = whole.max(initial=0) < 0.9 * whole.sum()
        are_few = len(split) <= MOST_SPLIT * (len(split) + whole.sum())
        return split if differs_by_place and are_few else split[:0]
