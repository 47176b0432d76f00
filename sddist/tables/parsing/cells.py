"""One column of one batch as its distinct values, so that text is cleaned once and not per row."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.tables import limits
from sddist.tables.parsing.dates import as_written
from sddist.tables.parsing.widening import widen_rounded

UUID_BYTES = pa.binary(16)


@dataclass(frozen=True)
class Distinct:
    values: pa.Array
    index: NDArray[Any]  # each row's place in values; len(values) for an empty cell

    @classmethod
    def of(cls, column: pa.Array) -> Self:
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        index, values = column.indices, column.dictionary
        if index.null_count:
            index = index.cast(pa.int32()).fill_null(len(values))
        return cls(values, index.to_numpy())

    @classmethod
    def unmerged(cls, column: pa.Array) -> Self:
        """Take each row as a value of its own, where looking for repeats would not pay."""
        return cls(column, np.arange(len(column)))

    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.index, minlength=len(self.values) + 1)[:-1]


def spell_all(values: pa.Array) -> list[str]:
    if is_text(values.type) and not values.null_count:
        return list(values.to_numpy(zero_copy_only=False))
    if pa.types.is_integer(values.type) and not values.null_count:
        return list(map(str, values.to_numpy().tolist()))
    return [spell(value) for value in values.to_pylist()]


def spell(value: object) -> str:
    """Write a typed value as a text file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float | Decimal) and abs(float(value)) < 1e18 and value == int(value):
        return str(int(value))
    return str(value).removesuffix(" 00:00:00")


def is_varied(column: pa.Array) -> bool:
    """Tell from its first rows that a column has too many values to be categorical."""
    if pa.types.is_dictionary(column.type):
        return False
    return len(column.slice(0, 2 * limits.SPELLINGS).unique().drop_null()) > limits.SPELLINGS


def plain(column: pa.Array) -> pa.Array:
    """Narrow Arrow's many types to text, coded text, numbers and moments in time.

    Every column passes through here, stored or derived, and comes out meaning what was written.
    """
    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _printed(column) if is_from_pandas(kind) else plain(column.storage)
    if types.is_dictionary(kind):
        return column if is_text(kind.value_type) else plain(column.dictionary_decode())
    if types.is_boolean(kind):
        return pa.DictionaryArray.from_arrays(column.cast(pa.int8()), ["False", "True"])
    if types.is_float16(kind) or types.is_float32(kind):
        return pa.array(widen_rounded(column.to_numpy(zero_copy_only=False)), from_pandas=True)
    if types.is_decimal(kind) and kind.bit_width < 128:  # Arrow has few functions for these
        return column.cast(pa.decimal128(kind.precision, kind.scale))
    if types.is_duration(kind):
        microseconds = column.cast(pa.duration("us"), safe=False).cast(pa.int64())
        return pc.divide(microseconds.cast(pa.float64(), safe=False), 86_400e6)
    if is_moment(kind):
        return as_written(column)
    if is_text(kind) or is_number(kind):
        return column
    if kind == UUID_BYTES:
        return pa.array([raw and str(UUID(bytes=raw)) for raw in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def is_from_pandas(kind: pa.BaseExtensionType) -> bool:
    """Tell periods and intervals, whose stored numbers mean nothing by themselves."""
    return bool(kind.extension_name.startswith("pandas."))


def _printed(column: pa.Array) -> pa.Array:
    codes, values = column.to_pandas().factorize()
    return pa.array(map(str, values), pa.string()).take(pa.array(codes, mask=codes < 0))


def overlong(column: pa.Array, characters: int) -> str | None:
    """Return the start of a cell that has more characters than this, if there is one."""
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    if not is_text(values.type) or (pc.max(pc.binary_length(values)).as_py() or 0) <= characters:
        return None
    too_long = pc.greater(pc.utf8_length(values), characters)
    starts = pc.utf8_slice_codeunits(values, 0, 100).filter(too_long)
    return str(starts[0].as_py()) if len(starts) else None


def concatenate(chunks: Sequence[pa.Array]) -> pa.Array:
    if len(chunks) > 1 and pa.types.is_dictionary(chunks[0].type):
        if any(chunk.dictionary.null_count for chunk in chunks):  # Arrow cannot merge these
            return concatenate([chunk.dictionary_decode() for chunk in chunks])
        roomy = pa.dictionary(pa.int32(), chunks[0].type.value_type)
        chunks = [chunk if chunk.type == roomy else chunk.cast(roomy) for chunk in chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))
