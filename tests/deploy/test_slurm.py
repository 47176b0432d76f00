import re
import subprocess

import pytest

from tests.deploy.slurm import start_slurm
from tests.deploy.tls import certificate, dask_tls
from tests.nightly.jobs import SDDIST, assert_same_ranking, until, write_job

pytestmark = pytest.mark.servers

ON_SLURM = {"cluster": "slurm", "workers": 2, "memory_limit": "1GB"}


@pytest.fixture(scope="module")
def slurm(network):
    start_slurm(network)
    yield network
    network.run("scancel", "--me")
    until(lambda: not queue(network), "the queue to empty")


def queue(slurm):
    return slurm.output("squeue", "--noheader", "--format=%j %T").splitlines()


def test_a_submitted_job_with_workers_as_jobs_ranks_like_a_local_run(slurm, folder, local_ranking):
    tables = '[slurm]\ninterface = "lo"\ndirectives = ["--comment=two words; $(id)"]\n'
    job = write_job(folder, tables, deadline="10m", **ON_SLURM)
    done = slurm.run(*SDDIST, "submit", job, "--wait")

    assert done.returncode == 0, done.stdout + done.stderr
    assert_same_ranking(folder / "out", local_ranking)
    until(lambda: not queue(slurm), "the workers to be cancelled")
    jobs = slurm.output("squeue", "--noheader", "--states=all", "--format=%j|%k|%l").splitlines()
    assert jobs.count("sddist-worker|two words; $(id)|11:00") == 2
    assert jobs.count("sddist-nightly|two words; $(id)|11:00") == 1


def test_a_job_on_one_node_returns_its_alert_and_its_output(slurm, folder, local_ranking):
    job = write_job(folder, "[alerts]\nq_below = 0.05\n", **ON_SLURM)
    done = slurm.run(*SDDIST, "submit", job, "--wait")

    assert done.returncode == 3, done.stdout + done.stderr
    assert re.search(r"Alert: .* 0\.05: 001 \(B\)", done.stdout)
    assert_same_ranking(folder / "out", local_ranking)


@pytest.mark.parametrize("cluster", ["slurm", "local"])
def test_workers_speak_tls_and_rank_alike(slurm, folder, local_ranking, cluster):
    job = write_job(folder, **ON_SLURM | {"cluster": cluster, "workers": 1})
    done = slurm.run(*SDDIST, "run", job, env=dask_tls(*certificate(slurm)))

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Connected to tls://127.0.0." in done.stderr
    assert_same_ranking(folder / "out", local_ranking)
    until(lambda: not queue(slurm), "the workers to be cancelled")


@pytest.mark.parametrize("command", ["run", "submit"])
def test_slurms_refusal_is_passed_on(slurm, folder, command):
    job = write_job(folder, '[slurm]\npartition = "nowhere"\n', **ON_SLURM)
    done = slurm.run(*SDDIST, command, job)

    assert done.returncode == 1
    assert "invalid partition" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [(["run"], "no workers for 2 s"), (["submit", "--wait"], "did not start within 2 s")],
)
def test_jobs_that_never_start_are_withdrawn(slurm, folder, command, message):
    job = write_job(folder, '[slurm]\npartition = "closed"\n', worker_timeout="2s", **ON_SLURM)
    done = slurm.run(*SDDIST, *command, job)

    assert done.returncode == 1
    assert message in done.stderr
    assert queue(slurm) == []


def test_sigterm_cancels_the_workers(slurm, folder):
    job = write_job(folder, '[slurm]\npartition = "closed"\n', **ON_SLURM)
    driver = slurm.start("driver", *SDDIST, "run", job)
    until(lambda: queue(slurm) == ["sddist-worker PENDING"] * 2, "the workers' jobs")
    driver.terminate()

    assert driver.wait() == 1
    assert "Stopped by SIGTERM" in slurm.log("driver")
    assert queue(slurm) == []


def test_a_requeued_job_is_waited_for_beyond_the_wait_for_a_start(slurm, folder, local_ranking):
    job = write_job(folder, worker_timeout="15s", **ON_SLURM)
    launcher = slurm.start("launcher", *SDDIST, "submit", job, "--wait")
    until(lambda: "The job is running" in slurm.log("launcher"), "the job to start")
    number = slurm.output("squeue", "--noheader", "--format=%i").strip()
    slurm.output("scontrol", "requeuehold", number)
    with pytest.raises(subprocess.TimeoutExpired):
        launcher.wait(20)
    slurm.output("scontrol", "release", number)
    slurm.output("scontrol", "update", f"JobId={number}", "StartTime=now")

    assert launcher.wait() == 0, slurm.log("launcher")
    assert_same_ranking(folder / "out", local_ranking)
