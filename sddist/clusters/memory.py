"""How much memory a run needs, and how much this process can really have."""

import ctypes
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from sddist.spec.placement import Placement

PROCESS_BYTES = 500_000_000  # the interpreter, its libraries and the kernels
COPIES_AT_PEAK = 3  # rows as read, as sliced by location, and as gathered
# What the driver holds at its peak.
BYTES_PER_TERM_PAIR = 32  # of a comparison: four copies of a terms x terms matrix
BYTES_PER_TERM = 600  # of a cell: its two rows of `models`, as frames and as files
BYTES_PER_SAMPLED_VALUE = 64  # eight copies: as records, as terms, and on their way to workers

# glibc keeps up to so much freed memory, and gives an array above this size pages of its own.
KEPT_BYTES, MAPPED_BYTES = 64 * 2**20, 16 * 2**20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h

# For each version of cgroups: where it is mounted, its limit files, and the line of memory.stat
# that counts what cannot be reclaimed. The "current" counters include the page cache, which can.
CGROUP_V2 = ("sys/fs/cgroup", ("memory.max", "memory.high"), "anon")
CGROUP_V1 = ("sys/fs/cgroup/memory", ("memory.limit_in_bytes",), "total_rss")


def bytes_in_driver(sampled_values: int, terms: int, locations: int, groups: int) -> int:
    """Workers can spill the rows to disk, but the driver holds the sample and all the fits."""
    per_location = (groups - 1) * terms**2 * BYTES_PER_TERM_PAIR + groups * terms * BYTES_PER_TERM
    return sampled_values * BYTES_PER_SAMPLED_VALUE + locations * per_location


def bytes_on_threads(row_bytes: int, driver_bytes: int = 0) -> int:
    return COPIES_AT_PEAK * row_bytes + driver_bytes + PROCESS_BYTES


def spare_bytes(spec: Placement, row_bytes: int) -> int:
    """Return the memory that a run on threads would leave for other uses while it reads."""
    return min(available_bytes(), _allowed_bytes(spec)) - bytes_on_threads(row_bytes)


def needs_workers(spec: Placement, row_bytes: int, driver_bytes: int) -> bool:
    """Tell whether a run on threads would be too large, where workers would help."""
    needed = bytes_on_threads(row_bytes, driver_bytes)
    # Workers relieve the machine only of the rows, and each is one more process.
    are_smaller = COPIES_AT_PEAK * row_bytes > PROCESS_BYTES
    return needed > _allowed_bytes(spec) or (needed > available_bytes() and are_smaller)


def _allowed_bytes(spec: Placement) -> int:
    return spec.worker_bytes * (spec.workers or 1) if spec.worker_bytes else sys.maxsize


def reuse_freed_memory() -> None:
    """Have glibc keep some freed pages, where it would fault them in anew for each large array."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, size in (M_TRIM_THRESHOLD, KEPT_BYTES), (M_MMAP_THRESHOLD, MAPPED_BYTES):
            ctypes.CDLL(None).mallopt(parameter, size)


def trim_above(size: float, process: psutil.Process) -> None:
    """Hand freed memory back, if this process has more than so many bytes.

    By itself glibc keeps all that lies below a live allocation.
    """
    if process.memory_info().rss > size and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def available_bytes(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().available, *_cgroup_headroom(root)])


def _cgroup_headroom(root: Path) -> Iterator[int]:
    """Yield the room left in each enclosing cgroup: Slurm and systemd limit nested ones."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limits, counter = CGROUP_V1 if controllers else CGROUP_V2
        own = Path(path.lstrip("/"))
        for group in (root / mount / level for level in (own, *own.parents)):
            counters = dict(row.split() for row in _read(group / "memory.stat").splitlines())
            for name in limits:
                if (limit := _read(group / name).strip()).isdigit():
                    yield max(0, int(limit) - int(counters.get(counter, 0)))


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
