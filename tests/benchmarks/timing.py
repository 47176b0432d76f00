import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil

from tests.synthetic import ROLES


def best_of(repeats, work):
    """Return the shortest time of several, and the work's result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


class Process(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, summed over the process and its workers
    ranking: pd.DataFrame
    stages: dict

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.peak_bytes / 1e9:.2f} GB {self.stages}"


def run_rank(table, *flags, roles=ROLES):
    """Time a whole `sddist rank` process."""
    out = Path(table).with_name("out")
    options = [part for role, column in roles.items() for part in (f"--{role}", column)]
    command = [sys.executable, "-m", "sddist", "rank", table, *options, "--out", out, *flags]
    started, peak = time.perf_counter(), 0
    with (log := out.with_suffix(".log")).open("w") as sink:
        process = psutil.Popen(command, stdout=sink, stderr=sink)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.25)
    seconds = time.perf_counter() - started
    assert process.returncode == 0, log.read_text()
    ranking = pd.read_parquet(out / "ranking.parquet")
    assert not (ranking["status"] == "failed").any()
    return Process(seconds, peak, ranking, json.loads((out / "run.json").read_text())["seconds"])
