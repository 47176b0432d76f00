"""The whole process, against the same ranking scripted with scikit-learn and SciPy."""

import subprocess
import sys
from statistics import median

import numpy as np
import pandas as pd

import sddist
from tests import oracles
from tests.benchmarks import tables
from tests.benchmarks.timing import run_rank

EVERY = 20  # the script fits every so-many-th site, and scales that part of its time up


def against_the_script():
    """2M rows in 2,000 locations, against a script that computes sdd alone."""
    table = tables.national()
    runs = [run_rank(table, roles=tables.TOOL_ROLES) for _ in range(3)]
    yield from (f"sddist: {run}" for run in runs)
    script = [sys.executable, tables.TOOLS / "baseline.py", table, f"--every={EVERY}"]
    printed = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    theirs, ours = float(printed.split()[-1]), median(run.seconds for run in runs)
    yield f"=> script {theirs:.0f} s, sddist {ours:.1f} s: {theirs / ours:.0f}x"
    top = [line.split()[0] for line in printed.splitlines()[:5]]
    checked = _check_scores(pd.read_parquet(table), sddist.load(runs[-1].folder), top)
    yield f"=> sdd of {checked} sites, the script's top five among them, matches SciPy to 1e-6"


def _check_scores(table, result, top):
    """The script's own scores will not do: its folds differ, and folds pick penalty and band."""
    x, y = oracles.design(table, result.run["encoding"]["terms"]), table["event"].to_numpy(float)
    models = dict(list(result.models.groupby("kind")))
    base, cells = models["base"]["weight"].to_numpy(), table.groupby(["site", "arm"]).indices
    kept = models["constrained"].groupby(["location", "group"]).first()
    sdd = result.ranking.set_index("location")["sdd"].dropna()

    def plain(cell):
        rows, chosen = cells[cell], kept.loc[cell, ["penalty", "cv_accuracy"]]
        return oracles.algorithm_1(x[rows], y[rows], base, *chosen, tolerance=0.15)[1]

    sites = {*top, *sdd.index[::40]}
    for site in sites:
        assert abs(np.linalg.norm(plain((site, "a")) - plain((site, "b"))) - sdd[site]) < 1e-6
    return len(sites)
