"""Real processes killed, and a real disk filled."""

import multiprocessing
import os
import random
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM

import dask.config
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from distributed import WorkerPlugin, default_client

import sddist
from sddist import pipeline
from sddist.cli.main import main
from sddist.nightly.job import Job
from sddist.nightly.night import run_job
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import open_table
from tests.nightly.jobs import (
    PATIENCE,
    ROLE_FLAGS,
    ROLES,
    SDDIST,
    assert_same_ranking,
    registry,
    until,
    write_job,
)

pytestmark = pytest.mark.servers

# Scripts for Dask to preload, so that a fault falls within the run however fast the machine is.
STAY_BUSY = """
import threading
def dask_setup(worker):
    worker.executors["default"].submit(threading.Event().wait)
"""
DIE_MIDWAY = """
import itertools, os, distributed
class DieMidway(distributed.SchedulerPlugin):
    graphs = itertools.count()
    def update_graph(self, scheduler, **_):
        if next(self.graphs) == 5:
            os.kill(os.getpid(), 9)
def dask_setup(scheduler):
    scheduler.add_plugin(DieMidway())
"""


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Two tables, each large enough for several tasks in a stage, with their true rankings."""
    made = []
    for seed in range(2):
        path = tmp_path_factory.mktemp("table") / "registry.parquet"
        registry(counties=100, rows=1000, seed=seed).to_parquet(path, row_group_size=50_000)
        made.append((path, sddist.rank(path, **ROLES, cluster="threads").ranking))
    return made


class DieOnce(WorkerPlugin):
    """Kills the first worker that takes up a task."""

    def __init__(self, witness):
        self.witness = witness

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            try:
                self.witness.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), SIGKILL)


class KillsInEachStage(Progress):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def stage(self, name):
        if name != "calibration":  # which runs in the driver, after the workers are gone
            default_client().wait_for_workers(2, timeout=PATIENCE)
            default_client().register_plugin(DieOnce(self.folder / name), name="fault")
        return super().stage(name)


def test_killing_a_worker_in_each_stage_changes_no_score(tables, tmp_path):
    path, expected = tables[0]
    spec = Spec.build({**ROLES, "cluster": "local", "workers": 2})
    # One task may be in flight at every death, without being the cause of any.
    with dask.config.set({"distributed.scheduler.allowed-failures": 10}):
        result = pipeline.run(open_table(path, spec), spec, KillsInEachStage(tmp_path))

    killed_in = {witness.name for witness in tmp_path.iterdir()}
    assert killed_in == result.run["seconds"].keys() - {"calibration"}
    pd.testing.assert_frame_equal(result.ranking, expected, rtol=0, atol=1e-6)


def test_killing_the_driver_at_random_moments_loses_nothing(tables, tmp_path):
    from tests.deploy.driver import night

    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([night.__module__])
    out, moments = tmp_path / "out", random.Random(0)

    def attempt(path, kill_after=PATIENCE):
        began = forks.Event()
        driver = forks.Process(target=night, args=(write_job(tmp_path, input=path, keep=2), began))
        driver.start()
        assert began.wait(PATIENCE)
        since = time.monotonic()
        driver.join(kill_after)
        driver.kill()
        driver.join()
        return driver.exitcode, time.monotonic() - since

    code, duration = attempt(tables[0][0])
    assert code == 0
    kills = 0
    while kills < 20:
        (_, last), (path, expected) = tables
        code, lasted = attempt(path, moments.uniform(0, duration))
        assert code in (0, -SIGKILL)
        kills, duration = (kills + 1, duration) if code else (kills, lasted)
        is_new = sddist.load(out).run["input"]["names"] == [str(path)]
        assert_same_ranking(out, expected if is_new else last)

        assert attempt(path)[0] == 0
        assert_same_ranking(out, expected)
        assert len(list(out.glob("runs/*"))) <= 2
        tables = tables[::-1]


@pytest.mark.parametrize("number", [SIGTERM, SIGINT, SIGKILL], ids=lambda n: n.name)
def test_local_workers_do_not_outlive_the_driver(network, tables, tmp_path, number):
    job = write_job(tmp_path, input=tables[0][0], cluster="local", workers=2)
    env = {"TMPDIR": str(tmp_path), "DASK_DISTRIBUTED__WORKER__PRELOAD": repr([STAY_BUSY])}
    driver = network.start("driver", *SDDIST, "run", job, env=env)
    until(lambda: "Looking through" in network.log("driver"), "the first stage")
    children = psutil.Process(driver.pid).children(recursive=True)
    # A terminal sends Ctrl-C to the workers as well.
    for process in [driver, *children] if number == SIGINT else [driver]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)

    assert len(children) >= 2
    assert driver.wait(PATIENCE) == (-number if number == SIGKILL else 1)
    until(lambda: not any(map(is_alive, children)), "the workers to exit")
    if number != SIGKILL:
        assert network.log("driver").endswith(f"Error: Stopped by {number.name}.\n")
        assert "Traceback" not in network.log("driver")
        assert {path.name for path in tmp_path.iterdir()} == {job.name, "out"}
        assert not list(tmp_path.glob("out/.sddist-lock*"))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_losing_the_scheduler_leaves_the_last_result(network, tables, tmp_path):
    (first, last), (second, expected) = tables
    run_job(Job.read(write_job(tmp_path, input=first), {}))
    private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    scheduler = network.start("scheduler", "dask", "scheduler", *private, f"--preload={DIE_MIDWAY}")
    address = {"DASK_SCHEDULER_ADDRESS": "tcp://127.0.0.1:8786"}
    network.start("worker", "dask", "worker", "--nthreads=1", *private, env=address)
    job = write_job(tmp_path, input=second)
    done = network.run(*SDDIST, "run", job, env=address)

    assert (done.returncode, scheduler.wait(PATIENCE)) == (1, -SIGKILL)
    assert done.stderr.splitlines()[-1].startswith("Error: Lost the Dask scheduler")
    assert "Traceback" not in done.stderr
    assert_same_ranking(tmp_path / "out", last)
    run_job(Job.read(job, {}))
    assert_same_ranking(tmp_path / "out", expected)


@pytest.fixture
def small_disk(tmp_path):
    """A file system that is mounted for one process only, and reached through /proc."""
    (tmp_path / "disk").mkdir()
    script = "mount -t tmpfs -o size=64m none disk && echo up && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-m", "sh", "-c", script], cwd=tmp_path, **pipes) as holder:
        assert holder.stdout.readline() == b"up\n"
        yield Path(f"/proc/{holder.pid}/cwd/disk")


@pytest.mark.parametrize("command", ["run", "rank"])
def test_a_full_disk_leaves_the_last_result(tables, small_disk, tmp_path, command):
    (first, last), (second, expected) = tables
    out = small_disk / "out"

    def sddist_on(path):
        given = [write_job(tmp_path, input=path)] if command == "run" else [path, *ROLE_FLAGS]
        return CliRunner().invoke(main, [command, *map(str, given), f"--out={out}"])

    assert sddist_on(first).exit_code == 0
    filler, failures = small_disk / "filler", 0
    # More room each time, so that the write that fails is a later one.
    for room in (0, *(4096 * 2**power for power in range(1, 14))):
        filler.write_bytes(b"")
        filler.write_bytes(bytes(max(0, shutil.disk_usage(small_disk).free - room)))
        if (done := sddist_on(second)).exit_code == 0:
            break
        failures += 1
        assert done.exit_code == 1
        assert done.stderr.endswith("No space left on device.\n")
        assert_same_ranking(out, last)

    assert failures > 2
    assert_same_ranking(out, expected)
