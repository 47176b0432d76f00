"""`submit --wait` against a stand-in for Slurm, since only 22.05 can be installed for the tests.

The answers of later versions are written from Slurm's documentation.
"""

from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from sddist.cli.main import main
from sddist.clusters import batch
from tests.nightly.jobs import write_job

# Each call takes the next line of answers, and the last one repeats. "!" marks an error.
STAND_IN = """#!/bin/sh
answer=$(head -n 1 "$0.answers")
if [ "$(wc -l <"$0.answers")" -gt 1 ]; then
  tail -n +2 "$0.answers" >"$0.rest" && mv "$0.rest" "$0.answers"
fi
case "$answer" in !*) echo "$answer" >&2; exit 1;; ?*) echo "$answer";; esac
"""
PURGED = "!slurm_load_jobs error: Invalid job id specified"
NO_ACCOUNTS = "!Slurm accounting storage is disabled"
SILENT = "!slurm_load_jobs error: Unable to contact slurm controller (connect failure)"


@pytest.fixture
def wait(tmp_path, monkeypatch):
    """Wait for a job on a clock that passes a minute between answers."""
    minutes = []
    clock = SimpleNamespace(sleep=minutes.append, monotonic=lambda: 60 * len(minutes))
    monkeypatch.setattr(batch, "time", clock)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def wait(squeue, sacct=NO_ACCOUNTS):
        answers = {"sbatch": ["7"], "scancel": [""], "squeue": squeue, "sacct": [sacct]}
        for name, lines in answers.items():
            (tmp_path / name).write_text(STAND_IN)
            (tmp_path / name).chmod(0o755)
            (tmp_path / f"{name}.answers").write_text("".join(f"{line}\n" for line in lines))
        job = write_job(tmp_path, cluster="slurm", worker_timeout="3m")
        return CliRunner().invoke(main, ["submit", str(job), "--wait"])

    return wait


@pytest.mark.parametrize(
    ("status", "code"), [("768", 3), ("9", 1), ("3:0", 3), ("2:0", 2), ("0:9", 1)]
)
def test_a_failed_jobs_code_is_read_in_either_form(wait, status, code):
    done = wait(["RUNNING 0", f"FAILED              {status}   "])
    assert f"ended with exit code {code}" in done.stderr
    assert done.exit_code == code


@pytest.mark.parametrize("cause", ["PREEMPTED", "NODE_FAIL", "REQUEUED", "COMPLETING"])
def test_a_requeued_job_is_waited_for(wait, cause):
    queued = ["PENDING 0:0"] * 10
    done = wait(["RUNNING 0:0", f"{cause} 0:0", *queued, "RUNNING 0:0", "FAILED 3:0"])
    assert done.exit_code == 3


def test_a_preempted_job_that_stays_so_has_ended(wait):
    done = wait(["RUNNING 0:0", "PREEMPTED 0:15"])
    assert (done.exit_code, "Slurm ended the job: PREEMPTED" in done.stderr) == (1, True)


@pytest.mark.parametrize("forgotten", ["", PURGED])
@pytest.mark.parametrize(
    ("sacct", "code", "said"),
    [
        ("COMPLETED|0:0", 0, "exit code 0"),
        ("FAILED|3:0", 3, "exit code 3"),
        ("CANCELLED by 1000|0:15", 1, "CANCELLED"),
        ("", 1, "no longer knows job 7"),
        (NO_ACCOUNTS, 1, "no longer knows job 7"),
    ],
)
def test_a_job_that_the_queue_forgot_is_looked_up(wait, forgotten, sacct, code, said):
    done = wait(["RUNNING 0:0", forgotten], sacct)
    assert (done.exit_code, said in done.stderr) == (code, True)


def test_a_silent_controller_is_waited_for_but_not_for_ever(wait):
    assert wait(["RUNNING 0:0", SILENT, SILENT, "COMPLETED 0:0"]).exit_code == 0
    done = wait(["RUNNING 0:0", SILENT])
    assert (done.exit_code, "Unable to contact" in done.stderr) == (1, True)
