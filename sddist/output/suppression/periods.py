"""What is shown of the figures by period.

A series, which is a location's periods or the whole table's, is shown or hidden whole. No period
can then be found by subtracting the others from a total, and no chart shows only the periods that
happened to have many events.
"""

import pandas as pd

from sddist.columns import interval
from sddist.output.suppression.counts import (
    BLURRING_FACTOR,
    COUNTS,
    KEY,
    has_both_groups,
    has_small_count,
    hide,
    hide_all_but,
    outcome_counts,
)

TREND = [*interval("trend"), "trend_p"]
FEWEST_PERIODS = 4  # a hidden series that is shorter could be solved from its total and its trend
NAMES = [*KEY, "reference", "period"]

Exposed = set[tuple[str, str]]  # the group and the step of each pooled figure that is hidden


def shown_periods(
    periods: pd.DataFrame, ranking: pd.DataFrame, exposed: Exposed, below: int
) -> pd.DataFrame:
    is_total = periods["location"].isna()
    places = _of_places(periods[~is_total], ranking, below)
    totals = _of_totals(periods[is_total], places, ranking, exposed, below)
    return pd.concat([totals, places]).sort_index().reset_index(drop=True)


def _of_places(periods: pd.DataFrame, ranking: pd.DataFrame, below: int) -> pd.DataFrame:
    # That a hidden location has periods at all would tell that it is ranked.
    shown_totals = ranking[~has_small_count(ranking, below)].set_index(KEY)[COUNTS]
    periods = periods[pd.MultiIndex.from_frame(periods[KEY]).isin(shown_totals.index)]

    in_periods = periods.groupby(KEY)[COUNTS].transform("sum")
    in_no_period = periods[KEY].join(shown_totals, on=KEY)[COUNTS] - in_periods
    is_revealing = has_small_count(periods, below) | has_small_count(in_no_period, below)
    hidden = is_revealing.groupby([periods[name] for name in KEY]).transform("any")
    return hide_all_but(periods, NAMES, hidden.astype(bool))


def _of_totals(
    totals: pd.DataFrame, places: pd.DataFrame, ranking: pd.DataFrame, exposed: Exposed, below: int
) -> pd.DataFrame:
    """`places` are the locations' series, as they are shown."""

    def in_any_period(flags: "pd.Series[bool]") -> "pd.Series[bool]":
        return flags.groupby(totals["group"]).transform("any").astype(bool)

    cell = ["group", "period"]
    subtracted = places[~places["hidden"]].astype(dict.fromkeys(COUNTS, int))
    subtracted = subtracted[has_both_groups(subtracted)].groupby(cell)[COUNTS].sum()
    in_no_shown_place = totals[COUNTS] - totals[cell].join(subtracted, on=cell)[COUNTS].fillna(0)
    leaves_small_count = in_any_period(has_small_count(in_no_shown_place, below))

    is_large = outcome_counts(totals).min(1) >= BLURRING_FACTOR * below
    is_blurred = ~in_any_period(pd.Series(~is_large, totals.index))
    # The periods add up to the pooled steps.
    is_exposed = totals["group"].isin([group for group, step in exposed if step != "raw"])
    has_small_period = in_any_period(has_small_count(totals, below))
    hidden = has_small_period | is_exposed | (leaves_small_count & ~is_blurred)
    shown = hide_all_but(totals, NAMES, hidden)

    # Exact counts could be set against the ranking's and against other groups', so they are shown
    # only where nothing else is hidden.
    in_ranking = ranking[has_both_groups(ranking)].groupby("group")[COUNTS].sum()
    in_no_period = (in_ranking - totals.groupby("group")[COUNTS].sum()).dropna()
    hides_anything = places["hidden"].any() or any(
        has_small_count(table, below).any() for table in (ranking, in_no_period)
    )
    return hide(shown, COUNTS, leaves_small_count | bool(hides_anything))
