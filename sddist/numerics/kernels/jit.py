"""How kernels are compiled: without the GIL, and cached on disk where a folder can be written."""

import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numpy.typing import DTypeLike, NDArray

from sddist.numerics import links, rows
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
_SHARED = *sorted(Path(__file__).parent.glob("*.py")), Path(rows.__file__), Path(links.__file__)
_DIGEST = zlib.crc32(b"".join(map(Path.read_bytes, _SHARED)))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first setting up Numba's compiler, which outlasts a small job.

    Kernels can do without it, since they use none of Numba's runtime.
    """

    def load_overload(self, signature: Any, target: Any) -> Any:
        return self._load_overload(signature, target)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Under NUMBA_DISABLE_JIT=1 it runs as it is written.

    The caller allocates all of its arrays. Trouble with the cache costs only a compilation.
    """
    if numba.config.DISABLE_JIT:
        return function
    function.__qualname__ += f"_{_DIGEST:08x}"
    cached, uncached = numba.njit(**OPTIONS)(function), numba.njit(**OPTIONS)(function)
    try:
        cached._cache = _Cache(function)  # as `cache=True` does, with Numba's own class
    except RuntimeError:  # no folder for the cache: a read-only install, and no home
        return cast(Function, uncached)

    @wraps(cached, updated=())
    def call(*arguments: Any) -> Any:
        # Kernels raise nothing themselves, so an error comes from reading or writing the cache.
        if not uncached.signatures:
            with suppress(Exception):
                return cached(*arguments)
            with suppress(Exception):
                for file in Path(cached.stats.cache_path).glob(f"*.{function.__qualname__}-*"):
                    file.unlink(missing_ok=True)
                return cached(*arguments)
        return uncached(*arguments)

    return cast(Function, call)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    compiler = numba.njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)
    return cast(Function, compiler(function))


def exactly(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """An array of another type, or strided, or read-only, would compile a kernel a second time."""
    if array.dtype == dtype and array.flags.carray:
        return array
    return np.array(array, dtype, order="C")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._given = threading.Lock()

    def on_start(self, compilation: Any) -> None:
        # Numba tells of every compilation in the process, and a generated function has no module.
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("sddist.") and self._given.acquire(blocking=False):
            log.info("Compiling the numerical kernels. Later runs reuse them and start at once.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
