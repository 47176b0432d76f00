"""What is shown of the figures that pool locations.

Their rounded rates are safe, since `cover` has kept the uncovered cells out of them. Their exact
counts are shown only if no small cell is among them.
"""

import pandas as pd

from sddist.columns import SIGNIFICANT, interval
from sddist.output.suppression.counts import COUNTS, hide, hide_all_but, is_in
from sddist.output.suppression.places import FEWEST_PERIODS
from sddist.output.suppression.secrecy import Secrets
from sddist.spec.unknown import is_unknown

GROUPS = ["group", "reference"]
# These pool other sets of locations than `cover` allows for, and `overall` answers their question.
SHARED = ["shared_sdd", *interval("shared_level"), *interval("adjusted_gap")]
TREND = [*interval("trend"), *interval("gap_trend"), "trend_p", "trend_misfit_p"]


def shown_overall(overall: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    shown = hide_all_but(overall, [*GROUPS, "step"], _is_unsound(overall, secrets))
    pools_small_cells = secrets.pools_small_cells(overall["group"])
    # Once rows drop out, the raw gap is one more sum of the reference's cells than `cover` allows.
    drops_rows = overall["rows"] < overall.groupby("group")["rows"].transform("max")
    shown = hide(shown, ["raw_gap"], pools_small_cells & drops_rows)
    return hide(shown, ["rows"], pools_small_cells)


def shown_explained(explained: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    return hide_all_but(explained, [*GROUPS, "feature"], _is_unsound(explained, secrets))


def shown_series(periods: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    """Show or hide the whole table's periods together, as a location's are."""
    has_small_period = secrets.threshold.hides(periods).groupby(periods["group"]).transform("any")
    hidden = has_small_period.astype(bool) | _is_unsound(periods, secrets)
    shown = hide_all_but(periods, ["location", *GROUPS, "period"], hidden)
    return hide(shown, COUNTS, secrets.pools_small_cells(periods["group"]))


def shown_summary(
    summary: pd.DataFrame, ranking: pd.DataFrame, series: pd.DataFrame, secrets: Secrets
) -> pd.DataFrame:
    """`ranking` and the whole table's `series` are those that are shown."""
    groups = summary["group"]
    kept = [*GROUPS, "ranked", "discoveries", "locations_differ", "trends_differ"]
    shown = hide_all_but(summary, kept, _is_unsound(summary, secrets))
    shown = hide(shown, SHARED, secrets.pools_small_cells(groups))
    hidden_periods = groups.map(series.loc[series["hidden"], "group"].value_counts())
    shown = hide(shown, TREND, hidden_periods < FEWEST_PERIODS)

    is_ranked, is_discovery = ranking["rank"].notna(), ranking["q_value"] < SIGNIFICANT
    return shown.assign(
        ranked=groups.map(is_ranked.groupby(ranking["group"]).sum()),
        discoveries=groups.map(is_discovery.groupby(ranking["group"]).sum()),
    )


def shown_robustness(
    checks: pd.DataFrame, overall: pd.DataFrame, ranking: pd.DataFrame, secrets: Secrets
) -> pd.DataFrame:
    """Hide a check whose difference from the adjusted figure would describe a few people.

    `overall` is exact, and `ranking` is the one that is shown.
    """
    threshold = secrets.threshold
    adjusted = overall[overall["step"] == "adjusted"].set_index("group").reindex(checks["group"])
    other_rows = (checks["rows"] - adjusted["rows"].to_numpy()).abs()
    # The rows of unknown group enter their checks whole, even those that are set aside.
    rate = 1 if threshold.is_amount else adjusted["rate_group"].to_numpy()
    has_few_unknown = threshold.is_small(threshold.rarer(other_rows, other_rows * rate))
    tells_of_unknown = has_few_unknown | any(map(is_unknown, set(secrets.set_aside["group"])))
    named = checks.rename(columns={"detail": "location"})
    names_hidden = is_in(named, ranking[ranking["hidden"]], "group")
    hidden = (
        _is_unsound(checks, secrets)
        | threshold.is_small(other_rows)
        | (checks["check"].str.startswith("unknown") & tells_of_unknown)
        | ((checks["check"] == "without_place") & names_hidden)
    )
    shown = hide_all_but(checks, [*GROUPS, "check"], hidden)
    # The rows of unknown group, less those that `exclusions` shows, would leave the hidden ones.
    is_telling = (other_rows != 0) | secrets.pools_small_cells(checks["group"])
    return hide(shown, ["rows"], is_telling)


def shown_subgroups(subgroups: pd.DataFrame, secrets: Secrets) -> pd.DataFrame:
    """Hide each level with a small count, and never only one: it is the total less the others."""
    fewest = secrets.threshold.fewest_in(subgroups)
    is_small = secrets.threshold.is_small(fewest)
    feature = [subgroups["group"], subgroups["feature"]]
    is_among_smallest = fewest.where(fewest > 0).groupby(feature).rank(method="first") <= 2
    hidden = is_small | (is_among_smallest & is_small.groupby(feature).transform("any"))
    names = [*GROUPS, "feature", "level"]
    shown = hide_all_but(subgroups, names, hidden | _is_unsound(subgroups, secrets))
    # One feature's levels may be made of another's, so a hidden level takes all the counts along.
    is_telling = secrets.pools_small_cells(subgroups["group"]) | hidden.any()
    # The reference's rows differ with the group that they are set against, perhaps by a few.
    references = subgroups.groupby(["feature", "level"], dropna=False)["n_reference"]
    shown = hide(shown, ["n_reference", "events_reference"], references.transform("nunique") > 1)
    return hide(shown, COUNTS, is_telling)


def _is_unsound(table: pd.DataFrame, secrets: Secrets) -> "pd.Series[bool]":
    return table["group"].isin(secrets.unsound)
