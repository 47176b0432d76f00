"""Work across locations, cut into pieces that fit the cache and that workers can share."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

CHUNK_NUMBERS = 2e5  # in the arrays that are worked on together

Value = TypeVar("Value")
Map = Callable[..., Iterable[Any]]  # like `map`, for pure functions: it may call them elsewhere


def elsewhere(each: Map, function: Callable[..., Value], *arguments: Any) -> Value:
    """Make one call where `each` would: on a cluster, that spares the driver."""
    (value,) = each(function, *([argument] for argument in arguments))
    return cast(Value, value)


def chunks(count: int, numbers_each: float) -> list[slice]:
    step = int(CHUNK_NUMBERS / numbers_each) + 1
    return [slice(first, first + step) for first in range(0, count, step)]
