"""What the workers that sddist starts have in common, on any kind of cluster."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sddist.clusters.memory import KEPT_BYTES, MAPPED_BYTES
from sddist.spec.placement import Placement

DRIVER_BYTES = 4_000_000_000  # it holds the fits of every location; 250,000 of them take up to 3 GB

ENVIRONMENT = {
    # A worker is one thread on one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Dask decides when to spill from the process's size, so freed memory must go back. A little
    # is kept, since faulting pages in again for every temporary array triples the time to read.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_TRIM_THRESHOLD_": str(KEPT_BYTES),
    "MALLOC_MMAP_THRESHOLD_": str(MAPPED_BYTES),
    "MALLOC_ARENA_MAX": "2",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # a spilled block is read back into fresh pages
}


def requested(spec: Placement) -> tuple[int, int]:
    """Return how many workers to ask Slurm or Kubernetes for, and the memory of each."""
    return spec.workers or 2, spec.worker_bytes or 4_000_000_000


@contextmanager
def inheritable_environment() -> Iterator[None]:
    """Export what local workers need. Dask's own setting for that yields to a user's exports."""
    before = dict(os.environ)
    # A fork server imports before it is told the driver's path.
    os.environ.update(ENVIRONMENT, PYTHONPATH=os.pathsep.join(sys.path), PYTHONSAFEPATH="1")
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():  # Dask adds some of its own
            del os.environ[name]
        os.environ.update(before)


def start_fork_server() -> bool:
    """Begin the imports that local workers will share, if the process's owner has chosen that.

    It returns at once, so the driver can do its own imports meanwhile.
    """
    if multiprocessing.get_start_method(allow_none=True) != "forkserver":
        return False
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(["sddist.clusters.preload"])
    with inheritable_environment():
        forkserver.ensure_running()
    return True


class Cluster(NamedTuple):
    address: str
    workers: int
    remedy: str  # what to try when there are no workers
    is_ours: bool = True  # started for this run, so its workers may be adjusted
