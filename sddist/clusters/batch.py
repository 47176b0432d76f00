"""A whole job handed to Slurm or Kubernetes, and the wait for its exit code."""

import logging
import time
from typing import Literal, Protocol

from sddist.errors import RunError

log = logging.getLogger("sddist")

State = Literal["pending", "running"] | int  # the exit code, once it has ended
LONGEST_POLL_SECONDS = 10


class BatchJob(Protocol):
    def text(self) -> str:
        """Return what `send` would send."""

    def send(self) -> str:
        """Submit the job, and return the name by which the cluster knows it."""

    def state(self) -> State: ...

    def output(self) -> str:
        """Return what the job printed."""

    def remove(self) -> None:
        """Stop the job if it was sent and still runs, and free all that it holds."""


def exit_code(batch: BatchJob, patience: float) -> int:
    """Wait for the job to end.

    `patience` bounds a cluster's silence, and the job's first wait in the queue. A job that is put
    back in the queue, after a preemption or the loss of a node, is waited for.
    """
    sent = answered = time.monotonic()
    state: State = "pending"
    has_run = False
    while True:
        time.sleep(min(1 + (time.monotonic() - sent) / 60, LONGEST_POLL_SECONDS))
        try:
            before, state, answered = state, batch.state(), time.monotonic()
        except RunError:
            if time.monotonic() > answered + patience:
                raise
            continue
        if isinstance(state, int):
            return state
        if state != before:
            log.info("The job is %s.", state)
        has_run = has_run or state == "running"
        if not has_run and answered > sent + patience:
            raise RunError(
                f"The job did not start within {patience:g} s, and was withdrawn. See that the "
                "cluster has room for it, or raise --worker-timeout."
            )
