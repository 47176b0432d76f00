"""Work across locations, cut into pieces that fit the cache and that workers can share."""

from collections.abc import Callable, Iterable
from typing import Any

CHUNK_NUMBERS = 2e5  # in the arrays that are worked on together

Map = Callable[..., Iterable[Any]]  # like `map`, for pure functions: it may call them elsewhere


def chunks(count: int, numbers_each: float) -> list[slice]:
    step = int(CHUNK_NUMBERS / numbers_each) + 1
    return [slice(first, first + step) for first in range(0, count, step)]
