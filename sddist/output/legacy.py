"""Goes when the report no longer imports it."""

import pandas as pd


def whole_ranking(ranking: pd.DataFrame) -> pd.DataFrame:
    return ranking
