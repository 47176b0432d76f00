"""Which counts are small, and how a figure is hidden."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

KEY = ["location", "group"]
SIDES = ("group", "reference")
COUNTS = ["n_group", "n_reference", "events_group", "events_reference"]

# With any of these options, the figures rest on what each person's row holds.
DETAILS = ("features", "exclude", "weight", "amount", "time")


class Threshold(NamedTuple):
    """Counts from 1 to `below` - 1 are small. The methods take arrays and columns alike."""

    below: int  # 0 if nothing is hidden
    is_amount: bool = False
    can_be_rebuilt: bool = False  # the table is no more than counts, of which readers have most

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        is_of_counts = options.get("trials") or options.get("count")
        has_details = any(map(options.get, DETAILS))
        can_be_rebuilt = bool(is_of_counts or not has_details)
        return cls(options["suppress_below"] or 0, bool(options["amount"]), can_be_rebuilt)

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


def is_in(table: pd.DataFrame, chosen: pd.DataFrame, side: str, by: Sequence[str] = ()) -> Any:
    """Tell which comparisons have this side among the chosen cells."""
    keys = pd.MultiIndex.from_frame(table[["location", side, *by]])
    return pd.Series(keys.isin(pd.MultiIndex.from_frame(chosen[[*KEY, *by]])), table.index)


def has_side_in(table: pd.DataFrame, chosen: pd.DataFrame, by: Sequence[str] = ()) -> Any:
    return is_in(table, chosen, "group", by) | is_in(table, chosen, "reference", by)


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
