"""The types in which expressions see the stored columns, whatever the format."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import Distinct, spell_all
from sddist.tables.parsing.dates import timestamps
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.study.value_labels import ValueLabels, code_column


@dataclass(frozen=True)
class ColumnType:
    kind: Literal["empty", "text", "boolean", "integer", "number", "date", "timestamp"]
    quantity: Quantity = field(default_factory=Quantity)
    stray: str | None = None  # a value that makes it text, though others are numbers or dates

    def read(self, batch: RowBatch, name: str, markers: Collection[str]) -> pa.Array:
        column = batch.columns[name]
        if self.kind == "empty":
            return pa.nulls(len(column))
        if self.kind in ("text", "boolean"):
            return self._labels(Distinct.of(column), markers)
        values, unread = self.quantity.read(column, markers)
        if unread is not None:
            raise InputError(
                f"{batch.file}: column {name!r} has {quoted([unread])}, where expressions take it "
                f"for the type {self.kind}."
            )
        if self.kind in ("date", "timestamp"):
            moments = timestamps(values)
            return moments.cast(pa.date32(), safe=False) if self.kind == "date" else moments
        numbers = pa.array(values, from_pandas=True)
        return _integers_if_whole(numbers) if self.kind == "integer" else numbers

    def _labels(self, distinct: Distinct, markers: Collection[str]) -> pa.Array:
        text = pc.utf8_trim_whitespace(pa.array([*spell_all(distinct.values), ""], pa.string()))
        # Cast to a number, NaN would be greater than any other.
        blanks = ["", *map(key, markers), *(["nan"] if self.stray else [])]
        absent = pc.is_in(pc.utf8_lower(text), pa.array(blanks))
        if self.kind == "boolean":
            text = pc.equal(pc.utf8_lower(text), "true")
        return pc.if_else(absent, None, text).take(distinct.index)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self.quantity)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["kind"], Quantity(**{k: v for k, v in stored.items() if k != "kind"}))


def read_codes(batch: RowBatch, name: str, labels: pa.Array, schemes: ValueLabels) -> pa.Array:
    """Return the codes behind a column's labels. They are missing where the labels are."""
    if (numbers := schemes.as_numbers(name)) is None:
        codes = ColumnType("text").read(batch, code_column(name), ())
    else:  # a text file among the labelled ones may hold either
        values, _ = Quantity(codes=numbers).read(batch.columns[code_column(name)], ())
        codes = _integers_if_whole(pa.array(values, from_pandas=True))
    return pc.if_else(labels.is_valid(), codes, None)


def _integers_if_whole(numbers: pa.Array) -> pa.Array:
    with suppress(
        pa.ArrowInvalid
    ):  # rows to predict for may have fractions where the table had none
        return numbers.cast(pa.int64())
    return numbers
