"""The data that the page's scripts draw from. Its size is bounded, whatever the result's.

Verdicts and their words come with the data, so that the scripts hold no threshold.
"""

from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, RISK, TEXT, interval
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import HIDDEN, stated
from sddist.output.findings import Finding
from sddist.output.findings.subject import Study
from sddist.output.findings.trend import COURSES
from sddist.output.findings.verdict import UNLIKE, Verdict
from sddist.output.suppression import KEY, Shown

MOST_ROWS = 10_000  # of ranked comparisons, and again of unranked ones
MOST_DRIVERS = 5
SMALLEST_SHARE = 0.03
MOST_HISTORY = 90_000  # runs times comparisons
MOST_PERIOD_POINTS = 50_000
DECIMALS = 7
COARSE = [
    *(*interval("sdd_calibrated"), *interval("excess"), *interval("trend")),
    *(*interval("odds_ratio"), *interval("odds_ratio_shrunk"), "own_share", "e_value_limit"),
]
COARSE_DECIMALS = 4
FIGURES = [
    *("location", "name", "title", *interval("rank"), "grade", "evidence", "sdd", *COARSE),
    *("n_group", "n_reference", "events_group", "events_reference", "rate_group", "rate_reference"),
    *(*interval("adjusted_gap"), "hidden", "clear", "borrowed"),
    *("drivers", "curve", "periods", "past_scores", "change"),
]
# Each distinct text is written once.
TEXTS = ["note", "evidence_text", "verdict", "phrase", "unlike", "course"]


def embedded(contents: Contents, shown: Shown, found: list[Finding]) -> dict[str, Any]:
    study, signed = found[0].subject.study, signed_measure(shown)
    rows = _kept(found)
    history = _recent(shown.history, rows)
    # Without a clear gap, drivers and curves would give noise a direction.
    clear = rows[rows["clear"]]
    axes, curves = _curves(shown.curves, clear, study)
    symbol = "q" if study.location else "p"
    rows = rows.assign(
        title=rows["title"].mask(rows["title"] == rows["name"]),
        name=rows["name"].mask(rows["name"] == rows["location"]),
        evidence_text=rows["evidence"].map(
            {q: stated(symbol, q) for q in set(rows["evidence"].dropna())}
        ),
        drivers=_drivers(shown.drivers, clear),
        curve=curves,
        periods=_periods(shown.periods, rows),
        past_scores=None if history is None else _series(history, rows),
        change=None if shown.changes is None else _changes(shown.changes, rows),
    )
    by_group = dict(list(rows.groupby("group")))
    return {
        "score": shown.score,
        "signed": signed,
        "measures": {name: measure._asdict() for name, measure in study.measures.items()},
        "words": {"hidden": HIDDEN, "noise": wording.NOISE, "unlike": UNLIKE, "courses": COURSES},
        "verdicts": {verdict.name.lower(): verdict.value for verdict in Verdict},
        "event": study.event,
        "period": study.period,
        "level": LEVEL,
        "risk": RISK,
        "axes": axes,
        "pair": study.is_pair,
        "places": bool(study.location),
        "weighted": any(shown.options[name] for name in ("weight", "time")),
        "times": [] if history is None else _times(history),
        "groups": [
            _group(finding, by_group.get(finding.group, rows[:0]), contents.shapes, signed)
            for finding in found
        ],
    }


def signed_measure(shown: Shown) -> str:
    """Return the figure with a direction that most locations have, to chart and to map."""
    return str(shown.ranking[["odds_ratio_shrunk", "adjusted_gap"]].count().idxmax())


def _group(
    finding: Finding, rows: pd.DataFrame, shapes: pd.DataFrame, signed: str
) -> dict[str, Any]:
    trend = finding.trend
    if trend and not trend.is_straight:
        rows = rows.assign(**dict.fromkeys(interval("trend")))
    # The map is coloured from the whole ranking, since the page may keep only its top.
    mapped = finding.rows.set_index("location").reindex(shapes["location"])
    return {
        "name": finding.group,
        "title": finding.title,
        "sides": {"own": finding.subject.group, "reference": finding.subject.reference},
        "ranked": len(finding.ranked),
        "locations": len(finding.rows),
        "order_is_noise": finding.places.order_is_noise,
        "named": [place.location for place in finding.places.named],
        "typical": _plain(pd.Series([finding.typical]))[0],
        "pace": trend and trend.pace,
        "periods": trend and _points(trend.series),
        "map": {
            "values": _plain(mapped[signed].round(DECIMALS)),
            "verdicts": _plain(mapped["verdict"]),
            "borrowed": _plain(mapped["borrowed"]),
        },
        **_packed(rows),
    }


def _kept(found: list[Finding]) -> pd.DataFrame:
    """Keep the best-ranked rows. Of the unranked, keep those with a verdict, then the largest."""
    rows = pd.concat([finding.rows for finding in found], ignore_index=True)
    is_ranked = rows["rank"].notna()
    best = rows[is_ranked].sort_values("rank", kind="stable").head(MOST_ROWS)
    claims = pd.DataFrame(
        {
            "is_told": rows["clear"] | (rows["unlike"] != "") | (rows["course"] != ""),
            "size": rows[["n_group", "n_reference"]].fillna(0).min(axis="columns"),
        }
    )
    strongest = claims[~is_ranked].sort_values(["is_told", "size"], ascending=False)
    others = rows.loc[strongest.index[:MOST_ROWS].sort_values()]
    return pd.concat([best, others], ignore_index=True)


def _packed(rows: pd.DataFrame) -> dict[str, Any]:
    """Lay rows out by column. Each ends at its last value, since unranked rows lack many."""
    coded = {name: rows[name].astype(TEXT).fillna("").factorize() for name in TEXTS}
    figures = rows[FIGURES].round(DECIMALS).round(dict.fromkeys(COARSE, COARSE_DECIMALS))
    flags = figures.select_dtypes("bool").astype(int)
    columns = figures.assign(**flags, **{name: codes for name, (codes, _) in coded.items()})
    return {
        "texts": {name: texts.tolist() for name, (_, texts) in coded.items()},
        "columns": {name: _plain(_trimmed(column)) for name, column in columns.items()},
    }


def _trimmed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    (present,) = np.nonzero(column.notna())
    return column.iloc[: present.max(initial=-1) + 1]


def _plain(values: "pd.Series[Any] | pd.DataFrame") -> list[Any]:
    """Return values as JSON can hold them. An interval without an end has null there."""
    plain = values.to_numpy(object, copy=True)
    plain[(values.isna() | values.isin([np.inf])).to_numpy(bool)] = None
    return list(plain.tolist())


def _with_row(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the table's lines that belong to these rows, each with the index of its `row`."""
    return rows[KEY].reset_index(names="row").merge(table, on=KEY)


def _drivers(drivers: pd.DataFrame, rows: pd.DataFrame) -> "pd.Series[Any]":
    """Return each row's largest drivers, as (feature, percentage)."""
    large = _with_row(drivers[drivers["share"] >= SMALLEST_SHARE], rows)
    large = large.sort_values("share", ascending=False, kind="stable")
    lists: dict[int, list[Any]] = {}
    kept = large.groupby("row").head(MOST_DRIVERS)
    for row, feature, share in zip(kept["row"], kept["feature"], kept["share"], strict=True):
        lists.setdefault(row, []).append((feature, round(100 * share)))
    return pd.Series(lists, dtype=object)


def _curves(
    curves: pd.DataFrame, rows: pd.DataFrame, study: Study
) -> tuple[list[Any], "pd.Series[Any]"]:
    """Return the distinct axes, and each row's curve as (axis, its rates, the reference's)."""
    points = _with_row(curves, rows)
    places = np.where(points["level"].isna(), points["value"].round(DECIMALS), points["level"])
    rate = study.measures["rate"]
    decimals = rate.decimals + round(np.log10(rate.scale))
    rates = points[["rate_group", "rate_reference"]].to_numpy().round(decimals)
    features = points["feature"].to_numpy()
    axes: dict[tuple[Any, ...], int] = {}
    drawn = {}
    for row, own in points.groupby("row").indices.items():
        feature = features[own[0]]
        axis = axes.setdefault((feature, feature in study.dates, tuple(places[own])), len(axes))
        drawn[row] = (axis, *rates[own].T.tolist())
    return list(axes), pd.Series(drawn, dtype=object)


def _points(periods: pd.DataFrame) -> list[Any]:
    """Return each line as (period, odds ratio, low, high)."""
    return _plain(periods[["period", *interval("odds_ratio")]].round(COARSE_DECIMALS))


def _periods(periods: pd.DataFrame, rows: pd.DataFrame) -> "pd.Series[Any]":
    """Return as many whole series as fit: those that clearly move, and then the best-ranked."""
    lines = _with_row(periods, rows).sort_values("period", kind="stable")
    first = rows.sort_values("course", key=lambda course: course == "", kind="stable").index
    sizes = lines["row"].value_counts().reindex(first, fill_value=0)
    lines = lines[lines["row"].isin(first[sizes.cumsum() <= MOST_PERIOD_POINTS])]
    points = _points(lines)
    series = {row: [points[at] for at in own] for row, own in lines.groupby("row").indices.items()}
    return pd.Series(series, dtype=object)


def _changes(changes: pd.DataFrame, rows: pd.DataFrame) -> "pd.Series[Any]":
    """Return each row's change since the previous run, as (change, rank before, score before)."""
    lines = _with_row(changes, rows).set_index("row")
    before = _plain(lines[["change", "rank_before", "score_before"]].round(DECIMALS))
    return pd.Series(before, lines.index, dtype=object)


def _recent(history: pd.DataFrame | None, rows: pd.DataFrame) -> pd.DataFrame | None:
    if history is None or history["run"].nunique() < 2:
        return None
    runs = MOST_HISTORY // max(rows["rank"].count(), 1)
    return history[history["run"].isin(history["run"].unique()[-runs:])]


def _times(history: pd.DataFrame) -> list[str]:
    return [f"{time:%Y-%m-%d %H:%M:%S}" for time in history.drop_duplicates("run")["time"]]


def _series(history: pd.DataFrame, rows: pd.DataFrame) -> "pd.Series[Any]":
    """Give each row that has a rank its score in every run."""
    ranked = rows[rows["rank"].notna()]
    wide = history.pivot(index=KEY, columns="run", values="score").astype(float).round(4)
    wide = wide.reindex(pd.MultiIndex.from_frame(ranked[KEY]), columns=history["run"].unique())
    return pd.Series(_plain(wide), ranked.index, dtype=object)
