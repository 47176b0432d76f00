"""How kernels are compiled: without the GIL, and cached on disk where a folder can be written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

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
