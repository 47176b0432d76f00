"""Slurm: workers as jobs through dask-jobqueue, or a whole job as one `sbatch` script."""

import logging
import math
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import dask.config

from sddist.clusters.batch import State
from sddist.clusters.workers import DRIVER_BYTES, ENVIRONMENT, Cluster, requested
from sddist.errors import InputError, RunError
from sddist.spec.placement import Placement
from sddist.spec.sections import Slurm

log = logging.getLogger("sddist")

COMMAND_SECONDS = 120
WAITING = ("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD")
ENDED = ("CANCELLED", "DEADLINE", "OUT_OF_MEMORY", "TIMEOUT")
FORGOTTEN = "FORGOTTEN"  # not Slurm's word: neither squeue nor sacct knows the job
# A job may yet come back from these, so they end the wait only when several answers repeat them.
DOUBTFUL = ("BOOT_FAIL", "NODE_FAIL", "PREEMPTED", FORGOTTEN)
DOUBTFUL_ANSWERS = 5


@contextmanager
def start(spec: Placement) -> Iterator[Cluster]:
    from distributed import Security

    from sddist.clusters.session import SILENT

    try:
        from dask_jobqueue import SLURMCluster
    except ImportError as error:
        raise InputError("--cluster slurm needs sddist's `slurm` extra: install it.") from error
    settings = Slurm.configured()
    interface = settings.interface or dask.config.get("jobqueue.slurm.interface")
    remedy = "See the queue with squeue, and the workers' slurm-*.out files."
    if not interface:
        advice = "Only workers on this machine can join until slurm.interface names a network."
        log.warning(advice)
        remedy += " " + advice
    workers, worker_bytes = requested(spec)
    security = Security()
    try:
        cluster = SLURMCluster(
            job_name="sddist-worker",
            cores=1,
            processes=1,
            memory=worker_bytes,
            python=shlex.quote(sys.executable),
            interface=interface or "lo",
            security=security if security.require_encryption else None,
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=[*_jobqueue("worker-extra-args"), "--no-dashboard"],
            # dask-jobqueue's own time limit would end every worker after half an hour.
            job_directives_skip=[*_jobqueue("job-directives-skip"), "#SBATCH -t "],
            job_extra_directives=[*_jobqueue("job-extra-directives"), *_directives(settings, spec)],
            job_script_prologue=[
                *_jobqueue("job-script-prologue"),
                *(f"export {name}={value}" for name, value in ENVIRONMENT.items()),
            ],
            silence_logs=SILENT,
        )
    except (ValueError, RuntimeError) as error:
        raise RunError(f"Could not start a scheduler for Slurm's workers: {error}") from error
    with cluster:
        # dask-jobqueue submits in the background, where a refusal would look like a long queue.
        _call("sbatch", "--test-only", script=cluster.job_script())
        cluster.scale(jobs=workers)
        yield Cluster(cluster.scheduler_address, workers, remedy)


class SlurmBatch:
    """Runs `sddist ARGUMENTS` in an allocation.

    Without a network interface to listen on, workers cannot be on other nodes, so they share the
    allocation. With one, the allocation holds only the driver, which submits jobs for them.
    """

    def __init__(self, name: str, arguments: Sequence[str], spec: Placement) -> None:
        settings = Slurm.configured()
        workers, worker_bytes = requested(spec)
        cores, memory, cluster = workers, DRIVER_BYTES + workers * worker_bytes, "local"
        if settings.interface:
            cores, memory, cluster = 1, max(DRIVER_BYTES, worker_bytes), "slurm"
        self._name = f"sddist-{name}"
        self._id: str | None = None
        self._doubts = 0
        self._directives = [
            f"--job-name={self._name}",
            f"--output={self._name}-%j.log",
            "--open-mode=append",  # or a requeued job would erase its first log
            "--dependency=singleton",
            "--nodes=1",
            "--ntasks=1",
            f"--cpus-per-task={cores}",
            f"--mem={math.ceil(memory / 2**20)}M",
            *_directives(settings, spec),
        ]
        placement = [f"--cluster={cluster}", f"--workers={workers}"]
        placement.append(f"--memory-limit={worker_bytes}")
        self._command = [sys.executable, "-m", "sddist", *arguments, *placement]

    def text(self) -> str:
        directives = "".join(f"#SBATCH {directive}\n" for directive in self._directives)
        return f"#!/bin/sh\n{directives}exec {shlex.join(self._command)}\n"

    def send(self) -> str:
        self._id = _call("sbatch", "--parsable", script=self.text()).strip().partition(";")[0]
        return self._id

    def state(self) -> State:
        # `sbatch --wait` has no bound, and cannot tell a queue from a run.
        state, status = self._ask_queue() or self._ask_accounts() or (FORGOTTEN, "")
        self._doubts = self._doubts + 1 if state in DOUBTFUL else 0
        if state == "COMPLETED":
            return 0
        if state == "FAILED":
            return _exit_code(status) or 1
        if state in ENDED or self._doubts >= DOUBTFUL_ANSWERS:
            if state == FORGOTTEN:
                log.error("Slurm no longer knows job %s, so its exit code is lost.", self._id)
            else:
                log.error("Slurm ended the job: %s.", state)
            return 1
        return "pending" if state in (*WAITING, *DOUBTFUL) else "running"

    def output(self) -> str:
        try:
            return Path(f"{self._name}-{self._id}.log").read_text(errors="replace")
        except OSError:  # it never started, or a directive sent the output elsewhere
            return ""

    def remove(self) -> None:
        if self._id:
            _call("scancel", "--quiet", self._id)

    def _ask_queue(self) -> tuple[str, str] | None:
        asked = ["--noheader", "--states=all", f"--jobs={self._id}", "--Format=State,exit_code"]
        return _state_and_status(_call("squeue", *asked, harmless="Invalid job id"))

    def _ask_accounts(self) -> tuple[str, str] | None:
        """squeue forgets a job some minutes after its end. Not every cluster keeps accounts."""
        asked = ["--noheader", "--parsable2", "--allocations", "--format=State,ExitCode"]
        with suppress(RunError):
            return _state_and_status(_call("sacct", *asked, f"--jobs={self._id}"))
        return None


def _state_and_status(answer: str) -> tuple[str, str] | None:
    """Read the last line of an answer, such as "FAILED 768" or "CANCELLED by 1000|0:15"."""
    words = answer.strip().rpartition("\n")[2].replace("|", " ").split()
    return (words[0], words[-1]) if words else None


def _exit_code(status: str) -> int:
    """sacct, and squeue from 23.02 on, print exit:signal. Earlier ones print a wait status."""
    code, colon, _ = status.partition(":")
    return int(code) if colon else int(code) >> 8


def _directives(settings: Slurm, spec: Placement) -> list[str]:
    # One minute more, so that sddist stops itself, with its own message, before Slurm does.
    minutes = spec.deadline_seconds and math.ceil(spec.deadline_seconds / 60) + 1
    named = {"partition": settings.partition, "account": settings.account, "time": minutes}
    directives = [f"--{name}={value}" for name, value in named.items() if value]
    return directives + [re.sub(r"=(.*)", r'="\1"', text) for text in settings.directives]


def _jobqueue(setting: str) -> list[str]:
    return list(dask.config.get(f"jobqueue.slurm.{setting}", None) or ())


def _call(*command: str, script: str = "", harmless: str | None = None) -> str:
    if shutil.which(command[0]) is None:
        raise RunError(f"There is no {command[0]} here. Run this on a Slurm login node.")
    try:
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, timeout=COMMAND_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise RunError(f"Slurm did not answer {command[0]} in {COMMAND_SECONDS} s.") from error
    if done.returncode and not (harmless and harmless in done.stderr):
        raise RunError(
            f"Slurm refused {command[0]}: {' '.join(done.stderr.split())}. "
            "Check the [slurm] settings, --workers and --memory-limit."
        )
    return done.stdout
