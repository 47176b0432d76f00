"""The one gate for all that people are shown: terminal, log, notebook, plot, CSVs and report."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import RANKING, interval, score_column
from sddist.notices import Notice
from sddist.notices.nightly import Flagged
from sddist.output.contents import Contents
from sddist.output.record import Nightly

KEY = ["location", "group"]
SIDES = ("group", "reference")
# With the other counts, each of these can be solved for a hidden number of events.
REVEALING = [
    *("raw_gap", *interval("adjusted_gap"), "p_value", "q_value", "sdd_p_value", "versus_typical"),
    *(name for name in RANKING if name.startswith(("rate_", "odds_ratio"))),
]
PLACES = [*interval("rank"), "grade"]
POOLED = ["shared_sdd", *interval("shared_level"), *interval("adjusted_gap"), "heterogeneity_p"]
POOLED_STATUSES = ("ok", "too_few_events")  # the comparisons that a summary draws on
OVERALL_RATES = ["rate_group", "rate_expected", *interval("gap")]
FEWEST_POOLED = 3  # hidden counts that a pooled figure must mix, or subtraction undoes the hiding
RATE_DECIMALS = 3  # with all its digits, even a mix of hidden counts could be found by trial
NOTE = "Small counts are hidden."


class Total(NamedTuple):
    """A sum of counts. It omits hidden ones, so subtracting from it reveals nothing."""

    rows: int
    whole: bool


class Alert(NamedTuple):
    text: str
    flagged: list[Flagged]


@dataclass(frozen=True)
class Shown:
    """A result, with its hidden figures null. `ranking` and `overall` mark such rows `hidden`."""

    options: dict[str, Any]
    ranking: pd.DataFrame
    summary: pd.DataFrame
    overall: pd.DataFrame
    curves: pd.DataFrame
    exclusions: pd.DataFrame
    used: Total
    left_out: dict[str, Total]
    warnings: list[str]
    alerts: list[Alert]
    changes: pd.DataFrame | None
    history: pd.DataFrame | None
    has_odds_ratios: bool  # a result of release 0.1 has none

    @property
    def below(self) -> int | None:
        below: int | None = self.options["suppress_below"]
        return below

    @property
    def score(self) -> str:
        """The column that orders the ranking."""
        return score_column(self.options["rank_by"])


def suppress(
    contents: Contents, changes: pd.DataFrame | None = None, history: pd.DataFrame | None = None
) -> Shown:
    run, options = contents.run, contents.run["options"]
    below = options["suppress_below"]
    exact = contents.ranking
    ranking = _ranking(exact, below, options["rank_by"])
    references = ranking.drop_duplicates("location")["n_reference"]
    cells = pd.concat([ranking["n_group"], references])
    return Shown(
        options,
        ranking,
        _summary(contents.summary, ranking),
        _overall(contents.overall, exact, below),
        _curves(contents.curves, ranking) if below else contents.curves,
        _hide(contents.exclusions, ["rows"], _small(contents.exclusions["rows"], below)),
        Total(int(cells.sum()), bool(cells.notna().all())),
        _left_out(contents, below),
        run["shareable_warnings"] if below else run["warnings"],
        _alerts(run["nightly"], below) if "nightly" in run else [],
        None if changes is None else shown_changes(changes, below),
        None if history is None else history[~_small(history["fewest"], below)],
        bool(exact["odds_ratio"].notna().any()),
    )


def worded(notice: Notice, below: int | None) -> str:
    """Word a notice without what could reveal a small count."""
    return str(_masked(notice, below))


def shown_changes(changes: pd.DataFrame, below: int | None) -> pd.DataFrame:
    """Hide each night's place and score by that night's counts, and the move by either's."""
    now, before = (_small(changes[name], below) for name in ("fewest", "fewest_before"))
    moved = ~changes["change"].isin(["new", "gone", "not_comparable"])
    changes = _hide(_hide(changes, ["rank", "score"], now), ["rank_before", "score_before"], before)
    changes = changes.drop(columns=["fewest", "fewest_before"]).assign(
        change=changes["change"].mask(moved & (now | before), "hidden"),
        beyond_uncertainty=changes["beyond_uncertainty"] & ~(now | before),
    )
    return changes.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def fewest(ranking: pd.DataFrame, column: str) -> "pd.Series[int]":
    """Return the smallest count, but for zero, that a column helps to reveal; 0 where none."""
    events = ranking[[f"events_{side}" for side in SIDES]].to_numpy(np.int64)
    rows = ranking[[f"n_{side}" for side in SIDES]].to_numpy(np.int64)
    smallest = np.ma.masked_equal(np.hstack([events, rows - events]), 0).min(1).filled(0)
    return pd.Series(smallest * (column in REVEALING), ranking.index)


def _small(counts: Any, below: int | None) -> Any:
    return (counts > 0) & (counts < (below or 0))


def _small_outcome(events: Any, rows: Any, below: int | None) -> Any:
    """No events at all is said plainly: that gives no count of rows away."""
    return _small(events, below) | ((events > 0) & _small(rows - events, below))


def _hide(frame: pd.DataFrame, columns: list[str], where: Any) -> pd.DataFrame:
    if not where.any():
        return frame
    present = frame.filter(columns)
    present = present.astype(dict.fromkeys(present.select_dtypes("integer").columns, "Int64"))
    return frame.assign(**{str(name): column.mask(where) for name, column in present.items()})


def _masked(notice: Notice, below: int | None) -> Notice:
    fields = dict(notice.fields)
    for name, value in notice.fields.items():
        if name == "flagged":
            fields[name] = [each for each in value if not _small(each["fewest"], below)]
        elif below and value and name.endswith(("rows", "share")):
            fields[name] = None
    return Notice(notice.code, fields)


def _reworded(text: str, notice: Notice, below: int | None) -> str:
    """Keep a stored text that hides nothing, since its code may be another release's."""
    return text if _masked(notice, below) == notice else worded(notice, below)


def _alerts(nightly: Nightly, below: int | None) -> list[Alert]:
    notices = [Notice(**coded) for coded in nightly["notices"]["alerts"]]
    stored = zip(nightly["alerts"], notices, strict=True)
    return [
        Alert(_reworded(text, notice, below), _masked(notice, below).fields.get("flagged", []))
        for text, notice in stored
    ]


def _ranking(exact: pd.DataFrame, below: int | None, rank_by: str) -> pd.DataFrame:
    hidden = _small(fewest(exact, "raw_gap"), below)
    shown = _hide(exact, REVEALING, hidden).assign(hidden=hidden)
    for side in SIDES:
        rows, events = exact[f"n_{side}"], exact[f"events_{side}"]
        shown = _hide(shown, [f"n_{side}"], _small(rows, below))
        shown = _hide(shown, [f"events_{side}"], _small_outcome(events, rows, below))
    shown.loc[hidden, "note"] = (shown.loc[hidden, "note"].fillna("") + " " + NOTE).str.strip()
    if score_column(rank_by) not in REVEALING or not hidden.any():
        return shown
    # A hidden score lies between its neighbours', so its place in the order goes too.
    shown = _hide(shown, PLACES, hidden)
    ordered = shown.assign(unranked=shown["status"] != "ok")
    return shown.loc[ordered.sort_values(["unranked", "rank", "group", "location"]).index]


def _curves(curves: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    kept = curves.merge(ranking.loc[~ranking["hidden"], KEY], on=KEY)
    return kept.round(dict.fromkeys(("rate_group", "rate_reference"), RATE_DECIMALS))


def _summary(summary: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    pooled = ranking[ranking["hidden"] & ranking["status"].isin(POOLED_STATUSES)]
    counts = pooled["group"].value_counts()
    return _hide(summary, POOLED, summary["group"].isin(counts.index[counts < FEWEST_POOLED]))


def _overall(overall: pd.DataFrame, exact: pd.DataFrame, below: int | None) -> pd.DataFrame:
    """Hide each step whose totals, less the counts that are shown, would leave a hidden one."""
    if not below or not _small(fewest(exact, "raw_gap"), below).any():
        return overall.assign(hidden=False)
    is_raw, hidden = overall["step"] == "raw", pd.Series(False, overall.index)
    for group, rows in exact.groupby("group"):
        has_both = (rows["n_group"] > 0) & (rows["n_reference"] > 0)
        within = _exposes(rows[has_both], rows[has_both], below)
        # The raw totals, less those within locations, are the totals of the other locations.
        raw = _exposes(rows, rows, below) or (not within and _exposes(rows[~has_both], rows, below))
        hidden |= (overall["group"] == group) & np.where(is_raw, raw, within)
    has_small = _small(exact[["n_group", "n_reference"]], below).any(axis="columns")
    shown = _hide(overall, ["rows"], overall["group"].isin(exact.loc[has_small, "group"]))
    shown = _hide(shown, [*OVERALL_RATES, *interval("odds_ratio")], hidden)
    ratios = shown[list(interval("odds_ratio"))].map(lambda ratio: float(f"{ratio:.3g}"))
    return shown.round(dict.fromkeys(OVERALL_RATES, RATE_DECIMALS)).assign(**ratios, hidden=hidden)


def _exposes(part: pd.DataFrame, whole: pd.DataFrame, below: int) -> bool:
    """Tell whether the rounded rates of some locations would give away a count in a part."""
    for side in SIDES:
        columns = [f"events_{side}", f"n_{side}"]
        all_events, all_rows = whole[columns].sum()
        if min(all_events, all_rows - all_events) >= below * 10**RATE_DECIMALS:
            continue  # rounding alone blurs the total by more than any hidden count
        events, rows = part[columns].to_numpy().T
        for counts, is_hidden in (
            (rows, _small(rows, below)),
            (np.column_stack([events, rows - events]), _small_outcome(events, rows, below)),
        ):
            mixed, sums = is_hidden.sum(), counts[is_hidden].sum(0)
            if 0 < mixed < FEWEST_POOLED or _small(sums, below).any():
                return True
    return False


def _left_out(contents: Contents, below: int | None) -> dict[str, Total]:
    totals = {}
    for reason, total in contents.run["rows"]["left_out"].items():
        placed = contents.exclusions.loc[contents.exclusions["reason"] == reason, "rows"]
        # Rows that lack a location or a group are in the total only.
        parts = np.append(placed.to_numpy(), total - placed.sum())
        small = _small(parts, below)
        totals[reason] = Total(int(parts[~small].sum()), not small.any())
    return totals
