"""What is shown of each location. A hidden row shows nothing that depends on its hidden count."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import RISK, interval
from sddist.inference.significance import benjamini_hochberg
from sddist.output.suppression import rounding
from sddist.output.suppression.counts import (
    COUNTS,
    KEY,
    SIDES,
    has_both_groups,
    has_side_in,
    hide,
    hide_all_but,
    is_in,
)
from sddist.output.suppression.cover import SMALL_COUNTS
from sddist.output.suppression.nights import score_columns
from sddist.output.suppression.secrecy import Secrets

NAMES = [*KEY, "reference", "location_name"]
STATUS = "hidden"
NOTE = "Small counts are hidden."
TESTS = {"p_value": "q_value", "odds_ratio_p": "odds_ratio_q", "trend_p": "trend_q"}
TREND = [*interval("trend"), "trend_p", "trend_q"]
FEWEST_PERIODS = 4  # a hidden series that is shorter could be solved from its total and its trend


def shown_ranking(
    exact: pd.DataFrame, secrets: Secrets, options: Mapping[str, Any]
) -> pd.DataFrame:
    threshold = secrets.threshold
    hidden = threshold.hides(exact) | has_side_in(exact, secrets.withheld)
    shown = hide_all_but(exact, [*NAMES, *COUNTS], hidden)
    for side in SIDES:
        rows, events = exact[f"n_{side}"], exact[f"events_{side}"]
        is_withheld = is_in(exact, secrets.withheld, side)
        hides_rows = threshold.is_small(rows) | (is_withheld & is_in(exact, secrets.few_rows, side))
        hides_events = threshold.hides_events(rows, events) | (is_withheld & (events > 0))
        shown = hide(shown, [f"n_{side}"], hides_rows)
        shown = hide(shown, [f"events_{side}"], hides_events)
    shown = without_biased_estimates(shown, secrets.unsound, options)
    shown = hide(shown, TREND, has_side_in(exact, _short_hidden_series(secrets)))
    # A comparison that was set aside has no test, but was left out for its events all the same.
    was_set_aside = (exact["status"] == SMALL_COUNTS) & has_both_groups(exact)
    shown = shown.assign(
        status=exact["status"].mask(hidden, STATUS),
        note=exact["note"].mask(hidden, NOTE),
        **{
            q: _q_values(shown.loc[exact[p].notna() | was_set_aside, p], shown[q])
            for p, q in TESTS.items()
        },
    )
    # Even its place in the file would put a hidden score between two known ones.
    return _renumbered(shown).sort_values(["rank", "group", "location"], ignore_index=True)


def without_biased_estimates(
    ranking: pd.DataFrame, unsound: list[str], options: Mapping[str, Any]
) -> pd.DataFrame:
    """Hide what is drawn toward an unsound overall figure, but for the ranking's score."""
    shrunken = ranking.filter(like="_shrunk").columns.difference([*score_columns(options)])
    return hide(ranking, shrunken, ranking["group"].isin(unsound))


def shown_series(periods: pd.DataFrame, ranking: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    """Show or hide each location's periods whole. `ranking` is the one that is shown.

    No period can then be found by subtracting the others from the total, and no chart shows only
    the periods that happened to have many events.
    """
    # That a hidden location has periods at all would tell that it is ranked.
    periods = rows_of_shown(periods, ranking)
    periods = periods[~has_side_in(periods, secrets.set_aside, ["period"])]
    names = [*KEY, "reference", "period"]
    return hide_all_but(periods, names, has_side_in(periods, secrets.pooled))


def rows_of_shown(table: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    return table.merge(ranking.loc[~ranking["hidden"], KEY], on=KEY)


def shown_curves(curves: pd.DataFrame, ranking: pd.DataFrame, is_amount: bool) -> pd.DataFrame:
    shown = rows_of_shown(curves, ranking)
    risk = rounding.rate(shown["value"], is_amount)
    return shown.assign(
        value=shown["value"].mask(shown["feature"] == RISK, risk),
        rate_group=rounding.rate(shown["rate_group"], is_amount, digits=2),
        rate_reference=rounding.rate(shown["rate_reference"], is_amount, digits=2),
    )


def shown_exclusions(exclusions: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    sums_few_rows = (exclusions["reason"] == SMALL_COUNTS) & is_in(
        exclusions, secrets.few_rows, "group"
    )
    is_small = secrets.threshold.is_small(exclusions["rows"])
    return hide(exclusions, ["rows"], is_small | sums_few_rows)


def _short_hidden_series(secrets: Secrets) -> pd.DataFrame:
    periods = secrets.kept.groupby(KEY).size().rename("periods")
    return secrets.pooled[secrets.pooled.join(periods, on=KEY)["periods"] < FEWEST_PERIODS]


def _q_values(tested: "pd.Series[float]", shown_q: "pd.Series[float]") -> "pd.Series[float]":
    """Adjust the p-values of these rows as if each hidden one were 1.

    A q-value is often another row's p-value, scaled, and that row may be hidden. To leave hidden
    rows out would select on the events, and make false discoveries. This errs the other way.
    """
    if tested.empty:
        return shown_q
    cautious = pd.Series(benjamini_hochberg(tested.fillna(1.0).to_numpy()), tested.index)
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
