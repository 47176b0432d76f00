import json
import signal
import subprocess
import sys

import pytest

from tests.nightly.jobs import PATIENCE, SDDIST, run, write_job

SCRIPT = """
import sys, threading, click
from sddist.cli import main, supervision
from sddist.spec.placement import Placement

@click.command()
def work():
    with supervision.supervised(Placement({options})):
        try:
            print("working", flush=True)
            {work}
        finally:
            {clean_up}
            print("cleaned up")

main.Commands.get_command = lambda *_: work
{setting}
main.main(["work"])
"""
HANG = "threading.Event().wait()"


def command(options="", work=HANG, clean_up="pass", setting=""):
    return [sys.executable, "-c", SCRIPT.format_map(locals())]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_cleans_up_and_exits_1(number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(), **pipes) as process:
        assert process.stdout.readline() == "working\n"
        process.send_signal(number)
        out, log = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (1, "cleaned up\n")
    assert log == f"Error: Stopped by {number.name}.\n"


def test_the_deadline_ends_work_that_hangs():
    done = run(*command("deadline='1s'"))
    assert (done.returncode, done.stdout) == (1, "working\ncleaned up\n")
    assert "deadline of 1s" in done.stderr


@pytest.mark.parametrize("clean_up", [HANG, f"threading.Thread(target=lambda: {HANG}).start()"])
def test_a_clean_up_or_a_thread_that_hangs_is_abandoned(clean_up):
    setting = "supervision.CLEAN_UP_SECONDS = 0.2"
    done = run(*command("deadline='1s'", clean_up=clean_up, setting=setting))
    assert done.returncode == 1
    assert "before the clean-up has finished" in done.stderr


def test_even_a_fault_is_logged_as_json_and_without_credentials():
    work = "raise KeyError('sftp://me:' + 'hunter2' + '@host/x')"
    done = run(*command("log_format='json'", work))
    line = json.loads(done.stderr)
    assert (done.returncode, line["level"]) == (1, "error")
    assert "KeyError: 'sftp://***@host/x'" in line["message"]


def test_a_bad_job_file_is_reported_in_the_format_asked_for(tmp_path):
    done = run(*SDDIST, "run", write_job(tmp_path, kepe=3), "--log-format=json")
    assert done.returncode == 2
    assert "Did you mean 'keep'" in json.loads(done.stderr)["message"]
