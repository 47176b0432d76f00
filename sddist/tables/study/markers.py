"""The markers of missing values that --na gives, to every column or to one."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Self

from sddist.tables.parsing.labels import key
from sddist.tables.study.value_labels import ValueLabels


@dataclass(frozen=True)
class Markers:
    """Markers and the names of columns are held as their keys."""

    shared: tuple[str, ...]
    by_column: dict[str, tuple[str, ...]]
    value_labels: ValueLabels = field(default_factory=ValueLabels)

    @classmethod
    def parse(cls, given: Iterable[str], columns: Iterable[str]) -> Self:
        """Take COLUMN=VALUE for one column's marker, if the text before some "=" names one."""
        known = set(map(key, columns)) - {""}
        shared: list[str] = []
        by_column: dict[str, tuple[str, ...]] = {}
        for text in given:
            column, value = _split(text, known)
            if column is None:
                shared.append(key(value))
            else:
                by_column[column] = (*by_column.get(column, ()), key(value))
        return cls(tuple(shared), by_column)

    def of(self, column: str) -> tuple[str, ...]:
        return self._meant(column, self.shared + self.by_column.get(key(column), ()))

    def shared_in(self, column: str) -> tuple[str, ...]:
        return self._meant(column, self.shared)

    def _meant(self, column: str, markers: tuple[str, ...]) -> tuple[str, ...]:
        """Add the label of each marker that is a labelled code."""
        return (*markers, *(key(self.value_labels.meaning(column, marker)) for marker in markers))


def _split(text: str, columns: Collection[str]) -> tuple[str | None, str]:
    """Return the column that a marker is for, if any, and its value. Either may hold an "="."""
    for place, character in enumerate(text):
        if character == "=" and key(text[:place]) in columns:
            return key(text[:place]), text[place + 1 :]
    return None, text
