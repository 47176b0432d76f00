"""A small table, job files for it, and ways to run and judge them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import sddist

SDDIST = [sys.executable, "-m", "sddist"]
ROLES = {
    "location": "county",
    "group": "race",
    "outcome": "died",
    "exclude": "",
}
ROLE_FLAGS = [f"--{role}={column}" for role, column in ROLES.items()]
PATIENCE = 300  # only ever reached by a failing test; long enough to compile the kernels


def registry(gaps=None, counties=8, rows=400, seed=0):
    """Make patients whose odds of death differ by race in the counties that `gaps` names."""
    random = np.random.default_rng(seed)
    size = counties * rows
    table = pd.DataFrame(
        {
            "county": np.repeat([f"{number:03}" for number in range(counties)], rows),
            "race": random.choice(["A", "B"], size, p=[0.6, 0.4]),
            "age": random.normal(60, 10, size).round(1),
            "stage": random.choice(["I", "II", "III"], size),
        }
    )
    gap = table["county"].map({"001": 1.5} if gaps is None else gaps).fillna(0)
    log_odds = (table["age"] - 60) / 15 + (table["stage"] == "III") + gap * (table["race"] == "B")
    return table.assign(died=(random.logistic(size=size) < log_odds - 0.7).astype(int))


def job_text(tables="", **keys):
    keys = {"input": "registry.csv", "out": "out", **ROLES, **keys}
    lines = [f"{name} = {json.dumps(value, default=str)}\n" for name, value in keys.items()]
    return "".join(lines) + tables


def write_job(folder, tables="", **keys):
    path = folder / "nightly.toml"
    path.write_text(job_text(tables, **keys))
    return path


def environment(folder, **more):
    """Keep a child away from the user's Dask settings, and give it a temp folder to check."""
    (folder / "tmp").mkdir(exist_ok=True)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("DASK_", "AWS_"))}
    return inherited | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "DASK_CONFIG": str(folder / "dask-config"),
        "TMPDIR": str(folder / "tmp"),
        **more,
    }


def run(*command, **details):
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE, **details)


def until(condition, what, pause=0.2):
    give_up = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(pause)
    return found


def assert_same_ranking(out, expected):
    ranking = sddist.load(out).ranking
    assert (ranking["status"] == "ok").all()
    pd.testing.assert_frame_equal(ranking, expected, rtol=0, atol=1e-6, check_dtype=False)
