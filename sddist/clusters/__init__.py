"""Where a job runs: one context manager for each kind of cluster.

`distributed` is slow to import, so nothing that needs it is imported for a run on threads.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from sddist.spec.placement import Placement

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("sddist")


@contextmanager
def connect(spec: Placement, memory_bytes: int) -> Iterator["Client | None"]:
    """Yield a client whose workers are ready, or None for Dask's threads.

    `memory_bytes` is the size of the table's compact rows. What is started here is stopped here.
    """
    if spec.cluster == "auto" and spec.scheduler is None and (client := _active_client()):
        from sddist.clusters.session import borrowed

        with borrowed(client, spec):
            yield client
    elif (kind := choose(spec, memory_bytes)) == "threads":
        yield None
    else:
        from sddist.clusters.session import session

        with session(import_module(f"{__name__}.{kind}").start, spec) as client:
            yield client


def choose(spec: Placement, memory_bytes: int) -> str:
    """Return "threads", or the name of the module that starts the cluster."""
    import dask.config

    from sddist.clusters.memory import fits_in_one_process

    if spec.cluster != "auto":
        return spec.cluster
    if spec.scheduler is not None or dask.config.get("scheduler-address", None):
        return "existing"
    if fits_in_one_process(spec, memory_bytes):
        return "threads"
    log.info("The table may not fit in memory: using worker processes, which can spill to disk.")
    return "local"


def _active_client() -> "Client | None":
    if "distributed" in sys.modules:
        from distributed import default_client

        with suppress(ValueError):
            client: Client = default_client()
            return client
    return None
