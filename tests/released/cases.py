"""The runs whose figures are pinned, written against the public API of release 0.1.1."""

from pathlib import Path

import pandas as pd

import sddist

STORED = Path(__file__).parent / "stored"
ROLES = {"location": "place", "group": "side", "outcome": "event"}
PLAIN = {"features": ["age", "income", "stage"], "versus": ["b"]}

RANKINGS = {
    "mixed": {"exclude": ["weight"], "versus": ["b"]},
    "several_groups": {"features": ["age", "income", "stage"]},
    "no_features": {"features": []},
    "weights": PLAIN | {"weight": "weight"},
    "base_location": PLAIN | {"base": "location"},
    "by_sdd": PLAIN | {"rank_by": "sdd", "select": "log-loss", "solver": "reflective"},
    "by_adjusted_gap": PLAIN | {"rank_by": "adjusted_gap", "missing": "drop", "penalty": 2.0},
}
CASES = [*RANKINGS, "compare"]


def table():
    return pd.read_parquet(STORED / "table.parquet")


def compute(case, **options):
    rows = table()
    if case in RANKINGS:
        return sddist.rank(rows, **ROLES, **RANKINGS[case], **options)
    pair = (rows[rows["side"] == side] for side in "ab")
    return sddist.compare(
        *pair, outcome="event", features=PLAIN["features"], bootstrap=9, **options
    )


def predict(result, case):
    rows = table().head(200)
    if case == "compare":
        sets = rows["side"].map({"a": "reference"}).fillna("other")
        rows = rows.assign(**{"(location)": "all", "(data set)": sets})
    return result.predict_proba(rows)
