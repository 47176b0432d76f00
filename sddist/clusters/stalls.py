"""Dask pauses a worker that is nearly full, for good if spilling does not shrink the process."""

from functools import partial
from typing import Any

import psutil
from distributed import Status, WorkerPlugin
from tornado.ioloop import PeriodicCallback

from sddist.clusters.memory import trim_above

CROWDED = 0.65  # of the memory limit; Dask spills from 0.7 and pauses from 0.8


class Trimmer(WorkerPlugin):
    name = "sddist-trimmer"

    def setup(self, worker: Any) -> None:
        if not (limit := worker.memory_manager.memory_limit):
            return
        trim = partial(trim_above, CROWDED * limit, psutil.Process())
        milliseconds = 1000 * (worker.memory_manager.memory_monitor_interval or 1)
        worker.periodic_callbacks[self.name] = timer = PeriodicCallback(trim, milliseconds)
        timer.start()


def is_stalled(dask_scheduler: Any) -> bool:
    """Whether nothing runs, while work waits for a paused worker."""
    workers = dask_scheduler.workers.values()
    unplaced = dask_scheduler.unrunnable or dask_scheduler.queued
    paused = [each for each in workers if each.status == Status.paused]
    blocked = any(each.processing or unplaced for each in paused)
    return blocked and not any(each.executing for each in workers)
