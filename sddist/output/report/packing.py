"""What the page's scripts are given: finished texts and positions, each distinct one once."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sddist.output.report.charts import Axis, Plot
from sddist.output.report.tables import Column


class Pool:
    """Numbers each distinct value. The page holds the values, and refers to them by number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {"": 0}  # so that nothing is also false
        self._axes: dict[Axis, int] = {}

    @property
    def values(self) -> list[Hashable]:
        return list(self._numbers)

    def add(self, value: Hashable) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    def add_each(self, values: Iterable[Hashable]) -> list[int]:
        """Number a column. It ends at its last value, since the unranked rows lack many."""
        known = self._numbers
        return _trimmed([known.setdefault(value, len(known)) for value in values])

    def plot(self, plot: Plot | None) -> int:
        if plot is None:
            return 0
        marks = (tuple(self.add_each(part or "" for part in each)) for each in plot.marks)
        return self.add((self._axis(plot.x), self._axis(plot.y), *marks))

    def column(self, column: Column) -> dict[str, Any]:
        packed = {name: getattr(column, name) for name in ("title", "kind", "key", "typical")}
        for name in ("texts", "smalls", "styles", "links"):
            packed[name] = self.add_each(getattr(column, name))
        if column.order is not None:
            # Places in the order, from 1, so that the page holds no digit that it does not show.
            _, places = np.unique(column.order, return_inverse=True)
            packed["order"] = _trimmed(np.where(np.isnan(column.order), 0, places + 1).tolist())
        return packed

    def _axis(self, axis: Axis) -> int:
        if axis not in self._axes:
            self._axes[axis] = self.add((axis.title, axis.labels, axis.rule))
        return self._axes[axis]


def _trimmed(numbers: list[int]) -> list[int]:
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers
