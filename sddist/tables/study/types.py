"""The types in which expressions see the stored columns, whatever the format."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import Distinct, spell_all
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.quantities import Quantity

MICROSECONDS_A_DAY = 86_400e6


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
        absent = np.isnan(values)
        if self.kind in ("date", "timestamp"):
            ticks = np.rint(np.where(absent, 0, values) * MICROSECONDS_A_DAY).astype(np.int64)
            moments = pa.array(ticks, pa.timestamp("us"), mask=absent)
            return moments.cast(pa.date32(), safe=False) if self.kind == "date" else moments
        numbers = pa.array(values, mask=absent)
        if self.kind == "integer":
            with suppress(pa.ArrowInvalid):  # rows to predict for may have fractions
                return numbers.cast(pa.int64())
        return numbers

    def _labels(self, distinct: Distinct, markers: Collection[str]) -> pa.Array:
        text = pc.utf8_trim_whitespace(pa.array([*spell_all(distinct.values), ""], pa.string()))
        absent = pc.is_in(pc.utf8_lower(text), pa.array(["", *map(key, markers)]))
        if self.kind == "boolean":
            text = pc.equal(pc.utf8_lower(text), "true")
        return pc.if_else(absent, None, text).take(distinct.index)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self.quantity)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["kind"], Quantity(**{k: v for k, v in stored.items() if k != "kind"}))
