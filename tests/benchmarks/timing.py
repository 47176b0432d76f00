"""Timing a function, or a whole `sddist` process of this checkout or of an older release."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from tests.synthetic import ROLES

CHECKOUT = Path(__file__).parents[2]
RELEASE = "5c15ecf"  # 0.1.1
COMPILE = "import sddist.numerics; sddist.numerics.compile_all()"
_SCRATCH = TemporaryDirectory(prefix="sddist-benchmarks-")
SCRATCH = Path(_SCRATCH.name)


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
    processor_seconds: float  # of the process, and of the workers that it waited for
    peak_bytes: int  # resident, summed over the process and its workers
    driver_bytes: int  # the process alone
    ranking: pd.DataFrame
    stages: dict
    folder: Path  # the next run of the same commit replaces it

    def __str__(self):
        stages = ", ".join(f"{name} {seconds:.1f}" for name, seconds in self.stages.items())
        times = f"{self.seconds:.1f} s, {self.processor_seconds:.1f} processor s"
        return f"{times}, {self.peak_bytes / 1e9:.2f} GB ({stages})"


@cache
def installed(commit=None):
    """Return the folder of this checkout or of a commit, with its kernels and bytecode compiled."""
    folder = SCRATCH / commit if commit else CHECKOUT
    if commit:
        folder.mkdir()
        archive = subprocess.check_output(["git", "archive", commit, "sddist"], cwd=CHECKOUT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    for step in ["-m", "compileall", "-q", "sddist"], ["-c", COMPILE]:
        subprocess.run([sys.executable, *step], **_inside(folder), check=True)
    return folder


def _inside(folder, **environment):
    return {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(folder), **environment}}


def run_sddist(*arguments, commit=None, **environment):
    """Time a whole process that writes a result."""
    place = _inside(installed(commit), **environment)
    out, log = SCRATCH / f"result-{commit}", SCRATCH / "log"
    command = [sys.executable, "-m", "sddist", *arguments, "--out", out]
    before, peak, driver = os.times(), 0, 0
    with log.open("w") as sink:
        process = psutil.Popen(command, stdout=sink, stderr=sink, **place)
        while process.poll() is None:
            with suppress(psutil.Error):
                sizes = [p.memory_info().rss for p in (process, *process.children(recursive=True))]
                peak, driver = max(peak, sum(sizes)), max(driver, sizes[0])
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.25)
    _, _, user, system, seconds = np.subtract(os.times(), before)
    assert process.returncode == 0, log.read_text()
    ranking = pd.read_parquet(out / "ranking.parquet")
    assert not (ranking["status"] == "failed").any()
    stages = json.loads((out / "run.json").read_text())["seconds"]
    return Process(seconds, user + system, peak, driver, ranking, stages, out)


def run_rank(table, *flags, roles=ROLES, commit=None):
    options = [f"--{role}={column}" for role, column in roles.items()]
    return run_sddist("rank", table, *options, *flags, commit=commit)


def take_turns(contenders, rounds):
    """Run each in turn, so that a slow spell of the machine meets all. Compare with the first.

    Yields lines to print, and returns each contender's last run.
    """
    runs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            runs[name].append(run())
            yield f"{name}: {runs[name][-1]}"
    medians = {name: np.median([run[:2] for run in own], 0) for name, own in runs.items()}
    (first, standard), *others = medians.items()
    for name, own in others:
        ratio, in_processor_time = own / standard
        yield (
            f"=> {name} {own[0]:.1f} s, {first} {standard[0]:.1f} s: {ratio:.2f} times as long "
            f"({in_processor_time:.2f} in processor time)"
        )
    return [own[-1] for own in runs.values()]
