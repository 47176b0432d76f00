"""Where a job runs: one context manager for each kind of cluster.

`distributed` is slow to import, so nothing that needs it is imported for a run on threads.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from sddist.clusters.memory import needs_workers
from sddist.spec.placement import Placement

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("sddist")


@contextmanager
def connect(spec: Placement, row_bytes: int, driver_bytes: int = 0) -> Iterator["Client | None"]:
    """Yield a client whose workers are ready, or None for Dask's threads.

    The sizes are those of the table's compact rows, and of what the driver will hold in any case.
    What is started here is stopped here.
    """
    if spec.cluster == "auto" and spec.scheduler is None and (client := _active_client()):
        from sddist.clusters.session import borrowed

        with borrowed(client, spec):
            yield client
    elif (kind := choose(spec, row_bytes, driver_bytes)) == "threads":
        yield None
    else:
        from sddist.clusters.session import session

        start = import_module(f"{__name__}.{kind}").start
        if kind == "local":  # whose workers share the machine with the driver
            start = partial(start, driver_bytes=driver_bytes)
        with session(start, spec) as client:
            yield client


def choose(spec: Placement, row_bytes: int, driver_bytes: int = 0) -> str:
    """Return "threads", or the name of the module that starts the cluster."""
    import dask.config

    if spec.cluster != "auto":
        return spec.cluster
    if spec.scheduler is not None or dask.config.get("scheduler-address", None):
        return "existing"
    if not needs_workers(spec, row_bytes, driver_bytes):
        return "threads"
    log.info("The job may not fit in memory: using worker processes, which can spill to disk.")
    return "local"


def outgrows_threads(spec: Placement, row_bytes: int, driver_bytes: int) -> bool:
    """Judge `--cluster auto` again, once the driver's part is known."""
    return spec.cluster == "auto" and needs_workers(spec, row_bytes, driver_bytes)


def _active_client() -> "Client | None":
    if "distributed" in sys.modules:
        from distributed import default_client

        with suppress(ValueError):
            return default_client()
    return None
