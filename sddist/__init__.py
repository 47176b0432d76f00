"""Rank locations by how differently an outcome works for two groups.

The names in `__all__` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sddist.errors import InputError, RunError
from sddist.version import __version__

if TYPE_CHECKING:
    from sddist.api import Result, compare, load, rank

__all__ = ["InputError", "Result", "RunError", "__version__", "compare", "load", "rank"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `sddist --help` does not wait for NumPy, pandas and Dask.
    if name in __all__:
        return getattr(import_module("sddist.api"), name)
    raise AttributeError(f"module 'sddist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
