"""Freed memory, which the allocators keep for reuse. Only glibc's needs telling what to do."""

import ctypes
from contextlib import suppress

WORTH_IT = 1e9  # resident bytes. A smaller process would only lose time in asking for them again.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """Share one heap among threads, and keep its pages. It affects the whole process."""
    with suppress(OSError):
        tune = ctypes.CDLL("libc.so.6").mallopt
        tune(M_ARENA_MAX, 1)
        tune(M_MMAP_THRESHOLD, 32 * 2**20)
        tune(M_TRIM_THRESHOLD, 64 * 2**20)


def release() -> None:
    """Hand it back to the system: NumPy's allocator and Arrow's cannot reuse each other's."""
    import psutil
    import pyarrow as pa

    if psutil.Process().memory_info().rss > WORTH_IT:
        pa.default_memory_pool().release_unused()
        with suppress(OSError):
            ctypes.CDLL("libc.so.6").malloc_trim(0)
