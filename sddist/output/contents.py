"""What a result holds."""

from dataclasses import dataclass, field

import pandas as pd

from sddist import columns
from sddist.columns import TEXT, Columns, typed
from sddist.output.record import Run

# The report's map: an SVG path for each shape, and the location that its property `key` named.
SHAPES = {"location": TEXT, "key": TEXT, "outline": TEXT}
# The counts against which suppression is judged, whenever the result is drawn.
CELLS = {
    **{"location": TEXT, "group": TEXT, "period": "float64"},
    **{"rows": "int64", "events": "int64", "set_aside": "bool"},
}
COLUMNS: dict[str, Columns] = {
    "ranking": columns.RANKING,
    "models": {},  # this and the exclusions have never gained a column
    "drivers": columns.DRIVERS,
    "summary": columns.SUMMARY,
    "exclusions": {},
    "overall": columns.OVERALL,
    "curves": columns.CURVES,
    "shapes": SHAPES,
    "explained": columns.EXPLAINED,
    "periods": columns.PERIODS,
    "robustness": columns.ROBUSTNESS,
    "subgroups": columns.SUBGROUPS,
    "cells": CELLS,
}
TABLES = tuple(COLUMNS)
CSV_TABLES = ("ranking", "overall", "explained", "periods", "robustness", "subgroups")


def empty_table(name: str) -> pd.DataFrame:
    return typed(pd.DataFrame(), COLUMNS[name])


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    ranking: pd.DataFrame
    models: pd.DataFrame
    drivers: pd.DataFrame
    summary: pd.DataFrame
    exclusions: pd.DataFrame
    run: Run
    overall: pd.DataFrame = field(default_factory=lambda: empty_table("overall"))
    curves: pd.DataFrame = field(default_factory=lambda: empty_table("curves"))
    shapes: pd.DataFrame = field(default_factory=lambda: empty_table("shapes"))
    explained: pd.DataFrame = field(default_factory=lambda: empty_table("explained"))
    periods: pd.DataFrame = field(default_factory=lambda: empty_table("periods"))
    robustness: pd.DataFrame = field(default_factory=lambda: empty_table("robustness"))
    subgroups: pd.DataFrame = field(default_factory=lambda: empty_table("subgroups"))
    cells: pd.DataFrame = field(default_factory=lambda: empty_table("cells"))
