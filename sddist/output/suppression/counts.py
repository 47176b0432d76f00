"""Which counts are small, and how a figure is hidden."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

KEY = ["location", "group"]
SIDES = ("group", "reference")
COUNTS = ["n_group", "n_reference", "events_group", "events_reference"]
# Figures are rounded to about a thousandth. So one that rests on this many times the threshold, of
# events and of non-events, is blurred by more than any hidden count.
BLURRING_FACTOR = 1000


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
