"""The words and labels that the terminal, the notebook, the plot and the report share."""

from typing import Any

import pandas as pd

from sddist.output.figures import HIDDEN
from sddist.output.suppression import Total
from sddist.spec import PAIR

CAVEAT = "These are associations, given the features supplied: no proof of unequal treatment."
NOISE = "The differences between these locations could be noise, so single none of them out."
SYNTHETIC = "This data is synthetic: it describes no real place or person."
DEMO_INPUT = "synthetic patient registry"
PAIR_TITLE = "The other data set compared with the reference"
ANSWERS = {"true", "false", "yes", "no", "y", "n"}
CLEAR, UNCLEAR = "Clear difference", "Not clear"
OPPOSITE = (
    "The gap in points and the odds ratio point opposite ways. That happens where the gap changes "
    "direction between people or places, since points give more say to those whose risk is near "
    "even, and the two weigh places differently."
)
OPPOSITE_HERE = (
    "The gap and the odds ratio point opposite ways, since they weigh people differently, and the "
    "odds ratio is drawn toward other locations."
)


def is_pair(run: dict[str, Any]) -> bool:
    return bool(run["options"]["group"] == PAIR["group"])


def is_synthetic(run: dict[str, Any]) -> bool:
    return bool(run["input"]["names"] == [DEMO_INPUT])


def has_features(run: dict[str, Any]) -> bool:
    return len(run["encoding"]["terms"]) > 1


def date_features(run: dict[str, Any]) -> set[str]:
    return {feature["name"] for feature in run["encoding"]["numeric"] if feature["date_format"]}


def event(run: dict[str, Any]) -> str:
    options, values = run["options"], " or ".join(run["outcome"]["positive"])
    text = options["outcome"] + (f" = {values}" if values and not options.get("trials") else "")
    return f"{text} by {options['horizon']:g} {options['time']}" if options.get("time") else text


def columns(named: str | list[str]) -> str:
    return named if isinstance(named, str) else " and ".join(named)


def spelled(label: str, column: str | list[str], between: str = " = ") -> str:
    """Give a label its column's name, if alone it would not read as a name: "white = 0"."""
    is_bare = label.lower() in ANSWERS or not any(map(str.isalpha, label))
    return f"{columns(column)}{between}{label}" if is_bare else label


def distinct_names(ranking: pd.DataFrame) -> "pd.Series[str]":
    """Return each row's location by name, with its code where two locations share the name."""
    names = ranking["location_name"]
    distinct = names[~ranking["location"].duplicated()]
    is_shared = names.isin(distinct[distinct.duplicated()])
    return names.mask(is_shared, names + " (" + ranking["location"] + ")")


def listed(items: list[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def total(count: Total) -> str:
    if count.whole:
        return f"{count.rows:,}"
    return f"over {count.rows:,}" if count.rows else HIDDEN
