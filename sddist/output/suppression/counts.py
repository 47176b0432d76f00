"""Which counts are small, and how a figure is hidden."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

KEY = ["location", "group"]
SIDES = ("group", "reference")
COUNTS = ["n_group", "n_reference", "events_group", "events_reference"]
# Figures are rounded to about a thousandth. So one that rests on this many times the threshold, of
# events and of non-events, is blurred by more than any hidden count.
BLURRING_FACTOR = 1000


class Threshold(NamedTuple):
    """Counts from 1 to `below` - 1 are small. The methods take arrays and columns alike."""

    below: int  # 0 if nothing is hidden
    is_amount: bool

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        return cls(options["suppress_below"] or 0, bool(options["amount"]))

    def is_small(self, counts: Any) -> Any:
        return (counts > 0) & (counts < self.below)

    def rarer(self, rows: Any, events: Any) -> Any:
        """Count the rarer outcome. A mean rests on the amounts above zero, and on no others."""
        return events if self.is_amount else np.minimum(events, rows - events)

    def fewest(self, rows: Any, events: Any) -> Any:
        """Return a cell's smallest count other than zero, or 0 if the cell is empty."""
        rarer = self.rarer(rows, events)
        return rarer + rows * (rarer == 0)

    def hides_cell(self, rows: Any, events: Any) -> Any:
        return self.is_small(self.fewest(rows, events))

    def hides_events(self, rows: Any, events: Any) -> Any:
        """No events at all is said plainly: that gives no count of rows away."""
        return self.hides_cell(rows, events) & (events > 0)

    def fewest_in(self, table: pd.DataFrame) -> "pd.Series[int]":
        """Return the smallest count, other than zero, of each row's two sides."""
        sides = [self.fewest(table[f"n_{side}"], table[f"events_{side}"]) for side in SIDES]
        counts = pd.concat(sides, axis="columns")
        return counts.where(counts > 0).min(axis="columns").fillna(0).astype(int)

    def hides(self, table: pd.DataFrame) -> "pd.Series[bool]":
        return self.is_small(self.fewest_in(table)).astype(bool)


def is_small(counts: Any, below: int | None) -> Any:
    return (counts > 0) & (counts < (below or 0))


def has_small_outcome(events: Any, rows: Any, below: int) -> Any:
    """No events at all is said plainly: that gives no count of rows away."""
    return is_small(events, below) | ((events > 0) & is_small(rows - events, below))


def outcome_counts(table: pd.DataFrame) -> NDArray[np.int64]:
    """Return (rows, 4): the events of the group and of the reference, then their non-events."""
    events = table[[f"events_{side}" for side in SIDES]].to_numpy(np.int64)
    rows = table[[f"n_{side}" for side in SIDES]].to_numpy(np.int64)
    return np.hstack([events, rows - events])


def fewest(table: pd.DataFrame) -> "pd.Series[int]":
    """Return each row's smallest count of events or non-events, other than zero; 0 if none."""
    smallest = np.ma.masked_equal(np.abs(outcome_counts(table)), 0).min(1).filled(0)
    return pd.Series(smallest, table.index)


def has_small_count(table: pd.DataFrame, below: int | None) -> "pd.Series[bool]":
    small: pd.Series[bool] = is_small(fewest(table), below)
    return small


def has_both_groups(table: pd.DataFrame) -> "pd.Series[bool]":
    return (table["n_group"] > 0) & (table["n_reference"] > 0)


def hide(table: pd.DataFrame, columns: Iterable[str], where: Any) -> pd.DataFrame:
    """Make these columns null in the chosen rows."""
    if not where.any():
        return table
    chosen = table[list(columns)]
    chosen = chosen.astype(dict.fromkeys(chosen.select_dtypes("integer").columns, "Int64"))
    return table.assign(**{str(name): column.mask(where) for name, column in chosen.items()})


def hide_all_but(table: pd.DataFrame, kept: Iterable[str], where: Any) -> pd.DataFrame:
    """Mark rows `hidden`. What they keep is named, so that a new column is hidden by default."""
    return hide(table, table.columns.drop(list(kept)), where).assign(hidden=where)
