"""Options that say where and for how long a job runs. None of them changes a result."""

import re
from dataclasses import dataclass

from sddist.errors import InputError
from sddist.spec.option import flag, option

UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
LONGEST_SECONDS = 30 * 86400
JOB_DEADLINE = "23h"  # a scheduled job that names none is still gone before the next night's
SMALLEST_WORKER = 100_000_000
QUEUED_CLUSTERS = ("slurm", "kubernetes")
# These act on the whole process, so a library call cannot honour them.
COMMAND_ONLY = ("deadline", "log_format")


@dataclass(frozen=True, kw_only=True)
class Placement:
    cluster: str = option(
        "auto",
        "Where to run. auto: threads if the table fits in memory, else local processes.",
        choices=("auto", "threads", "local", *QUEUED_CLUSTERS),
    )
    workers: int | None = option(
        None, "Workers. By default one a core, or 2 on Slurm and Kubernetes.", kind=int, least=1
    )
    memory_limit: str | None = option(None, "Memory of each worker, such as 4GB.", metavar="SIZE")
    scheduler: str | None = option(None, "Address of a running Dask scheduler.", metavar="ADDRESS")
    worker_timeout: str | None = option(
        None,
        "Longest wait for a scheduler or workers. By default 1m, or 15m on Slurm and Kubernetes.",
        metavar="TIME",
    )
    deadline: str | None = option(
        None, "Stop with exit code 1 after this long, such as 90m or 6h.", metavar="TIME"
    )
    log_format: str = option("text", "Form of the log lines.", choices=("text", "json"))

    @property
    def worker_bytes(self) -> int | None:
        return None if self.memory_limit is None else _bytes(self.memory_limit)

    @property
    def wait_seconds(self) -> float:
        default = "15m" if self.cluster in QUEUED_CLUSTERS else "1m"
        return _seconds("worker_timeout", self.worker_timeout or default)

    @property
    def deadline_seconds(self) -> float | None:
        return None if self.deadline is None else _seconds("deadline", self.deadline)

    @property
    def job_seconds(self) -> float:
        return _seconds("deadline", self.deadline or JOB_DEADLINE)

    def check(self) -> None:
        """Refuse options that contradict each other, and sizes or times that make no sense."""
        if self.scheduler is not None and self.cluster != "auto":
            raise InputError(
                f"--scheduler names a running cluster, and --cluster {self.cluster} asks for "
                "another. Give only one of them."
            )
        _ = self.worker_bytes, self.wait_seconds, self.deadline_seconds


def _seconds(name: str, text: str) -> float:
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", text.strip().lower()):
        seconds = float(match[1]) * UNIT_SECONDS[match[2]]
        if 0 < seconds <= LONGEST_SECONDS:
            return seconds
    raise InputError(f"{flag(name)} takes a time such as 45s, 90m or 6h, up to 30d, not {text!r}.")


def _bytes(text: str) -> int:
    from dask.utils import parse_bytes

    try:
        size = parse_bytes(text)
    except (ValueError, OverflowError):
        size = 0
    if size < SMALLEST_WORKER:
        raise InputError(f"--memory-limit takes a size from 100MB up, such as 4GB, not {text!r}.")
    return size
