"""What a result holds."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sddist.columns import CURVES, OVERALL, typed

FORMAT_VERSION = 1
TABLES = ("ranking", "models", "drivers", "summary", "exclusions")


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
