"""The markers of missing values that --na gives, to every column or to one."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from sddist.tables.parsing.labels import key
from sddist.tables.study.value_labels import ValueLabels


@dataclass(frozen=True)
class Markers:
    """Markers and the names of columns are held as their keys."""

    shared: tuple[str, ...]
    own: dict[str, tuple[str, ...]]
    value_labels: ValueLabels = field(default_factory=ValueLabels)

    @classmethod
    def parse(cls, given: Iterable[str], columns: Iterable[str]) -> Self:
        """Take COLUMN=VALUE for one column's marker, if the text before some "=" names one."""
        known = set(map(key, columns)) - {""}
        shared: list[str] = []
        own: dict[str, tuple[str, ...]] = {}
        for text in given:
            splits = ((key(text[:i]), text[i + 1 :]) for i, c in enumerate(text) if c == "=")
            column, value = next((split for split in splits if split[0] in known), (None, text))
            if column is None:
                shared.append(key(value))
            else:
                own[column] = (*own.get(column, ()), key(value))
        return cls(tuple(shared), own)

    def of(self, column: str) -> tuple[str, ...]:
        return self._meant(column, self.shared + self.own.get(key(column), ()))

    def shared_in(self, column: str) -> tuple[str, ...]:
        return self._meant(column, self.shared)

    def _meant(self, column: str, markers: tuple[str, ...]) -> tuple[str, ...]:
        """Add the label of each marker that is a labelled code."""
        return (*markers, *(key(self.value_labels.meaning(column, marker)) for marker in markers))
