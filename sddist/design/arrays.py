"""Named tuples of arrays with one entry a record, which join, slice and save as one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from sddist.checkpoints import Arrays

Fields = TypeVar("Fields", bound=tuple[Any, ...])  # each is an array, or another such tuple


def concatenate(parts: Sequence[Fields]) -> Fields:
    return _apply(lambda *arrays: np.concatenate(arrays), *parts) if parts[1:] else parts[0]


def gather(parts: Sequence[Fields], index: NDArray[Any]) -> Fields:
    """Like picking from their concatenation, but with only one array of that held at a time."""
    return cast(Fields, _apply(lambda *arrays: np.concatenate(arrays)[index], *parts))


def pick(fields: Fields, index: NDArray[Any] | slice) -> Fields:
    return cast(Fields, _apply(lambda array: array[index], fields))


def to_arrays(fields: Any, prefix: str = "") -> Arrays:
    if not isinstance(fields, tuple):
        return {prefix: fields}
    named = cast(Any, fields)._asdict().items()
    return {k: v for name, field in named for k, v in to_arrays(field, f"{prefix}.{name}").items()}


def from_arrays(kind: type[Fields], arrays: Arrays, prefix: str = "") -> Fields:
    fields = [
        arrays[key] if (key := f"{prefix}.{name}") in arrays else from_arrays(inner, arrays, key)
        for name, inner in kind.__annotations__.items()
    ]
    return cast(Fields, cast(Any, kind)._make(fields))


def _apply(function: Callable[..., Any], *parts: Any) -> Any:
    if not isinstance(parts[0], tuple):
        return function(*parts)
    return cast(Any, parts[0])._make(_apply(function, *same) for same in zip(*parts, strict=True))
