"""The data that the page's scripts draw from. Its size is bounded, whatever the result's."""

from typing import Any

import pandas as pd

from sddist.columns import LEVEL
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.suppression import KEY, Shown

MOST_ROWS = 10_000  # of ranked comparisons, and again of unranked ones
MOST_DRIVERS = 5
SMALLEST_SHARE = 0.01
MOST_HISTORY = 90_000  # runs times comparisons
DECIMALS = 6
UNUSED = ["group", "reference", "status", "p_value", "top_driver", "sdd_p_value"]


def embedded(contents: Contents, shown: Shown, findings: list[wording.Finding]) -> dict[str, Any]:
    run, rows = contents.run, _kept(shown.ranking)
    history = _recent(shown.history, rows)
    terms, drivers = _drivers(contents.drivers, rows)
    rows = rows.assign(drivers=drivers, **({} if history is None else _series(history, rows)))
    by_group = dict(list(rows.groupby("group")))
    sizes = shown.ranking["group"].value_counts()
    return {
        "rank_by": run["options"]["rank_by"],
        "measures": wording.MEASURES,
        "event": wording.event(run),
        "reference": shown.summary["reference"].iloc[0],
        "level": LEVEL,
        "terms": terms,
        "pair": wording.is_pair(run),
        "weighted": run["options"]["weight"] is not None,
        "times": [] if history is None else _times(history),
        "groups": [
            {
                "name": finding.group,
                "title": finding.title,
                "ranked": finding.ranked,
                "locations": int(sizes[finding.group]),
                "order_is_noise": finding.order_is_noise,
                **_packed(by_group.get(finding.group, rows[:0])),
            }
            for finding in findings
        ],
    }


def _kept(ranking: pd.DataFrame) -> pd.DataFrame:
    """Keep each group's best-ranked rows, and the largest unranked ones."""
    ranked = ranking["status"] == "ok"
    size = ranking[["n_group", "n_reference"]].fillna(0).min(axis="columns")
    largest = size[~ranked].sort_values(ascending=False, kind="stable").index[:MOST_ROWS]
    kept = [ranking[ranked].head(MOST_ROWS), ranking.loc[largest.sort_values()]]
    return pd.concat(kept, ignore_index=True)


def _packed(rows: pd.DataFrame) -> dict[str, Any]:
    """Lay rows out by column, with each of the few distinct notes written once."""
    note, notes = rows["note"].fillna("").factorize()
    # q is left whole: rounding could carry it over the threshold.
    rounded = rows.select_dtypes("float").drop(columns="q_value").round(DECIMALS)
    columns = rows.assign(note=note, **rounded).drop(columns=UNUSED, errors="ignore")
    return {
        "notes": notes.tolist(),
        "columns": {name: _plain(column) for name, column in columns.items()},
    }


def _plain(values: "pd.Series[Any] | pd.DataFrame") -> list[Any]:
    plain = values.to_numpy(object, copy=True)
    plain[values.isna().to_numpy()] = None
    return list(plain.tolist())


def _drivers(drivers: pd.DataFrame, rows: pd.DataFrame) -> tuple[list[Any], "pd.Series[Any]"]:
    """Return (feature, term) pairs, and each row's drivers as (pair, percentage, direction)."""
    numbered = rows[KEY].reset_index(names="row")
    largest = (
        drivers[drivers["share"] >= SMALLEST_SHARE]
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


def _recent(history: pd.DataFrame | None, rows: pd.DataFrame) -> pd.DataFrame | None:
    if history is None or history["run"].nunique() < 2:
        return None
    runs = MOST_HISTORY // max(rows["rank"].count(), 1)
    return history[history["run"].isin(history["run"].unique()[-runs:])]


def _times(history: pd.DataFrame) -> list[str]:
    return [f"{time:%Y-%m-%d %H:%M:%S}" for time in history.drop_duplicates("run")["time"]]


def _series(history: pd.DataFrame, rows: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    """Give each ranked row its score in every run, or its rank if the scores are hidden."""
    figure = "score" if history["score"].notna().any() else "rank"
    ranked = rows[rows["rank"].notna()]
    wide = history.pivot(index=KEY, columns="run", values=figure).astype(float).round(4)
    wide = wide.reindex(pd.MultiIndex.from_frame(ranked[KEY]), columns=history["run"].unique())
    return {f"past_{figure}s": pd.Series(_plain(wide), ranked.index, dtype=object)}
