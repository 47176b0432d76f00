"""Worker processes on this machine, reachable only over loopback."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import dask.config
from dask.system import CPU_COUNT
from distributed import LocalCluster

from sddist.clusters.memory import PROCESS_BYTES, available_bytes
from sddist.clusters.session import SILENT
from sddist.clusters.workers import Cluster, inheritable_environment, start_fork_server
from sddist.errors import RunError
from sddist.spec.placement import Placement

USEFUL_WORKER_BYTES = 1_000_000_000


def size(spec: Placement, available: int) -> tuple[int, int]:
    """Return the number of workers and the memory of each, leaving room for the driver."""
    room = max(available - PROCESS_BYTES, PROCESS_BYTES)
    affordable = room // (spec.worker_bytes or USEFUL_WORKER_BYTES)
    workers = spec.workers or max(1, min(CPU_COUNT, affordable))
    return workers, spec.worker_bytes or max(room // workers, PROCESS_BYTES)


@contextmanager
def start(spec: Placement, driver_bytes: int) -> Iterator[Cluster]:
    workers, worker_bytes = size(spec, available_bytes() - driver_bytes)
    settings = {
        # Dask's timers share the cores with the work. These three feed a dashboard, not served.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "5s",
        # Dask's 100 ms suits a worker of 1 GB. A larger one takes longer to fill.
        "distributed.worker.memory.monitor-interval": f"{min(max(worker_bytes / 1e10, 0.1), 1)}s",
        # Many stages last about a second, which is how long an idle worker waits by default.
        "distributed.scheduler.work-stealing-interval": "250ms",
    }
    if start_fork_server():
        settings["distributed.worker.multiprocessing-method"] = "forkserver"
    with ExitStack() as stack:
        stack.enter_context(inheritable_environment())
        stack.enter_context(dask.config.set(settings))
        scratch = stack.enter_context(
            TemporaryDirectory(
                prefix="sddist-",
                dir=dask.config.get("temporary-directory"),
                ignore_cleanup_errors=True,
            )
        )
        stack.enter_context(dask.config.set({"temporary-directory": scratch}))
        try:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=worker_bytes,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=SILENT,
                death_timeout=max(spec.wait_seconds, 60),
            )
        except (RuntimeError, AssertionError) as error:  # the second if a worker is too slow
            raise RunError(
                f"Worker processes could not start ({error}). Raise --memory-limit; or, in a "
                "Python script, call sddist under `if __name__ == '__main__':`."
            ) from error
        stack.enter_context(cluster)
        yield Cluster(cluster.scheduler_address, workers, "Raise --memory-limit.")
