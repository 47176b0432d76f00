"""The words and labels that the terminal, the notebook, the plots and the report share."""

import re
from collections.abc import Sequence

import pandas as pd

from sddist.output.figures import HIDDEN
from sddist.output.suppression import Total

CAVEAT = "These are associations, given the features supplied: no proof of unequal treatment."
NOT_JUSTIFIED = "Explained does not mean justified."
NOISE = "The differences between these locations could be chance, so single none of them out."
SYNTHETIC = "This data is synthetic: it describes no real place or person."
DEMO_INPUT = "synthetic patient registry"
ANSWERS = {"true", "false", "yes", "no", "y", "n"}
CODE = re.compile(r"[-<>\d][\W\d_]*")  # such as 7, 01 / 003 or <18
OPPOSITE = (
    "The gap in points and the odds ratio point opposite ways. That happens where the gap changes "
    "direction between people or places, since the two weigh them differently."
)


def columns(named: str | Sequence[str]) -> str:
    return named if isinstance(named, str) else " and ".join(named)


def spelled(label: str, column: str | Sequence[str], between: str = " = ") -> str:
    """Give a label its column's name, if alone it would not read as a name: "white = 0"."""
    is_bare = label.lower() in ANSWERS or CODE.fullmatch(label)
    return f"{columns(column)}{between}{label}" if is_bare else label


def distinct_names(ranking: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's location by name, with its code where two locations share the name."""
    names = ranking["location_name"]
    distinct = names[~ranking["location"].duplicated()]
    is_shared = names.isin(distinct[distinct.duplicated()])
    return names.mask(is_shared, names + " (" + ranking["location"] + ")")


def listed(items: Sequence[str], most: int | None = None) -> str:
    """Write "a, b and c", or past `most` items, "a, b and 5 more"."""
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def more_or_less(gap: float) -> str:
    return "more" if gap > 0 else "less"


def total(count: Total) -> str:
    if count.whole:
        return f"{count.rows:,}"
    return f"over {count.rows:,}" if count.rows else HIDDEN
