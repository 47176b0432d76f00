"""Work that is cut into pieces which fit the processor's cache, or which workers can share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

CHUNK_NUMBERS = 2e5  # in the arrays that are worked on together
USUAL_TERMS = 24

Value = TypeVar("Value")
Map = Callable[..., Iterable[Any]]  # like `map`, for pure functions: each call may be a task


def as_task(map_tasks: Map, function: Callable[..., Value], *arguments: Any) -> Value:
    """Make one call where `map_tasks` would: on a cluster, that spares the driver."""
    (value,) = map_tasks(function, *([argument] for argument in arguments))
    return value


def chunks(end: int, numbers_each: float = USUAL_TERMS, start: int = 0) -> list[slice]:
    """Cut a range of items, which are rows unless each is said to hold more or fewer numbers."""
    step = int(CHUNK_NUMBERS / numbers_each) + 1
    return [slice(first, min(first + step, end)) for first in range(start, end, step)]
