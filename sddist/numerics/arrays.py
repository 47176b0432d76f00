"""Records of arrays with one entry a row, which join, slice and save as one.

A record is a named tuple or a dataclass. Each field is an array, another such record, or something
that all rows share, such as None, which is passed through.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Fields = TypeVar("Fields")
Arrays = Mapping[str, NDArray[Any]]


def concatenate(parts: Sequence[Fields]) -> Fields:
    if len(parts) == 1:
        return parts[0]
    return each_array(lambda *arrays: np.concatenate(arrays), *parts)


def gather(parts: Sequence[Fields], index: NDArray[Any]) -> Fields:
    """Like picking from their concatenation, but with only one array of that held at a time."""
    return each_array(lambda *arrays: pick(np.concatenate(arrays), index), *parts)


def pick(fields: Fields, index: NDArray[Any] | slice) -> Fields:
    """Select rows. An empty array stands for a field that is absent, and stays empty."""

    def select(array: NDArray[Any]) -> NDArray[Any]:
        if not len(array):
            return array
        if isinstance(index, slice) or (index.dtype == bool and array.ndim == 1):
            return array[index]
        # For matrices these are several times faster than indexing.
        return array.compress(index, axis=0) if index.dtype == bool else array.take(index, axis=0)

    return each_array(select, fields)


def where(fields: Fields, is_kept: NDArray[np.bool_]) -> Fields:
    """Like `pick`, but without a copy if every row is kept. So nothing may write to the result."""
    return fields if is_kept.all() else pick(fields, is_kept)


def each_array(function: Callable[..., NDArray[Any]], *parts: Fields) -> Fields:
    """Make a record by calling a function on each field's arrays, one from every part."""
    first = cast(Any, parts[0])
    if isinstance(first, np.ndarray):
        return cast(Fields, function(*parts))
    if not (isinstance(first, tuple) or is_dataclass(first)):
        return parts[0]
    same_fields = zip(*map(_values, parts), strict=True)
    kind: Any = type(first)
    return cast(Fields, kind(*(each_array(function, *same) for same in same_fields)))


def stable_order(labels: NDArray[Any]) -> NDArray[np.int64]:
    """Return the order that sorts labels from 0. NumPy sorts narrow integers in linear time."""
    return np.argsort(labels.astype(np.min_scalar_type(labels.max(initial=0))), kind="stable")


def to_arrays(fields: Any, prefix: str = "") -> Arrays:
    """Flatten a named tuple, for a checkpoint."""
    if not isinstance(fields, tuple):
        return {prefix: fields}
    arrays: dict[str, NDArray[Any]] = {}
    for name, field in cast(Any, fields)._asdict().items():
        arrays |= to_arrays(field, f"{prefix}.{name}")
    return arrays


def from_arrays(kind: type[Fields], arrays: Arrays, prefix: str = "") -> Fields:
    fields = []
    for name, inner in kind.__annotations__.items():
        key = f"{prefix}.{name}"
        fields.append(arrays[key] if key in arrays else from_arrays(inner, arrays, key))
    return kind(*fields)


def _values(fields: Any) -> Any:
    return fields if isinstance(fields, tuple) else vars(fields).values()
