"""How kernels are compiled: without the GIL, and cached on disk where a folder can be written."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from sddist.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fusing are allowed, but infinities and NaN keep their meaning.
OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls. Under NUMBA_DISABLE_JIT=1 it runs as it is written.

    Let the caller allocate: each NumPy function that a kernel calls is compiled too.
    """
    try:
        return cast(Function, numba.njit(cache=True, **options, **OPTIONS)(function))
    except RuntimeError:  # no folder for the cache: a read-only install, and no home
        return cast(Function, numba.njit(**options, **OPTIONS)(function))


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
