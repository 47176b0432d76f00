"""The columns of a result's tables, and how the score that orders a ranking is read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

SIGNIFICANT = 0.05  # every verdict: a discovery, "locations differ", versus_typical
TEXT = pd.StringDtype(na_value=np.nan)
Columns = dict[str, Any]


def _of(kind: Any, *names: str) -> Columns:
    return dict.fromkeys(names, kind)


def interval(name: str) -> tuple[str, str, str]:
    return name, f"{name}_low", f"{name}_high"


def named_interval(name: str, three: Any) -> dict[str, Any]:
    """Name an estimate and the two ends of its interval."""
    return dict(zip(interval(name), three, strict=True))


def for_amounts(name: str) -> str:
    """Name the twin that holds a figure in place of an odds ratio, under --amount."""
    return name.replace("odds_ratio", "mean_ratio")


def _with_twins(columns: Columns) -> Columns:
    return columns | {for_amounts(name): kind for name, kind in columns.items()}


RANKING = {
    **_of("Int64", *interval("rank")),
    **_of(TEXT, "location", "group", "reference", "status", "note"),
    **_of("int64", "n_group", "n_reference", "events_group", "events_reference"),
    **_of("float64", "sdd", *interval("sdd_calibrated"), "p_value", "q_value"),
    **_of("float64", "raw_gap", *interval("adjusted_gap")),
    "top_driver": TEXT,
    **_of("float64", "rate_group", "rate_reference", "rate_expected"),
    **_of("float64", *interval("odds_ratio"), "odds_ratio_p", "odds_ratio_q"),
    **_of("float64", *interval("odds_ratio_shrunk")),
    **{"versus_typical": TEXT, "grade": "Int64", "location_name": TEXT},
    **_of("float64", "own_share", *interval("excess"), "e_value_limit"),
    **_of("float64", *interval("trend"), "trend_p", "trend_q"),
    **_of("float64", *interval("gap_shrunk"), *interval("excess_shrunk")),
    **_of("float64", *interval("rate_ratio_shrunk")),
}
DRIVERS = {
    **_of(TEXT, "location", "group", "feature"),
    **{"share": "float64", "direction": "int64", "term": TEXT},
}
SUMMARY = {
    **_of(TEXT, "group", "reference"),
    **_of("int64", "ranked", "discoveries"),
    **_of("float64", "shared_sdd", *interval("shared_level"), *interval("adjusted_gap")),
    **{"heterogeneity_p": "float64", "locations_differ": "bool"},
    **_of("float64", *interval("trend"), "trend_p", "trend_misfit_p"),
    **{"trends_differ": "boolean", "typical_odds_ratio": "float64"},
    **_of("float64", "order_p", *interval("gap_trend")),
}
OVERALL = {
    **_of(TEXT, "group", "reference", "step"),
    **_of("float64", *interval("odds_ratio"), "rate_group", "rate_expected", *interval("gap")),
    **_of("int64", "rows", "locations"),
    **_of("float64", "p_value", *interval("rate_ratio"), *interval("excess")),
    **_of("float64", "e_value", "e_value_limit", "raw_gap"),
}
EXPLAINED = {
    **_of(TEXT, "group", "reference", "feature"),
    **_of("float64", *interval("gap")),
}
PERIODS = {
    **_of(TEXT, "location", "group", "reference"),
    "period": "float64",
    **_of("int64", "n_group", "n_reference"),
    **_of("float64", "rate_group", "rate_expected", *interval("odds_ratio")),
    **_of("int64", "events_group", "events_reference"),
}
ROBUSTNESS = {
    **_of(TEXT, "group", "reference", "check", "detail"),
    "rows": "int64",
    **_of("float64", *interval("gap"), *interval("odds_ratio")),
}
SUBGROUPS = {
    **_of(TEXT, "group", "reference", "feature", "level"),
    **_of("int64", "n_group", "n_reference", "events_group", "events_reference"),
    **_of("float64", "rate_group", "rate_expected", *interval("gap"), *interval("odds_ratio")),
    **_of("float64", "differs_p", "differs_q"),
}
RANKING, SUMMARY, OVERALL, PERIODS, ROBUSTNESS, SUBGROUPS = map(
    _with_twins, (RANKING, SUMMARY, OVERALL, PERIODS, ROBUSTNESS, SUBGROUPS)
)
# Each ranked comparison's two fitted rates, along its top driver or, for the level, along RISK.
# A point has a `level` if the feature is categorical, and a `value` otherwise.
CURVES = {
    **_of(TEXT, "location", "group", "feature", "level"),
    **_of("float64", "value", "rate_group", "rate_reference"),
}
LEVEL = "(level)"  # the driver that is no feature: a gap across the board
RISK = "(risk)"  # the probability of an event that the pooled model predicts


def typed(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Return exactly these columns, in their order and types. An absent one is null."""
    frame = frame.reindex(columns=list(columns)).reset_index(drop=True)
    for name, kind in frame.dtypes.items():
        if kind != columns[str(name)]:
            frame[name] = frame[name].astype(columns[str(name)])
    return frame


def labelled(labels: Sequence[str], index: Any) -> Any:
    """Look labels up by number. -1 is missing."""
    return pd.array(list(labels), dtype=TEXT).take(np.asarray(index), allow_fill=True)


def score_column(rank_by: str) -> str:
    return "odds_ratio_shrunk" if rank_by == "odds_ratio" else rank_by


def score_size(score: Any, rank_by: str, direction: str) -> Any:
    """Return how large scores are, as ranks, changes and alerts judge them."""
    if rank_by != "odds_ratio":
        return np.abs(score)
    if direction == "either":
        return np.maximum(score, 1 / score)
    return score if direction == "higher" else 1 / score
