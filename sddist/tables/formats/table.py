"""What every format offers: a header at once, and its rows in stretches that are read apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import pyarrow as pa

from sddist.tables.parsing.cells import concatenate, spell
from sddist.tables.parsing.labels import tidy

Columns = list[pa.Array]


@dataclass(frozen=True)
class Stretch:
    """Rows that can only be read from their start, by `read(rows in a batch)`."""

    rows: int  # an estimate
    read: Callable[..., Iterator[Columns]]
    needs: Any = None  # a Dask partition, which `read` then takes as well


class Table(ABC):
    header_advice = ""

    def __init__(self, name: str, header: Sequence[str], coded: Sequence[str] = ()) -> None:
        self.name = name
        self.header = list(header)
        self.coded = list(coded)  # columns that the format itself calls categorical
        self.constants: dict[str, str] = {}  # columns that are not stored, such as hive folders
        self.value_labels: dict[str, dict[str, str]] = {}  # of each column: each code's label
        self.hints_decimal_comma = False

    @property
    def names(self) -> list[str]:
        return [*self.header, *self.constants]

    @abstractmethod
    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        """Divide these columns into stretches of about so many rows; None for as few as may be."""


def columns_of(table: pa.Table) -> Columns:
    return [
        concatenate([_without_views(chunk) for chunk in column.chunks or [column.combine_chunks()]])
        for column in table.columns
    ]


def _without_views(column: pa.Array) -> pa.Array:
    """Polars keeps text as views, for which Arrow lacks most of its functions."""
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        codes, labels = column.indices.cast(pa.int32()), column.dictionary.cast(pa.string())
        return pa.DictionaryArray.from_arrays(codes, labels)
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column


def coded_in(schema: pa.Schema) -> list[str]:
    return [field.name for field in schema if pa.types.is_dictionary(field.type)]


def labels_by_code(scheme: Mapping[Any, str]) -> dict[str, str]:
    """Return a column's value labels, without the blank ones, by their codes as text."""
    return {tidy(spell(code)): tidy(label) for code, label in scheme.items() if tidy(label)}


def from_extra(module: str, extra: str) -> Any:
    """Import a format's library, which an extra of this package installs."""
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(f"it needs {module}. Run: pip install 'sddist[{extra}]'") from None
