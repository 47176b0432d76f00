"""Store what a release makes, in `stored/<its version>/`. All of the data is synthetic.

    PYTHONPATH=<checkout of the release> python tests/released/make.py

0.1.1 is commit 5c15ecf, 0.2.0 is cf5d6f0, and 0.3.0 is f764434. What is stored stays as it is for
good.
"""

import json
import subprocess
import sys

import cases
import numpy as np
import pandas as pd

import sddist
from sddist.cli.main import COMMANDS, main

RELEASE = sddist.__version__
STORED = cases.FOLDER / RELEASE
JOB = """\
input = "tonight.parquet"
out = "nights"
keep = 5
location = "place"
group = "side"
outcome = "event"
versus = ["b"]
features = "age, income, stage"
cluster = "threads"
deadline = "1h"
{keys}
[alerts]
score_above = 50
q_below = {q_below}
entered_top = 1
risen_at_least = 1
gone_at_least = 1

[slurm]
partition = "batch"
account = "health"
interface = "eth0"
directives = ["--qos=normal"]

[kubernetes]
image = "registry.example/sddist:1"
namespace = "sddist"
secret = "storage"
service_account = "writer"
claim = "data"
mount = "/data"
"""
MAPPED_UNITS = 'unit = "clinic"\nlabel = "name"\nmap = "places.geojson"\n'
PERIODS_AND_PEERS = 'period = "year"\npeers = ["region"]\nsuppress_below = 11\n'
JOBS = {
    "0.1.1": JOB.format(keys="", q_below=0.0),
    "0.2.0": JOB.format(keys=MAPPED_UNITS, q_below=0.9),
    "0.3.0": JOB.format(keys=PERIODS_AND_PEERS, q_below=0.9),
}


def synthetic_table():
    random = np.random.default_rng(5)
    place = np.arange(10).repeat([900, 700, 600, 500, 450, 400, 350, 300, 250, 40])
    size = len(place)
    side = random.choice(list("abc"), size, p=[0.45, 0.35, 0.2])
    age = random.normal(55 + 4 * (side == "b"), 12).round()
    income = random.lognormal(10.5, 0.4, size).round(-2)
    stage = random.choice(["I", "II", "III"], size, p=[0.5, 0.3, 0.2])
    code = (random.random(size) ** 1.5 * 24).astype(int)
    gap = (place % 3 == 0) * 0.9 + (place % 4 == 1) * (age - 55) / 15
    log_odds = (age - 55) / 20 - income / 1e5 + 0.6 * (stage == "III") + np.sin(code) / 3
    log_odds += random.normal(0, 0.3, 10)[place] + gap * (side == "b")
    return pd.DataFrame(
        {
            "place": [f"{number:02}" for number in place],
            "side": side,
            "event": (random.logistic(size=size) < log_odds).astype(int),
            "age": age,
            "income": np.where(random.random(size) < 0.08, np.nan, income),
            "stage": np.where(random.random(size) < 0.05, None, stage),
            "code": [f"code {number}" for number in code],
            "weight": random.uniform(1, 5, size).round(1),
        }
    ).sample(frac=1, random_state=0, ignore_index=True)


def with_design(table):
    """Add what 0.2.0 could read: units, counts, follow-up, names, and an unevenly blank feature."""
    random, size = np.random.default_rng(6), len(table)
    is_blank = random.random(size) < np.where(table["side"] == "b", 0.3, 0.02)
    return table.assign(
        clinic=table["place"] + "-" + random.integers(40, size=size).astype(str),
        copies=random.integers(1, 4, size),
        days=random.exponential(np.where(table["event"] == 1, 200, 1500)).round() + 1,
        name="Synthetic place " + table["place"],
        smoker=np.where(is_blank, None, random.choice(["yes", "no"], size)),
    )


def with_periods(table):
    """Add what 0.3.0 could read: a period, and a column that describes a place."""
    years = np.random.default_rng(7).integers(2020, 2024, len(table))
    return table.assign(year=years, region=np.where(table["place"] < "05", "north", "south"))


def store_map():
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    squares = [
        {
            "type": "Feature",
            "properties": {"code": f"{number:02}"},
            "geometry": {"type": "Polygon", "coordinates": [(corners + number).tolist()]},
        }
        for number in range(10)
    ]
    shapes = {"type": "FeatureCollection", "features": squares}
    (STORED / "places.geojson").write_text(json.dumps(shapes) + "\n")


def store_results():
    predictions = {}
    for case in cases.CASES[RELEASE]:
        result = cases.compute(RELEASE, case)
        result.save(STORED / case)
        predictions[case] = cases.predict(result, RELEASE, case)
    pd.DataFrame(predictions).to_parquet(STORED / "predictions.parquet")


def store_nights():
    """Run the job twice, the second time on more rows."""
    (STORED / "nightly.toml").write_text(JOBS[RELEASE])
    for rows in 4000, None:
        cases.table(RELEASE)[:rows].to_parquet(STORED / "tonight.parquet")
        night = subprocess.run([sys.executable, "-m", "sddist", "run", "nightly.toml"], cwd=STORED)
        assert night.returncode in (0, 3)
    (STORED / "tonight.parquet").unlink()


def store_flags():
    flags = {
        name: [flag for each in main.get_command(None, name).params for flag in each.opts]
        for name in COMMANDS
    }
    lines = [f"{name} {flag}\n" for name in flags for flag in flags[name] if flag[0] == "-"]
    (STORED / "flags.txt").write_text("".join(lines))


if __name__ == "__main__":
    STORED.mkdir()
    table = synthetic_table()
    if RELEASE != "0.1.1":
        table = with_design(table)
    if RELEASE == "0.2.0":
        store_map()
    if RELEASE == "0.3.0":
        table = with_periods(table)
    table.to_parquet(STORED / "table.parquet", compression="zstd")
    store_results()
    store_nights()
    store_flags()
    for report in STORED.rglob("report.html"):
        report.write_text("The report's 5 MB are no part of the format, and are not kept.\n")
    for record in STORED.rglob("run.json"):
        run = json.loads(record.read_text().replace(str(STORED), "/data"))
        record.write_text(json.dumps(run, indent=2) + "\n")
