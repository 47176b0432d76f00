"""What people may be shown of a result. The CSVs, the report and the terminal all start here."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.notices import Notice
from sddist.output.contents import Contents

KEY = ["location", "group"]
# With the other counts, each of these can be solved for a hidden number of events.
REVEALING = r"^raw_gap|^adjusted_gap|p_value$|^q_value"
POOLED = r"^shared_|^adjusted_gap|^heterogeneity_p"
POOLED_STATUSES = ("ok", "too_few_events")  # the comparisons that a summary draws on
FEWEST_POOLED = 3  # hidden rows that a pooled figure must mix, or subtraction undoes the hiding
NOTE = "Small counts are hidden."


class Total(NamedTuple):
    """A sum of counts. It omits hidden ones, so subtracting from it reveals nothing."""

    rows: int
    whole: bool


@dataclass(frozen=True)
class Shown:
    ranking: pd.DataFrame  # hidden figures are null
    summary: pd.DataFrame
    exclusions: pd.DataFrame
    used: Total
    left_out: dict[str, Total]
    warnings: list[str]
    below: int | None
    changes: pd.DataFrame | None
    history: pd.DataFrame | None

    def ranked(self, group: str) -> pd.DataFrame:
        """Return a group's rows whose rank is shown, best first."""
        return self.ranking[(self.ranking["group"] == group) & self.ranking["rank"].notna()]


def suppress(
    contents: Contents, changes: pd.DataFrame | None = None, history: pd.DataFrame | None = None
) -> Shown:
    options = contents.run["options"]
    below = options["suppress_below"]
    ranking, hidden = _ranking(contents.ranking, below)
    exclusions = _hide(contents.exclusions, rows=_small(contents.exclusions["rows"], below))
    references = ranking.drop_duplicates("location")["n_reference"]
    cells = pd.concat([ranking["n_group"], references])
    summary = _summary(contents.summary, ranking[hidden & ranking["status"].isin(POOLED_STATUSES)])
    if below and options["rank_by"] == "adjusted_gap":
        ranking = _without_places(ranking, hidden)
        changes = None if changes is None else _changes(changes, ranking)
        history = None if history is None else history.assign(score=np.nan)
    return Shown(
        ranking,
        summary,
        exclusions,
        Total(int(cells.sum()), bool(cells.notna().all())),
        _left_out(contents, below),
        [_without_shares(text) if below else text for text in contents.run["warnings"]],
        below,
        changes,
        history,
    )


def worded(notice: Notice, below: int | None) -> str:
    """Word a notice without the fields that could reveal a small count."""
    hidden = {name: None for name in notice.fields if below and name.endswith(("rows", "share"))}
    return str(Notice(notice.code, notice.fields | hidden))


def _small(counts: Any, below: int | None) -> Any:
    return (counts > 0) & (counts < (below or 0))


def _hide(frame: pd.DataFrame, **where: Any) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].astype("Int64").mask(where[name]) for name in where})


def _ranking(ranking: pd.DataFrame, below: int | None) -> tuple[pd.DataFrame, "pd.Series[bool]"]:
    where = {}
    for side in ("group", "reference"):
        rows, events = ranking[f"n_{side}"], ranking[f"events_{side}"]
        where[f"n_{side}"] = _small(rows, below)
        where[f"events_{side}"] = _small(events, below) | _small(rows - events, below)
    hidden = where["events_group"] | where["events_reference"]
    shown = _hide(ranking, **where)
    shown.loc[hidden, shown.filter(regex=REVEALING).columns] = np.nan
    shown.loc[hidden, "note"] = (shown.loc[hidden, "note"].fillna("") + " " + NOTE).str.strip()
    return shown, hidden


def _without_places(ranking: pd.DataFrame, hidden: "pd.Series[bool]") -> pd.DataFrame:
    """In an order by gap, a hidden gap lies between its neighbours'. So its place goes too."""
    ranking = _hide(ranking, rank=hidden, rank_low=hidden, rank_high=hidden)
    ordered = ranking.assign(unranked=ranking["status"] != "ok")
    return ranking.loc[ordered.sort_values(["unranked", "rank", "group", "location"]).index]


def _changes(changes: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """Drop every earlier gap, since the counts that it might reveal are not at hand."""
    now = changes[KEY].merge(ranking, on=KEY, how="left").set_axis(changes.index)
    hidden = now["rank"].isna()
    changes = _hide(changes, rank=hidden, rank_before=hidden)
    changes = changes.assign(score=now["adjusted_gap"], score_before=np.nan)
    return changes.sort_values(["rank", *KEY])


def _summary(summary: pd.DataFrame, hidden_rows: pd.DataFrame) -> pd.DataFrame:
    counts = hidden_rows["group"].value_counts()
    exposed = summary["group"].isin(counts.index[counts < FEWEST_POOLED])
    summary = summary.copy()
    summary.loc[exposed, summary.filter(regex=POOLED).columns] = np.nan
    return summary


def _left_out(contents: Contents, below: int | None) -> dict[str, Total]:
    totals = {}
    for reason, total in contents.run["rows"]["left_out"].items():
        placed = contents.exclusions.loc[contents.exclusions["reason"] == reason, "rows"]
        # Rows that lack a location or a group are in the total only.
        parts = np.append(placed.to_numpy(), total - placed.sum())
        small = _small(parts, below)
        totals[reason] = Total(int(parts[~small].sum()), not small.any())
    return totals


def _without_shares(warning: str) -> str:
    return re.sub(r"\d+% of (?=['\"])", "a hidden share of ", warning)
