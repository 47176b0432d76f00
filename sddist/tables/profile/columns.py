"""What one column holds. Profiles add, and their sum is the same in any order."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sddist.notices.quoting import quoted
from sddist.tables import limits

Key = TypeVar("Key")
STRAYS = 12
FEW = 20  # this many distinct values prove nothing about a column
UNIT_WORDS = 3  # with more, numbers followed by words are names, as in "12 Main"


class Example(NamedTuple):
    value: str
    file: str

    def cite(self, column: str) -> str:
        return f"{self.file}: column {column!r} has {quoted([self.value])}"


@dataclass
class ColumnProfile:
    """Counts of rows, and an example of each thing that may need a decision or a message.

    Examples are kept under: "any"; "text", which is no number or date; "number"; "date";
    "not X", which refutes the decimal mark or date order X; "either number" and "either date",
    which the marks or orders read differently; "unit X"; "no unit"; "short year"; "leading zero";
    "fraction"; "time", within a date; "negative"; "infinite"; and "word X" for the unit X.
    """

    spellings: Counter[str] | None = field(default_factory=Counter)  # None if too many to count
    files: dict[str, str] = field(default_factory=dict)  # where each of a few spellings is found
    examples: dict[str, Example] = field(default_factory=dict)
    strays: set[str] = field(default_factory=set)  # all the "text" values, if they are few
    negatives: set[float] = field(default_factory=set)  # all of them, if they are few
    negative_rows: int = 0
    numbers: int = 0
    dates: int = 0
    texts: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0
    has_repeats: bool = False  # within some batch, where there are too many spellings to count
    # Values such as "64 years" are in none of the above, until `settled` takes one of two views.
    worded: "tuple[ColumnProfile, ColumnProfile] | None" = None  # as numbers, and as text

    @property
    def repeats(self) -> bool:
        counts = (rows for spelling, rows in (self.spellings or {}).items() if spelling)
        return self.has_repeats or max(counts, default=0) > 1

    def add(self, other: "ColumnProfile", most: int) -> None:
        if self.spellings is not None and other.spellings is not None:
            self.spellings.update(other.spellings)
        if other.spellings is None or len(self.spellings or ()) > most:
            self.spellings = None
        self.files = _least(self.files, other.files) if self.spellings else {}
        self.examples = _least(self.examples, other.examples)
        self.strays = set(sorted(self.strays | other.strays)[: STRAYS + 1])
        self.negatives = set(sorted(self.negatives | other.negatives)[: STRAYS + 1])
        self.negative_rows += other.negative_rows
        self.numbers += other.numbers
        self.dates += other.dates
        self.texts += other.texts
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.total += other.total
        self.has_repeats |= other.repeats
        if other.worded:
            self.worded = self.worded or (ColumnProfile(), ColumnProfile())
            for view, more in zip(self.worded, other.worded, strict=True):
                view.add(more, most)

    def noted(self, kind: str) -> dict[str, Example]:
        """Return the examples kept under "kind X", by X."""
        found = (what.partition(" ") for what in self.examples)
        return {x: self.examples[f"{kind} {x}"] for start, _, x in found if start == kind and x}

    def settled(self) -> "ColumnProfile":
        """Decide whether values such as "64 years" are measurements or levels."""
        if not self.worded:
            return self
        as_numbers, as_text = self.worded
        words, others = as_numbers.noted("word"), self.numbers + self.dates + self.texts
        if self.spellings is not None and len(self.spellings) <= FEW:
            are_measured = len(words) == 1 and not others
        else:  # a few units may be mixed up, but 12A and 12B are codes
            are_units = len(words) == 1 or (len(words) <= UNIT_WORDS and min(map(len, words)) > 1)
            are_measured = are_units and as_text.texts > others
        column = deepcopy(self)
        column.add(as_numbers if are_measured else as_text, limits.SPELLINGS)
        column.worded = None
        return column


def _least(one: Mapping[str, Key], other: Mapping[str, Any]) -> dict[str, Key]:
    return {**one, **{name: min(one.get(name, item), item) for name, item in other.items()}}
