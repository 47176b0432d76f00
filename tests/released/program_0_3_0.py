"""A program written against release 0.3.0. It uses every public name and option that was new then.

python program_0_3_0.py TABLE.parquet    writes into the current folder
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import sddist

OPTIONS = {
    "group": "side",
    "outcome": "event",
    "versus": ["b"],
    "features": ["age", "stage"],
    "period": "year",
    "accept": ["repeated_rows"],
    "header_rows": 2,
    "event_name": "readmission",
}


def main(path):
    table = pd.read_parquet(path)
    names, rows = table.to_csv(index=False).split("\n", 1)
    Path("export.csv").write_text(f"{names}\n{names.upper()}\n{rows}")

    result = sddist.rank("export.csv", **OPTIONS, location="place", peers=["region"])
    assert result.periods["location"].isna().sum() == 4
    assert set(result.explained["feature"]) == {"age", "stage"}
    summary = result.summary.iloc[0]
    assert summary["trend_low"] < summary["trend"] < summary["trend_high"]
    assert result.ranking["own_share"].between(0, 1).all()
    assert result.run["spare_columns"] == [] and result.run["method_version"] >= 3
    for kind in "overall", "explained", "periods":
        assert result.plot(kind, ax=Figure().subplots()).has_data()
    result.save("saved")
    assert len(pd.read_csv("saved/periods.csv")) == len(result.periods)
    assert len(pd.read_csv("saved/explained.csv")) == 2

    whole = sddist.rank("export.csv", **OPTIONS)
    assert list(whole.ranking["location"]) == ["all"]


if __name__ == "__main__":
    main(sys.argv[1])
