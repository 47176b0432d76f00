"""What the page's scripts are given: finished texts and positions, each distinct one once."""

from collections.abc import Hashable, Sequence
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

    def add_rows(self, values: Sequence[Hashable]) -> int:
        """Add a value for each row, as the distinct values and each row's number among them."""
        distinct = tuple(dict.fromkeys(["", *values]))
        numbers = dict(zip(distinct, range(len(distinct)), strict=True))
        return self.add((distinct, _trimmed(list(map(numbers.__getitem__, values)))))

    def plot(self, plot: Plot | None) -> int:
        if plot is None:
            return 0
        marks = (_trimmed([self.add(part or "") for part in each]) for each in plot.marks)
        return self.add((self._axis(plot.x), self._axis(plot.y), *marks))

    def column(self, column: Column, is_sorted_by: bool = False) -> dict[str, Any]:
        packed = {name: getattr(column, name) for name in ("title", "kind", "key", "typical")}
        for name in ("texts", "smalls", "styles", "links"):
            packed[name] = self.add_rows(getattr(column, name))
        if is_sorted_by and column.order is not None:
            # Places in the order, from 1, so that the page holds no digit that it does not show.
            _, places = np.unique(column.order, return_inverse=True)
            packed["order"] = _trimmed(np.where(np.isnan(column.order), 0, places + 1).tolist())
        return packed

    def _axis(self, axis: Axis) -> int:
        if axis not in self._axes:
            self._axes[axis] = self.add((axis.title, axis.labels, axis.rule))
        return self._axes[axis]


def _trimmed(numbers: list[int]) -> tuple[int, ...]:
    """End at the last value. The unranked rows come last, and lack many."""
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)
