"""What is shown of a scheduled job's changes, history and alerts.

Each night is judged by its own counts: `fewest` is a comparison's smallest count on that night.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import interval, score_column
from sddist.notices import Notice
from sddist.notices.nightly import Flagged
from sddist.output.record import Nightly
from sddist.output.suppression import rounding
from sddist.output.suppression.counts import KEY, has_small_count, hide, is_small

# What `changes` holds of each night. The previous night's columns end in "_before".
FIGURES = ["rank", *interval("score"), "odds_ratio_shrunk", "adjusted_gap", "excess"]
NIGHTS = ("", "_before")


class Alert(NamedTuple):
    text: str
    flagged: list[Flagged]


def shown_changes(changes: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    below = options["suppress_below"]
    shown = changes.drop(columns=[f"fewest{night}" for night in NIGHTS])
    if not below:
        return shown
    for night in NIGHTS:
        hidden = is_small(changes[f"fewest{night}"], below)
        figures = changes[[name + night for name in FIGURES]].set_axis(FIGURES, axis="columns")
        figures = _rounded(hide(figures, FIGURES, hidden), options["rank_by"])
        ranks = figures["rank"].astype(float).groupby(changes["group"]).rank(method="min")
        shown = shown.assign(
            **{name + night: figures[name] for name in FIGURES[1:]},
            **{f"rank{night}": ranks.astype("Int64")},
            change=shown["change"].mask(hidden & (shown["change"] != "not_comparable"), "hidden"),
            beyond_uncertainty=shown["beyond_uncertainty"] & ~hidden,
        )
    # Merely to list a hidden comparison would tell that it was ranked.
    shown = shown.dropna(subset=["rank", "rank_before"], how="all")
    return shown.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def shown_history(history: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    if not (below := options["suppress_below"]):
        return history
    return _rounded(history[~is_small(history["fewest"], below)], options["rank_by"])


def shown_alerts(nightly: Nightly | None, ranking: pd.DataFrame, below: int | None) -> list[Alert]:
    """Word the stored alerts again, since the threshold may not be the one that they obeyed."""
    if nightly is None:
        return []
    hidden = set(ranking.loc[has_small_count(ranking, below), KEY].itertuples(index=False))
    alerts = []
    for text, coded in zip(nightly["alerts"], nightly["notices"]["alerts"], strict=True):
        exact = Notice(**coded)
        shown = without_hidden_locations(exact.without_counts(), below, hidden) if below else exact
        alerts.append(
            Alert(text if shown == exact else str(shown), shown.fields.get("flagged", []))
        )
    return alerts


def without_hidden_locations(
    notice: Notice, below: int, hidden: Collection[tuple[Any, ...]] = ()
) -> Notice:
    def is_shown(each: Flagged) -> bool:
        return (
            not is_small(each["fewest"], below) and (each["location"], each["group"]) not in hidden
        )

    if "flagged" not in notice.fields:
        return notice
    flagged = list(filter(is_shown, notice.fields["flagged"]))
    return Notice(notice.code, notice.fields | {"flagged": flagged})


def _rounded(figures: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    """Round a night's score as the ranking rounds the column that it comes from."""
    names = dict(zip(interval("score"), interval(score_column(rank_by)), strict=True))
    scores = rounding.of_places(figures[list(names)].rename(columns=names))
    others = rounding.of_places(figures.filter(FIGURES).drop(columns=list(names)))
    return figures.assign(
        **{name: scores[column] for name, column in names.items()},
        **{str(name): column for name, column in others.items()},
    )
