"""The runs that each release stored, written against that release's public API."""

from pathlib import Path

import pandas as pd

import sddist

FOLDER = Path(__file__).parent / "stored"
ROLES = {"location": "place", "group": "side", "outcome": "event"}
PLAIN = {"features": ["age", "income", "stage"], "versus": ["b"]}
PAIR = {"features": PLAIN["features"], "bootstrap": 9}

CASES = {
    "0.1.1": {
        "mixed": {"exclude": ["weight"], "versus": ["b"]},
        "several_groups": {"features": ["age", "income", "stage"]},
        "no_features": {"features": []},
        "weights": PLAIN | {"weight": "weight"},
        "base_location": PLAIN | {"base": "location"},
        "by_sdd": PLAIN | {"rank_by": "sdd", "select": "log-loss", "solver": "reflective"},
        "by_adjusted_gap": PLAIN | {"rank_by": "adjusted_gap", "missing": "drop", "penalty": 2.0},
        "compare": PAIR,
    },
    "0.2.0": {
        "units": PLAIN | {"weight": "weight", "unit": "clinic", "strata": "place"},
        "counts": {"features": ["stage"], "count": "copies", "direction": "higher"},
        "follow_up": PLAIN | {"time": "days", "horizon": 365},
        "mapped": {
            "features": ["decade", "income", "smoker"],
            "derive": {"decade": "age // 10"},
            "where": ["age >= 25"],
            "label": "name",
            "map": str(FOLDER / "0.2.0/places.geojson"),
            "suppress_below": 11,
        },
        "compare": PAIR,
    },
    "0.3.0": {
        "periods": PLAIN | {"period": "year", "peers": ["region"], "event_name": "readmission"},
        "suppressed": PLAIN | {"period": "year", "suppress_below": 11},
        "suppressed_counts": {"features": [], "count": "copies", "suppress_below": 21},
        "no_location": PLAIN | {"location": None, "period": "year"},
    },
}
EVERY_CASE = [(release, case) for release, cases in CASES.items() for case in cases]


def table(release):
    return pd.read_parquet(FOLDER / release / "table.parquet")


def compute(release, case, **changed):
    rows, options = table(release), CASES[release][case] | changed
    if case != "compare":
        return sddist.rank(rows, **ROLES | options)
    pair = (rows[rows["side"] == side] for side in "ab")
    return sddist.compare(*pair, outcome="event", **options)


def predict(result, release, case):
    rows = table(release).head(200)
    if case == "compare":
        sets = rows["side"].map({"a": "reference"}).fillna("other")
        rows = rows.assign(**{"(location)": "all", "(data set)": sets})
    return result.predict_proba(rows)
