"""What the second pass notes of the sampling weights."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sddist.tables.records.decoding import Decoded

NAMES_A_COUNT = re.compile(r"(?i)(?:n|num|count|cnt|freq|frequency|total|cases)s?(?:[\W_].*)?")
COMPARED_ROWS = 20_000  # of each piece
SURE_REPEATS = 20  # where chance would repeat so many rows, a table that repeats none counts them


@dataclass(frozen=True)
class Repeats:
    """Rows that equal another in all but their weight. A table of counts has none."""

    fractional_weights: int = 0
    repeats: int = 0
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
        is_collapsed = not self.repeats and self.by_chance >= SURE_REPEATS
        is_named = NAMES_A_COUNT.fullmatch(weight) and not re.search("(?i)w(eigh|g)?t", weight)
        return not self.fractional_weights and (is_collapsed or bool(is_named))


@dataclass(frozen=True)
class Weights:
    """Of each group: the total weight of its usable rows, and its heaviest row."""

    total: NDArray[np.float64]
    heaviest: NDArray[np.float64]
    location: NDArray[np.int64]  # of that row; the last, if several are as heavy

    @classmethod
    def of(cls, usable: Decoded, group: NDArray[np.int16], groups: int) -> Self:
        weight = usable.role["weight"]
        total = np.bincount(group, weight * usable.role.get("count", 1), groups).astype(float)
        heaviest, location = np.zeros(groups), np.zeros(groups, np.int64)
        np.maximum.at(heaviest, group, weight)
        rows = np.flatnonzero(weight == heaviest[group])
        np.maximum.at(location, group[rows], usable.role["location"][rows].astype(np.int64))
        return cls(total, heaviest, location)

    def __add__(self, other: "Weights") -> "Weights":
        heaviest = np.maximum(self.heaviest, other.heaviest)
        locations = [np.where(one.heaviest == heaviest, one.location, 0) for one in (self, other)]
        return Weights(self.total + other.total, heaviest, np.maximum(*locations))
