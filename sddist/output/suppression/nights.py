"""What is shown of a scheduled job's changes, history and alerts.

Each night is judged by its own counts: `fewest` is a comparison's smallest count on that night.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import for_amounts, interval, score_column
from sddist.notices import Notice
from sddist.notices.nightly import Flagged, moves
from sddist.output.record import Nightly
from sddist.output.suppression import rounding
from sddist.output.suppression.counts import COUNTS, KEY, Threshold, hide

# What `changes` holds of each night. The previous night's columns end in "_before".
# An estimate brings its interval, by which it is rounded.
ESTIMATES = ("odds_ratio_shrunk", "mean_ratio_shrunk", "gap_shrunk", "adjusted_gap", "excess")
OF_RANKING = [*(column for name in ESTIMATES for column in interval(name)), "own_share"]
FIGURES = ["rank", *interval("score"), *OF_RANKING]
NIGHTS = ("_before", "")
HIDDEN = "hidden"


class Alert(NamedTuple):
    text: str
    flagged: list[Flagged]


def score_columns(options: Mapping[str, Any]) -> tuple[str, str, str]:
    """Name the ranking's columns from which a night's `score` and its interval come."""
    score = score_column(options["rank_by"])
    return interval(for_amounts(score) if options["amount"] else score)


def worded(notice: Notice, below: int | None) -> str:
    """Word a notice without what could reveal a small count."""
    return str(_without_hidden(notice, below) if below else notice)


def shown_opening(nightly: Nightly | None, below: int | None) -> list[str]:
    opening = nightly["notices"]["opening"] if nightly else []
    return [worded(Notice(**coded), below) for coded in opening]


def shown_changes(changes: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    shown = _without_small_nights(changes, options) if options["suppress_below"] else changes
    shown = shown.drop(columns=[f"fewest{night}" for night in NIGHTS])
    return shown.assign(move=shown["change"].map(moves(options)))


def shown_history(history: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    if not options["suppress_below"]:
        return history
    return _rounded(history[~Threshold.of(options).is_small(history["fewest"])], options)


def shown_alerts(
    nightly: Nightly | None, ranking: pd.DataFrame, threshold: Threshold
) -> list[Alert]:
    """Word the stored alerts again, since the threshold may not be the one that they obeyed."""
    if nightly is None:
        return []
    hidden = set(ranking.loc[threshold.hides(ranking), KEY].itertuples(index=False))
    alerts = []
    for text, coded in zip(nightly["alerts"], nightly["notices"]["alerts"], strict=True):
        exact = Notice(**coded)
        shown = _without_hidden(exact, threshold.below, hidden) if threshold.below else exact
        flagged = shown.fields.get("flagged", [])
        alerts.append(Alert(text if shown == exact else str(shown), flagged))
    return alerts


def _without_small_nights(changes: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    shown = changes
    for night in NIGHTS:
        hidden = Threshold.of(options).is_small(changes[f"fewest{night}"])
        figures = changes[[name + night for name in FIGURES]].set_axis(FIGURES, axis="columns")
        figures = _rounded(hide(figures, FIGURES, hidden), options)
        ranks = figures["rank"].astype(float).groupby(changes["group"]).rank(method="min")
        shown = hide(shown, [name + night for name in COUNTS], hidden).assign(
            **{name + night: figures[name] for name in FIGURES[1:]},
            **{f"rank{night}": ranks.astype("Int64")},
            **{f"status{night}": changes[f"status{night}"].mask(hidden, HIDDEN)},
            change=shown["change"].mask(hidden & (shown["change"] != "not_comparable"), HIDDEN),
            reason=shown["reason"].mask(hidden, ""),
            beyond_uncertainty=shown["beyond_uncertainty"] & ~hidden,
        )
    # Two nights' counts differ by the few rows that arrived in between.
    telling = [f"{name}_before" for name in COUNTS]
    if options["amount"]:
        telling += ["events_group", "events_reference"]
    shown = hide(shown, telling, shown["change"].notna())
    # Merely to list a hidden comparison would tell that it was ranked.
    shown = shown.dropna(subset=["rank", "rank_before"], how="all")
    return shown.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def _without_hidden(notice: Notice, below: int, hidden: Collection[tuple[Any, ...]] = ()) -> Notice:
    """Take a notice's counts out, and the comparisons that are hidden."""

    def is_shown(each: Flagged) -> bool:
        return not (0 < each["fewest"] < below or (each["location"], each["group"]) in hidden)

    fields = notice.without_counts().fields
    if "flagged" in fields:
        fields["flagged"] = list(filter(is_shown, fields["flagged"]))
    return Notice(notice.code, fields)


def _rounded(figures: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
    """Round a night's score as the ranking rounds the column that it comes from."""
    is_amount = bool(options["amount"])
    names = dict(zip(interval("score"), score_columns(options), strict=True))
    scores = rounding.of_places(figures[list(names)].rename(columns=names), is_amount)
    estimates = rounding.of_places(figures.filter(OF_RANKING), is_amount)
    return figures.assign(
        **{name: scores[column] for name, column in names.items()},
        **{str(name): column for name, column in estimates.items()},
    )
