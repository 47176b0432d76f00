"""A driver, a scheduler, four workers and an S3 server, each on a host of its own, with TLS.

The tests follow one cluster as it gains a worker, loses one, and loses all.
"""

import sys
import time
from contextlib import ExitStack
from pathlib import Path
from signal import SIGUSR1

import numpy as np
import pytest

import sddist
from tests.deploy.hosts import connected
from tests.deploy.test_s3 import CREDENTIALS, s3fs
from tests.deploy.tls import certificate, dask_tls
from tests.generators import traps
from tests.nightly.jobs import PATIENCE, until
from tests.synthetic import QUICK, ROLES, assert_same_scores

pytestmark = pytest.mark.servers

STUDY = ROLES | QUICK | {"time": "days", "horizon": 365, "unit": "clinic", "period": "year"}
SILENCE_SECONDS = 11  # after which Dask takes a connection for dead: its least, and 30 by default
UNSERVED = "--no-dashboard", "--dashboard-address=127.0.0.1:0"


def wait_for(host, name, process, words):
    until(lambda: words in host.log(name) or process.poll() is not None, words)
    assert process.poll() is None, host.log(name)


class Site:
    def __init__(self, stack, folder):
        hosts = self.storage, self.scheduler, self.driver, *self.workers = connected(
            stack, folder, 7
        )
        self.folder, self.address = folder, f"tls://{self.scheduler.address}:8786"
        settings = dask_tls(*(file.read_text() for file in certificate(self.scheduler)))
        settings |= CREDENTIALS | {
            "AWS_ENDPOINT_URL": f"http://{self.storage.address}:5000",
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP": f"{SILENCE_SECONDS}s",
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": f"{SILENCE_SECONDS}s",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        for host in hosts:
            host.environment |= settings
        s3 = self.storage.start("s3", "moto_server", "-H", self.storage.address, "-p", "5000")
        listening = f"--host={self.scheduler.address}", "--protocol=tls", *UNSERVED
        scheduler = self.scheduler.start("scheduler", "dask", "scheduler", *listening)
        wait_for(self.storage, "s3", s3, "Running on")
        wait_for(self.scheduler, "scheduler", scheduler, "Scheduler at")

    def start_workers(self, hosts):
        started = {}
        for host in hosts:
            options = f"--host={host.address}", "--nthreads=1", "--no-nanny", *UNSERVED
            started[host] = host.start(host.address, "dask", "worker", self.address, *options)
        for host, worker in started.items():
            wait_for(host, host.address, worker, "Registered to")

    def rank(self, out, before, happen, *flags):
        """Run the study, and make something happen before one stage. Return the exit code."""
        options = [f"--{name}={value}" for name, value in STUDY.items()]
        options += f"--scheduler={self.address}", f"--out=s3://bucket/{out}", *flags
        command = sys.executable, "-m", "tests.deploy.pausing", before, "rank", "s3://bucket/in"
        run = self.driver.start("driver", *command, *options)
        wait_for(self.driver, "driver", run, "paused")
        happen()
        run.send_signal(SIGUSR1)
        return run.wait(PATIENCE)

    @property
    def log(self):
        return self.driver.log("driver")

    def result(self, out):
        s3fs(self.storage, f"get('bucket/{out}', '{self.folder / out}', recursive=True)")
        return sddist.load(self.folder / out)

    def received_bytes(self, host):
        (line,) = (
            line for line in host.output("cat", "/proc/net/dev").splitlines() if "eth0" in line
        )
        return int(line.split()[1])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    table, risk = traps.confounded(places=16, rows=1500, log_odds_ratio=np.linspace(0, 1, 16))
    random = np.random.default_rng(0)
    table = traps.censored(table, risk).assign(
        clinic=random.integers(400, size=len(table)), year=random.integers(2020, 2024, len(table))
    )
    folder = tmp_path_factory.mktemp("table")
    for number in range(8):
        table.iloc[number::8].to_parquet(folder / f"{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def on_threads(table):
    result = sddist.rank(table, **STUDY, cluster="threads")
    assert result.ranking["trend"].notna().all()
    return result


@pytest.fixture(scope="module")
def site(tmp_path_factory, table):
    with ExitStack() as stack:
        site = Site(stack, tmp_path_factory.mktemp("hosts"))
        s3fs(site.storage, "mkdir('bucket')")
        s3fs(site.storage, f"put('{table}', 'bucket/in', recursive=True)")
        site.start_workers(site.workers[:3])
        yield site


def test_a_worker_that_joins_late_takes_a_share(site, on_threads):
    late = site.workers[3]
    assert site.rank("late", "partition", lambda: site.start_workers([late])) == 0, site.log
    assert f"Connected to {site.address}; workers: 3." in site.log
    assert site.received_bytes(late) > 200_000
    assert_same_scores(site.result("late"), on_threads)


def test_a_worker_whose_link_is_cut_changes_no_score(site, on_threads):
    lost = site.workers[0]
    assert site.rank("cut", "overall", lost.cut) == 0, site.log
    assert f"Lost the worker at tls://{lost.address}:" in site.log
    assert_same_scores(site.result("cut"), on_threads)


def test_a_run_that_is_cut_off_from_every_worker_exits_1_in_time(site):
    cut_at = []

    def cut_all():
        for host in site.workers:
            host.cut()
        cut_at.append(time.monotonic())

    assert site.rank("none", "read", cut_all, "--worker-timeout=3s") == 1, site.log
    assert time.monotonic() - cut_at[0] < 3 + 4 * SILENCE_SECONDS
    assert "Error: The cluster had no workers for 3 s." in site.log
    assert "Traceback" not in site.log
