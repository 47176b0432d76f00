"""What a result holds."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sddist.columns import CURVES, EXPLAINED, OVERALL, PERIODS, TEXT, typed

FORMAT_VERSION = 1
FIRST_TABLES = ("ranking", "models", "drivers", "summary", "exclusions")  # every result has these
TABLES = (*FIRST_TABLES, "overall", "curves", "shapes", "explained", "periods")
# The report's map: an SVG path for each shape, and the location that its property `key` named.
SHAPES = {"location": TEXT, "key": TEXT, "outline": TEXT}


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    ranking: pd.DataFrame
    models: pd.DataFrame
    drivers: pd.DataFrame
    summary: pd.DataFrame
    exclusions: pd.DataFrame
    run: dict[str, Any]
    overall: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame(), OVERALL))
    curves: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame(), CURVES))
    shapes: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame(), SHAPES))
    explained: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame(), EXPLAINED))
    periods: pd.DataFrame = field(default_factory=lambda: typed(pd.DataFrame(), PERIODS))
