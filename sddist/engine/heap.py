"""Freed memory, which the allocators keep for reuse."""

import ctypes
from contextlib import suppress

import psutil
import pyarrow as pa

WORTH_IT = 1e9  # resident bytes. A smaller process would only lose time in asking for them again.


def release() -> None:
    """Hand it back to the system: NumPy's allocator and Arrow's cannot reuse each other's."""
    if psutil.Process().memory_info().rss > WORTH_IT:
        pa.default_memory_pool().release_unused()
        with suppress(OSError):  # only glibc holds on to it
            ctypes.CDLL("libc.so.6").malloc_trim(0)
