"""The whole process, against the same ranking scripted with scikit-learn and SciPy."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sddist.numerics import compile_all
from tests.benchmarks.timing import run_rank
from tests.shared import SHARED

ROLES = {"location": "site", "group": "arm", "outcome": "event", "reference": "a"}


def against_the_script():
    tools = SHARED / "tools"
    if not tools.exists():
        yield "skipped: needs planted.py and baseline.py in ../shared/tools"
        return
    compile_all()
    with TemporaryDirectory() as folder:
        table = Path(folder) / "table.parquet"
        subprocess.run(
            [sys.executable, tools / "planted.py", "make", "national", folder], check=True
        )
        runs = [run_rank(table, roles=ROLES) for _ in range(5)]
        yield from (f"sddist: {run}" for run in runs)
        script = [sys.executable, tools / "baseline.py", table]
        printed = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    theirs, ours = float(printed.split()[-1]), median(run.seconds for run in runs)
    yield f"script {theirs:.0f} s, sddist {ours:.1f} s (median): {theirs / ours:.0f}x"

    # The two differ in folds and omitted levels, so their scores agree closely but not exactly.
    sdd = runs[0].ranking.set_index("location")["sdd"]
    for site, score in (line.split() for line in printed.splitlines()[:5]):
        yield f"sdd of the script's top site {site}: script {score}, sddist {sdd[site]:.6f}"
