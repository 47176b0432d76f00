"""How kernels are compiled: without the GIL, and cached on disk where a folder can be written.

This file alone holds Numba's private names.
"""

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache

from sddist.numerics import rows
from sddist.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fusing are allowed, but infinities and NaN keep their meaning.
OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need none of Numba's runtime
}
# Numba watches only a kernel's own file. The digest retires its cache when these change too.
_SHARED = *sorted(Path(__file__).parent.glob("*.py")), Path(rows.__file__)
_DIGEST = zlib.crc32(b"".join(map(Path.read_bytes, _SHARED)))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Under NUMBA_DISABLE_JIT=1 it runs as it is written.

    The caller allocates all of its arrays.
    """
    function.__qualname__ += f"_{_DIGEST:08x}"
    compiled = numba.njit(**OPTIONS)(function)
    if compiled is not function:
        with suppress(RuntimeError):  # no folder for the cache: a read-only install, and no home
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    compiler = numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
    return cast(Function, compiler(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without setting up the compiler first, which takes a third of a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._given = threading.Lock()

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("sddist.")
        if ours and self._given.acquire(blocking=False):
            log.info("Compiling the numerical kernels. Later runs reuse them and start at once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
