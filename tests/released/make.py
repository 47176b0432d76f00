"""Make `stored/` with release 0.1.1 (commit 5c15ecf). All of its data is synthetic.

    PYTHONPATH=<checkout of that commit> python tests/released/make.py

What is stored stays as it is for good. This script is the record of how it was made.
"""

import json
import shutil
import subprocess
import sys

import cases
import numpy as np
import pandas as pd
from cases import STORED

import sddist
from sddist.cli.main import COMMANDS, main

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

[alerts]
score_above = 50
q_below = 0.0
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


def store_nights():
    """Run the job twice, the second time on more rows."""
    (STORED / "nightly.toml").write_text(JOB)
    for rows in 4000, None:
        cases.table()[:rows].to_parquet(STORED / "tonight.parquet")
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
    assert sddist.__version__ == "0.1.1"
    shutil.rmtree(STORED, ignore_errors=True)
    STORED.mkdir()
    synthetic_table().to_parquet(STORED / "table.parquet", compression="zstd")
    predictions = {}
    for case in cases.CASES:
        result = cases.compute(case)
        result.save(STORED / case)
        predictions[case] = cases.predict(result, case)
    pd.DataFrame(predictions).to_parquet(STORED / "predictions.parquet")
    store_nights()
    store_flags()
    for report in STORED.rglob("report.html"):
        report.write_text("The report's 5 MB are no part of the format, and are not kept.\n")
    for record in STORED.glob("nights/runs/*/run.json"):
        run = json.loads(record.read_text().replace(str(STORED), "/data"))
        record.write_text(json.dumps(run, indent=2) + "\n")
