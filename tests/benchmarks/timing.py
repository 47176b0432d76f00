"""Timing a function, or a whole `sddist` process of this checkout or of an older release."""

import json
import os
import re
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
RELEASE = "f764434"  # the last one, which a change may not be much slower than
COMPILE = "import sddist.numerics; sddist.numerics.compile_all()"
_SCRATCH = TemporaryDirectory(prefix="sddist-benchmarks-")
SCRATCH = Path(_SCRATCH.name)
# Dask runs this in the scheduler and in each worker, which then print what they handled.
COUNTING = """
def dask_teardown(server):
    tasks, sent = getattr(server, "n_tasks", 0), getattr(server, "transfer_outgoing_bytes_total", 0)
    print("handled", tasks, sent, flush=True)
"""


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
    processor_seconds: float  # of the process and its workers
    driver_seconds: float  # of the process alone, which holds the scheduler
    peak_bytes: int  # resident, summed over the process and its workers
    driver_bytes: int  # the process alone
    printed: str
    # Of a run that writes a result.
    ranking: pd.DataFrame | None = None
    stages: dict | None = None
    folder: Path | None = None  # the next run of the same commit replaces it

    @property
    def traffic(self):
        handled = np.array(re.findall(r"handled (\d+) (\d+)", self.printed), int)
        tasks, sent = handled.reshape(-1, 2).sum(0)
        return f"{tasks:,} tasks, and {sent / 1e9:.2f} GB fetched from workers."

    def __str__(self):
        stages = [f"{name} {seconds:.1f}" for name, seconds in (self.stages or {}).items()]
        times = f"{self.seconds:.2f} s, {self.processor_seconds:.2f} processor s"
        return ", ".join([times, f"{self.peak_bytes / 1e9:.2f} GB", *stages])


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


def local_workers(workers, limit):
    return "--cluster=local", f"--workers={workers}", f"--memory-limit={limit}"


def run_program(*command, **place):
    """Time a whole process, with those that it starts."""
    log = SCRATCH / "log"
    with log.open("w") as sink:
        began = time.perf_counter()
        process = psutil.Popen(command, stdout=sink, stderr=sink, **place)
        used, peak, driver_peak = _follow(process)
        seconds = time.perf_counter() - began
    assert process.wait() == 0, log.read_text()
    times = seconds, sum(used.values()), used[process.pid]
    return Process(*times, peak, driver_peak, log.read_text())


def run_sddist(*arguments, commit=None, **environment):
    for role in "SCHEDULER", "WORKER":
        environment[f"DASK_DISTRIBUTED__{role}__PRELOAD"] = repr([COUNTING])
    place = _inside(installed(commit), **environment)
    return run_program(sys.executable, "-m", "sddist", *arguments, **place)


def _follow(driver):
    """Return the processor time of each process of a run, their peak size, and the driver's."""
    used, peak, driver_peak, looked = {}, 0, 0, 0
    # Without reaping it, so that its last figures can still be read.
    while not os.waitid(os.P_PID, driver.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        time.sleep(0.005)
        if time.perf_counter() < looked + 0.25:
            continue
        looked, sizes = time.perf_counter(), []
        for process in driver, *driver.children(recursive=True):
            with suppress(psutil.Error):
                used[process.pid] = sum(process.cpu_times()[:2])
                sizes.append(process.memory_info().rss)
        peak, driver_peak = max(peak, sum(sizes)), max(driver_peak, sizes[0])
    used[driver.pid] = sum(driver.cpu_times()[:2])
    return used, peak, driver_peak


def run_peer(name, *arguments):
    """Return the seconds that a peer's script took, and the lines that it printed before them."""
    command = [sys.executable, "-m", f"tests.benchmarks.peers.{name}", *arguments]
    *lines, seconds = subprocess.check_output(command, cwd=CHECKOUT, text=True).splitlines()
    return float(seconds), lines


def run_rank(table, *flags, roles=ROLES, commit=None, **environment):
    """Time a whole process that ranks a table, and read its result."""
    options = [f"--{role.replace('_', '-')}={value}" for role, value in roles.items()]
    out = SCRATCH / f"result-{commit}"
    run = run_sddist("rank", table, *options, *flags, "--out", out, commit=commit, **environment)
    ranking = pd.read_parquet(out / "ranking.parquet")
    assert not (ranking["status"] == "failed").any()
    stages = json.loads((out / "run.json").read_text())["seconds"]
    return run._replace(ranking=ranking, stages=stages, folder=out)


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
            f"=> {name} {own[0]:.2f} s, {first} {standard[0]:.2f} s: {ratio:.2f} times as long "
            f"({in_processor_time:.2f} in processor time)"
        )
    return [own[-1] for own in runs.values()]
