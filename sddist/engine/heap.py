"""Freed memory, which the allocators keep for reuse. Only glibc's needs telling what to do."""

import ctypes
from contextlib import suppress

WORTH_IT = 1e9  # resident bytes. A smaller process would only lose time in asking for them again.
M_ARENA_MAX = -8


def share_among_threads() -> None:
    """Let one stage's threads reuse what another's have freed. It affects the whole process."""
    with suppress(OSError):
        ctypes.CDLL("libc.so.6").mallopt(M_ARENA_MAX, 1)


def release() -> None:
    """Hand it back to the system: NumPy's allocator and Arrow's cannot reuse each other's."""
    import psutil
    import pyarrow as pa

    if psutil.Process().memory_info().rss > WORTH_IT:
        pa.default_memory_pool().release_unused()
        with suppress(OSError):
            ctypes.CDLL("libc.so.6").malloc_trim(0)
