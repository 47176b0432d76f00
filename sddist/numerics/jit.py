"""How kernels are compiled: without the GIL, and cached on disk."""

import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from sddist.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering and fusing are allowed, but infinities and NaN keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
_SOURCE_DIGEST = zlib.crc32(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls."""
    # Numba watches only the kernel's own file. The digest also retires it when a callee changes.
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    compiler = numba.njit(cache=True, no_cfunc_wrapper=True, **options, **_OPTIONS)
    return cast(Function, compiler(function))


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that allocates nothing, so counts no references."""
    return kernel(function, _nrt=False)


def shared(function: Function) -> Function:
    """Let kernels call a function. Python's own calls run it uncompiled."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True)(function))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. It allocates nothing, so counts no references."""
    bare = {
        "_nrt": False,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    return cast(Function, numba.njit(**bare, **_OPTIONS)(function))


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
