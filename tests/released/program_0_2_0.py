"""A program written against release 0.2.0. It uses every public name and option that was new then.

python program_0_2_0.py TABLE.parquet MAP.geojson    writes into the current folder
"""

import sys

import pandas as pd

import sddist

OPTIONS = {
    "location": "place",
    "group": "side",
    "outcome": "event",
    "versus": ["b"],
    "features": ["decade", "smoker"],
    "derive": {"decade": "age // 10"},
    "where": ["age >= 25"],
    "unit": "clinic",
    "strata": "place",
    "time": "days",
    "horizon": 365,
    "adjust": "flexible",
    "direction": "higher",
    "label": "name",
    "map_key": "code",
}


def main(path, shapes):
    result = sddist.rank(str(path), **OPTIONS, map=str(shapes))
    adjusted = result.overall.set_index("step").loc["adjusted"]
    assert adjusted["gap_low"] < adjusted["gap"] < adjusted["gap_high"]
    first = result.ranking.iloc[0]
    assert first["grade"] == 1 and first["odds_ratio_shrunk"] > 1
    assert first["location_name"].startswith("Synthetic place")
    assert result.shapes["location"].count() == 10 and len(result.curves)
    assert isinstance(result.run, dict)
    assert "features_missing_unevenly" in [notice["code"] for notice in result.run["notices"]]
    assert result.run["adjustment"]["held_out_loss"]["linear"] > 0
    result.save("saved")
    assert len(pd.read_csv("saved/overall.csv")) == len(sddist.load("saved").overall) == 3

    table = pd.read_parquet(path).assign(half=lambda rows: rows["place"] < "05")
    roles = {"location": ["half", "place"], "group": "side", "features": ["stage"]}
    cells = table.dropna(subset="stage").groupby(["half", "place", "side", "stage"])["event"]
    trials = cells.agg(events="sum", people="size").reset_index()
    counts = cells.value_counts().reset_index()
    by_trials = sddist.rank(trials, **roles, outcome="events", trials="people")
    by_count = sddist.rank(counts, **roles, outcome="event", count="count")
    assert by_trials.ranking["n_group"].sum() == by_count.ranking["n_group"].sum()


if __name__ == "__main__":
    main(*sys.argv[1:])
