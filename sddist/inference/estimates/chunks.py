"""Work across locations, cut into pieces that fit the cache and that threads can share."""

from collections.abc import Callable, Iterable
from typing import Any

CHUNK_NUMBERS = 2e5  # in the arrays that are worked on together

Map = Callable[..., Iterable[Any]]  # like `map`; it may use threads


def chunks(count: int, numbers_each: int) -> list[slice]:
    step = int(CHUNK_NUMBERS / numbers_each) + 1
    return [slice(first, first + step) for first in range(0, count, step)]
