"""What is shown of each location. A hidden row shows nothing that depends on its hidden count."""

import numpy as np
import pandas as pd

from sddist.columns import RISK, interval
from sddist.inference.significance import benjamini_hochberg
from sddist.output.suppression import rounding
from sddist.output.suppression.counts import (
    COUNTS,
    KEY,
    SIDES,
    has_small_count,
    has_small_outcome,
    hide,
    hide_all_but,
    is_small,
)
from sddist.output.suppression.periods import FEWEST_PERIODS, TREND

NAMES = [*KEY, "reference", "location_name"]
STATUS = "hidden"
NOTE = "Small counts are hidden."
TESTS = {"p_value": "q_value", "odds_ratio_p": "odds_ratio_q", "trend_p": "trend_q"}


def shown_ranking(exact: pd.DataFrame, shown_periods: pd.DataFrame, below: int) -> pd.DataFrame:
    hidden = has_small_count(exact, below)
    shown = hide_all_but(exact, [*NAMES, *COUNTS], hidden)
    for side in SIDES:
        rows, events = exact[f"n_{side}"], exact[f"events_{side}"]
        shown = hide(shown, [f"n_{side}"], is_small(rows, below))
        shown = hide(shown, [f"events_{side}"], has_small_outcome(events, rows, below))
    shown = hide(shown, [*TREND, "trend_q"], ~_may_show_trend(exact, shown_periods))
    shown = shown.assign(
        status=exact["status"].mask(hidden, STATUS),
        note=exact["note"].mask(hidden, NOTE),
        **{q: _q_values(exact[p], shown[p], shown[q]) for p, q in TESTS.items()},
    )
    # Even its place in the file would put a hidden score between two known ones.
    return _renumbered(shown).sort_values(["rank", "group", "location"], ignore_index=True)


def rows_of_shown(table: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    return table.merge(ranking.loc[~ranking["hidden"], KEY], on=KEY)


def shown_curves(curves: pd.DataFrame, ranking: pd.DataFrame, hides_total: bool) -> pd.DataFrame:
    """The pooled model's risk is, without features, the rate of the whole table."""
    shown = rows_of_shown(curves, ranking)
    along_risk = shown["feature"] == RISK
    shown = shown.assign(
        value=shown["value"].mask(along_risk, rounding.rate(shown["value"])),
        rate_group=rounding.rate(shown["rate_group"], digits=2),
        rate_reference=rounding.rate(shown["rate_reference"], digits=2),
    )
    return shown[~along_risk] if hides_total else shown


def _may_show_trend(ranking: pd.DataFrame, periods: pd.DataFrame) -> "pd.Series[bool]":
    """A location without a series of periods may have a short one, with small counts in it."""
    series = periods.groupby(KEY)["hidden"].agg(["any", "size"])
    safe = series.index[~series["any"] | (series["size"] >= FEWEST_PERIODS)]
    return pd.Series(pd.MultiIndex.from_frame(ranking[KEY]).isin(safe), ranking.index)


def _q_values(
    exact_p: "pd.Series[float]", shown_p: "pd.Series[float]", shown_q: "pd.Series[float]"
) -> "pd.Series[float]":
    """Adjust as if each hidden test had p = 1.

    A q-value is often another row's p-value, scaled, and that row may be hidden. To leave hidden
    rows out would select on the events, and make false discoveries. This errs the other way.
    """
    tested = shown_p[exact_p.notna()].fillna(1.0)
    if tested.empty:
        return shown_q
    cautious = pd.Series(benjamini_hochberg(tested.to_numpy()), tested.index)
    return shown_q.clip(lower=cautious.reindex(shown_q.index))


def _renumbered(ranking: pd.DataFrame) -> pd.DataFrame:
    """Count only the shown rows in ranks and grades, since a skipped number places a hidden row."""
    ranked = ranking.dropna(subset="rank")
    numbers = pd.DataFrame(index=ranking.index, columns=[*interval("rank")], dtype="Int64")
    for _, rows in ranked.groupby("group"):
        ranks = np.sort(rows["rank"].to_numpy(int))
        rank, low, high = (rows[name].to_numpy(int) for name in interval("rank"))
        numbers.loc[rows.index] = np.column_stack(
            [
                ranks.searchsorted(rank) + 1,
                ranks.searchsorted(low) + 1,
                ranks.searchsorted(high, side="right"),
            ]
        )
    grades = ranking["grade"].astype(float).groupby(ranking["group"]).rank(method="dense")
    return ranking.assign(
        **{name: numbers[name] for name in interval("rank")}, grade=grades.astype("Int64")
    )
