"""Work that is cut into pieces which fit the processor's cache, or which workers can share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

CACHED_ROWS = 8192  # of a few dozen terms

Value = TypeVar("Value")
Map = Callable[..., Iterable[Any]]  # like `map`, for pure functions: each call may be a task


def as_task(map_tasks: Map, function: Callable[..., Value], *arguments: Any) -> Value:
    """Make one call where `map_tasks` would: on a cluster, that spares the driver."""
    (value,) = map_tasks(function, *([argument] for argument in arguments))
    return value


def row_chunks(end: int, start: int = 0) -> list[slice]:
    return [slice(first, min(first + CACHED_ROWS, end)) for first in range(start, end, CACHED_ROWS)]
