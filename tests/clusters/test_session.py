import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import dask
import psutil
import pytest
from distributed import Client, LocalCluster, as_completed

from sddist.clusters import connect, manifests, session
from sddist.clusters.session import Trimmer
from sddist.clusters.workers import Cluster
from sddist.errors import InputError, RunError
from sddist.spec.placement import Placement
from sddist.spec.sections import Kubernetes
from tests.nightly.jobs import environment, until


@pytest.fixture
def cluster():
    on_loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    started = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **on_loopback)
    yield started
    with dask.config.set({"distributed.comm.timeouts.connect": "1s"}):  # its scheduler may be gone
        started.close()


def at(cluster, **options):
    return Placement(scheduler=cluster.scheduler_address, **options)


def test_local_workers_are_private_single_threaded_and_cleaned_up(tmp_path, monkeypatch):
    def worker_state():
        import pyarrow

        pool = pyarrow.default_memory_pool().backend_name
        return os.getpid(), os.environ["OPENBLAS_NUM_THREADS"], pool, os.environ["PYTHONPATH"]

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    monkeypatch.setenv("PYTHONPATH", "elsewhere")
    before, path = dict(os.environ), os.pathsep.join(sys.path)
    spec = Placement(cluster="local", workers=1, memory_limit="1GB")
    with dask.config.set({"temporary-directory": str(tmp_path)}), connect(spec, 0) as client:
        pid, *limits = client.submit(worker_state).result()
        assert limits == ["1", "system", path]
        sockets = psutil.Process().net_connections() + psutil.Process(pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert list(tmp_path.iterdir())

    assert not psutil.pid_exists(pid)
    assert not list(tmp_path.iterdir())
    assert os.environ == before


def test_a_task_that_keeps_killing_workers_gets_a_remedy():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        pytest.raises(RunError, match="--memory-limit"),
        connect(Placement(cluster="local", workers=1), 0) as client,
    ):
        client.submit(os._exit, 1).result()


def test_a_worker_that_stays_paused_ends_the_wait():
    spec = Placement(cluster="local", workers=1, memory_limit="1GB", worker_timeout="8s")
    with (
        dask.config.set({"distributed.worker.memory.pause": 0.01}),
        pytest.raises(RunError, match="too little memory"),
        connect(spec, 0) as client,
    ):
        until(lambda: "paused" in str(client.scheduler_info()["workers"]), "the worker to pause")
        client.submit(abs, -1).result()


def test_a_full_worker_hands_back_the_gaps_in_its_heap():
    def fragment(dask_worker):
        arrays = [b"x" * 1_000_000 for _ in range(600)]
        dask_worker.pins = arrays[::-50]

    with connect(Placement(cluster="local", workers=1, memory_limit="900MB"), 0) as client:
        client.run(fragment)
        size = psutil.Process(client.submit(os.getpid).result(60)).memory_info
        until(lambda: size().rss < 400e6, "the worker to shrink")


def test_an_active_client_is_used_and_left_open(cluster):
    with Client(cluster) as mine:
        with connect(Placement(), 0) as client:
            assert client is mine
        with connect(Placement(cluster="threads"), 0) as client:
            assert client is None
        assert mine.submit(abs, -1).result() == 1


def test_the_works_own_errors_pass_through(cluster):
    with pytest.raises(ZeroDivisionError), connect(at(cluster), 0) as client:
        client.submit(divmod, 1, 0).result()


def test_a_run_starts_with_fewer_workers_than_it_asked_for(cluster, caplog):
    with connect(at(cluster, workers=2, worker_timeout="2s"), 0) as client:
        assert client.submit(abs, -1).result() == 1
    assert "Only 1 of 2 workers" in caplog.text


@pytest.mark.parametrize(
    ("code", "has"),
    [('__version__ = "0.0.1"', "sddist 0.0.1"), ("import absent", "no working sddist")],
)
def test_a_worker_with_other_code_is_refused_even_if_it_joins_late(cluster, tmp_path, code, has):
    (tmp_path / "sddist.py").write_text(code)  # in its folder, so found before the real one
    private = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--no-nanny"]
    refusal = f"worker at .* has {has}"
    with ExitStack() as stack:
        with pytest.raises(RunError, match=refusal), connect(at(cluster), 0):
            worker = subprocess.Popen([*command, *private], cwd=tmp_path, env=environment(tmp_path))
            stack.enter_context(worker)
            stack.callback(worker.kill)
            until(lambda: len(cluster.scheduler.workers) == 2, "the worker")
        with pytest.raises(RunError, match=refusal), connect(at(cluster), 0):
            pytest.fail("work was started")


def test_a_scheduler_with_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(session, "__version__", "99")
    with pytest.raises(RunError, match="The scheduler has sddist"), connect(at(cluster), 0):
        pytest.fail("work was started")


WAYS_TO_WAIT = {
    "compute": lambda client: dask.delayed(time.sleep)(0).compute(scheduler=client),
    "as_completed": lambda client: [f.result() for f in as_completed([client.submit(abs, 1)])],
}


@pytest.mark.parametrize("wait", WAYS_TO_WAIT.values(), ids=WAYS_TO_WAIT)
def test_losing_every_worker_ends_the_wait(cluster, wait):
    with (
        pytest.raises(RunError, match="no workers for 2 s"),
        connect(at(cluster, worker_timeout="2s"), 0) as client,
    ):
        cluster.scale(0)
        until(lambda: not client.nthreads(), "the worker to leave")
        wait(client)


@pytest.mark.parametrize("wait", WAYS_TO_WAIT.values(), ids=WAYS_TO_WAIT)
def test_losing_the_scheduler_ends_the_wait(cluster, wait):
    with pytest.raises(RunError, match="Lost the Dask"), connect(at(cluster), 0) as client:
        cluster.scale(0)
        until(lambda: not client.nthreads(), "the worker to leave")
        threading.Timer(0.3, cluster.sync, [cluster.scheduler.close]).start()
        wait(client)


def test_an_absent_scheduler_and_a_malformed_address_are_told_apart():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        spec = Placement(scheduler=address, worker_timeout="0.2s")
        with pytest.raises(RunError, match="Could not reach"), connect(spec, 0):
            pass
    spec = Placement(scheduler="http://127.0.0.1:8787/status")
    with pytest.raises(InputError, match="tcp://HOST:8786"), connect(spec, 0):
        pass


def test_any_cluster_that_sddist_starts_waits_for_a_restarting_worker(cluster):
    @contextmanager
    def start(_):
        yield Cluster(cluster.scheduler_address, 1, "")

    with session.session(start, Placement()):
        assert dask.config.get("distributed.deploy.lost-worker-timeout") == "1d"


def test_a_daskjobs_workers_are_trimmed_and_other_peoples_left_alone(cluster):
    job = manifests.dask_job("job", [], Placement(), Kubernetes(image="sddist"))
    (runner,) = job["spec"]["job"]["spec"]["containers"]
    settings = dask.config.collect_env({each["name"]: each["value"] for each in runner["env"]})
    with connect(at(cluster), 0):
        assert Trimmer.name not in cluster.workers[0].plugins
    with dask.config.set(sddist=settings["sddist"]), connect(at(cluster), 0):
        assert Trimmer.name in cluster.workers[0].plugins
