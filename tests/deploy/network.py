"""A private network with only loopback, and the processes that a test runs in it."""

import os
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.nightly.jobs import environment, run

HOLDER = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && exec cat"


def require(*programs):
    if missing := [program for program in programs if shutil.which(program) is None]:
        pytest.fail(f"not on PATH: {', '.join(missing)}. See .ci/run for how to install them.")


def kill(process):
    """End a process that a test started, with all that it started in turn."""
    if process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
    process.wait()


class Network:
    def __init__(self, folder, private=None):
        """`private` is a folder to work in, over which an empty one is mounted for this alone."""
        require("unshare", "nsenter", "ip")
        self.folder = folder
        inherited = environment(folder, AWS_EC2_METADATA_DISABLED="true")
        self.environment = {k: v for k, v in inherited.items() if "proxy" not in k.lower()}
        kinds, script = ["--net"], HOLDER
        if private:
            kinds, script = ["--net", "--mount"], f'mount -t tmpfs none "$0" && cd "$0" && {HOLDER}'
            self.environment["TMPDIR"] = str(private)
        command = ["unshare", *kinds, "sh", "-c", script, private or "sh"]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"up\n", "a network namespace needs root"
        self.pid = holder.pid
        self._enter = ["nsenter", f"--target={holder.pid}", *kinds, *(["--wd"] if private else [])]
        self._processes = [holder]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            kill(process)

    def run(self, *command, env=None, cwd=None, **details):
        env = self.environment | (env or {})
        return run(*self._enter, *command, env=env, cwd=cwd or self.folder, **details)

    def output(self, *command, **details):
        done = self.run(*command, **details)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, name, *command, env=None, cwd=None):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*self._enter, *map(os.fspath, command)],
                env=self.environment | (env or {}),
                cwd=cwd or self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()
