"""A program written against release 0.1.1. It uses every public name and option of that release.

python program_0_1_1.py TABLE.parquet    writes into the current folder
"""

import logging
import sys

import pandas as pd
from distributed import LocalCluster
from matplotlib.figure import Figure

import sddist
from sddist import InputError, Result, RunError, __version__, compare, load, rank

ROLES = {"location": "place", "group": "side", "outcome": "event"}
OPTIONS = {
    **ROLES,
    "positive": ["yes"],
    "negative": ["no"],
    "reference": "a",
    "versus": ["b"],
    "features": ["age", "income", "stage", "seen"],
    "categorical": ["stage"],
    "weight": "weight",
    "missing": "indicator",
    "na": ["unsaid"],
    "separator": ";",
    "decimal": ",",
    "date_order": "dmy",
    "skip_rows": 1,
    "encoding": "cp1252",
    "min_rows": 40,
    "min_events": 6,
    "base": "pooled",
    "tolerance": 0.1,
    "penalty": 1.0,
    "folds": 3,
    "select": "aic",
    "solver": "projected",
    "seed": 3,
    "rank_by": "sdd_calibrated",
    "suppress_below": 5,
    "cluster": "threads",
    "workers": 1,
    "memory_limit": "2GB",
    "worker_timeout": "5m",
}


def export(table):
    """Save the table as a European spreadsheet would."""
    saved = table.assign(
        event=table["event"].map({1: "yes", 0: "no"}),
        stage=table["stage"].map({"I": "1", "II": "2", "III": "3"}).fillna("unsaid"),
        seen=[f"{1 + row % 12:02}/{1 + row % 7:02}/2024" for row in range(len(table))],
    )
    with open("export.csv", "w", encoding="cp1252", newline="") as file:  # noqa: PTH123
        file.write("Données\n")
        saved.to_csv(file, sep=";", decimal=",", index=False)


def main(path):
    logging.getLogger("sddist").setLevel(logging.INFO)
    assert isinstance(__version__, str) and issubclass(RunError, RuntimeError)
    table = pd.read_parquet(path)
    export(table)

    result = rank("export.csv", **OPTIONS)
    assert isinstance(result, Result) and result.ranking["rank"].count() == 9
    for frame in result.models, result.drivers, result.summary, result.exclusions:
        assert isinstance(frame, pd.DataFrame)
    assert {"term", "difference"} <= set(result.differences)
    assert all(isinstance(warning, str) for warning in result.run["warnings"])
    assert result.predict_proba("export.csv").shape == (len(table),)
    axes = Figure().subplots()
    assert result.plot(group="b", top=3, ax=axes) is axes
    assert "<table" in result._repr_html_()
    result.save("saved")
    assert load("saved").ranking.to_csv() == result.ranking.to_csv()

    few = table[table["place"] < "02"]
    few.to_excel("book.xlsx", sheet_name="rows", index=False)
    with LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        address = cluster.scheduler_address
        book = rank("book.xlsx", **ROLES, sheet="rows", exclude="code,weight", scheduler=address)
    assert book.ranking["rank"].count() == 4

    reference, other = (few[few["side"] == side] for side in "ab")
    pair = compare(reference=reference, other=other, outcome="event", features=["age"], bootstrap=3)
    assert 0 < pair.ranking["sdd_p_value"].item() <= 1

    try:
        sddist.rank(data=table, **ROLES, features=["absent"])
    except InputError as error:
        assert isinstance(error, ValueError)
    else:
        raise AssertionError("an absent column was accepted")


if __name__ == "__main__":
    main(sys.argv[1])
