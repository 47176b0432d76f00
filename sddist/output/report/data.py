"""The data that the page's scripts draw from. Its size is bounded, whatever the result's."""

from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, RISK, SIGNIFICANT, TEXT
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import HIDDEN, MEASURES, stated
from sddist.output.findings import Finding
from sddist.output.findings.overall import point_opposite_ways
from sddist.output.suppression import KEY, Shown

MOST_ROWS = 10_000  # of ranked comparisons, and again of unranked ones
MOST_DRIVERS = 5
SMALLEST_SHARE = 0.01
MOST_HISTORY = 90_000  # runs times comparisons
DECIMALS = 6
UNUSED = ["group", "reference", "status", "top_driver", "location_name", "rate_expected"]
UNUSED += ["p_value", "q_value", "odds_ratio_p", "odds_ratio_q", "sdd_p_value"]
REPEATED = ["note", "evidence_text", "versus_typical"]  # each distinct text is written once


def embedded(contents: Contents, shown: Shown, found: list[Finding]) -> dict[str, Any]:
    run, is_pair = contents.run, wording.is_pair(contents.run)
    signed = signed_measure(shown)
    rows = _judged(_kept(found), "p" if is_pair else "q")
    history = _recent(shown.history, rows)
    terms, drivers = _drivers(contents.drivers, rows)
    axes, curves = _curves(shown.curves, rows, run)
    rows = rows.assign(drivers=drivers, curve=curves)
    if history is not None:
        rows = rows.assign(past_scores=_series(history, rows))
    by_group = dict(list(rows.groupby("group")))
    return {
        "score": shown.score,
        "signed": signed,
        "measures": {name: measure._asdict() for name, measure in MEASURES.items()},
        "words": {
            "hidden": HIDDEN,
            "clear": wording.CLEAR,
            "unclear": wording.UNCLEAR,
            "noise": wording.NOISE,
            "opposite": wording.OPPOSITE_HERE,
        },
        "event": wording.event(run),
        "level": LEVEL,
        "risk": RISK,
        "terms": terms,
        "axes": axes,
        "pair": is_pair,
        "weighted": any(shown.options.get(name) for name in ("weight", "time")),
        "times": [] if history is None else _times(history),
        "groups": [
            {
                "name": finding.group,
                "title": finding.title,
                "sides": {"own": finding.subject.group, "reference": finding.subject.reference},
                "ranked": finding.ranked,
                "locations": len(finding.rows),
                "order_is_noise": finding.places.order_is_noise,
                "typical": _plain(finding.rows[["odds_ratio"]].median())[0],
                "map": _map_values(finding.rows, contents.shapes, signed),
                **_packed(by_group.get(finding.group, rows[:0])),
            }
            for finding in found
        ],
    }


def signed_measure(shown: Shown) -> str:
    """Return the column that says which way a location's gap goes."""
    return "odds_ratio_shrunk" if shown.has_odds_ratios else "adjusted_gap"


def _kept(found: list[Finding]) -> pd.DataFrame:
    """Keep each group's best-ranked rows, and the largest unranked ones."""
    rows = pd.concat([finding.rows for finding in found], ignore_index=True)
    ranked = rows["status"] == "ok"
    size = rows[["n_group", "n_reference"]].fillna(0).min(axis="columns")
    largest = size[~ranked].sort_values(ascending=False, kind="stable").index[:MOST_ROWS]
    best = rows[ranked].sort_values("rank", kind="stable").head(MOST_ROWS)
    return pd.concat([best, rows.loc[largest.sort_values()]], ignore_index=True)


def _judged(rows: pd.DataFrame, symbol: str) -> pd.DataFrame:
    """Add every verdict, so that the scripts hold no threshold."""
    pairs = zip(rows["adjusted_gap"], rows["odds_ratio_shrunk"], strict=True)
    return rows.assign(
        name=rows["name"].mask(rows["name"] == rows["location"]),
        ranked=rows["status"] == "ok",
        clear=rows["evidence"] < SIGNIFICANT,
        evidence_text=rows["evidence"].map(lambda q: stated(symbol, q), na_action="ignore"),
        opposite=[point_opposite_ways(*pair, MEASURES["adjusted_gap"]) for pair in pairs],
    )


def _packed(rows: pd.DataFrame) -> dict[str, Any]:
    """Lay rows out by column."""
    coded = {name: rows[name].astype(TEXT).fillna("").factorize() for name in REPEATED}
    flags = rows.select_dtypes("bool").astype(int)
    columns = rows.assign(**flags, **{name: codes for name, (codes, _) in coded.items()})
    columns = columns.drop(columns=UNUSED, errors="ignore").round(DECIMALS)
    return {
        "texts": {name: texts.tolist() for name, (_, texts) in coded.items()},
        "columns": {name: _plain(column) for name, column in columns.items()},
    }


def _plain(values: "pd.Series[Any] | pd.DataFrame") -> list[Any]:
    plain = values.to_numpy(object, copy=True)
    plain[values.isna().to_numpy()] = None
    return list(plain.tolist())


def _map_values(rows: pd.DataFrame, shapes: pd.DataFrame, column: str) -> list[float | None]:
    """Colour the map from the whole ranking, since the page may keep only its top."""
    return _plain(shapes["location"].map(rows.set_index("location")[column]).round(DECIMALS))


def _drivers(drivers: pd.DataFrame, rows: pd.DataFrame) -> tuple[list[Any], "pd.Series[Any]"]:
    """Return (feature, term) pairs, and each row's drivers as (pair, percentage, direction)."""
    numbered = rows[KEY].reset_index(names="row")
    largest = (
        drivers[drivers["location"].isin(rows["location"]) & (drivers["share"] >= SMALLEST_SHARE)]
        .merge(numbered, on=KEY)
        .sort_values("share", ascending=False, kind="stable")
        .groupby("row")
        .head(MOST_DRIVERS)
    )
    terms: dict[tuple[str, str], int] = {}
    lists: list[list[Any]] = [[] for _ in rows.index]
    columns = (largest[name].tolist() for name in ("row", "feature", "share", "direction", "term"))
    for row, feature, share, direction, term in zip(*columns, strict=True):
        pair = terms.setdefault((feature, term), len(terms))
        lists[row].append((pair, round(100 * share), direction))
    return list(terms), pd.Series(lists, dtype=object)


def _curves(
    curves: pd.DataFrame, rows: pd.DataFrame, run: dict[str, Any]
) -> tuple[list[Any], "pd.Series[Any]"]:
    """Return the distinct axes, and each row's curve as (axis, its rates, the reference's)."""
    curves = curves[curves["location"].isin(rows["location"])]  # far less to merge
    points = curves.merge(rows[KEY].reset_index(names="row"), on=KEY)
    places = np.where(points["level"].isna(), points["value"].round(DECIMALS), points["level"])
    rates = points[["rate_group", "rate_reference"]].to_numpy().round(3)
    features, dates = points["feature"].to_numpy(), wording.date_features(run)
    axes: dict[tuple[Any, ...], int] = {}
    drawn = {}
    for row, own in points.groupby("row").indices.items():
        feature = features[own[0]]
        axis = axes.setdefault((feature, feature in dates, tuple(places[own])), len(axes))
        drawn[row] = (axis, *rates[own].T.tolist())
    return list(axes), pd.Series(drawn, rows.index, dtype=object)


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
