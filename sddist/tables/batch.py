"""The form in which rows travel from a file to the records."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class RowBatch:
    file: str
    columns: dict[str, pa.Array]
    rows: int

    def __len__(self) -> int:
        return self.rows

    def slice(self, start: int, stop: int) -> "RowBatch":
        columns = {name: cells[start:stop] for name, cells in self.columns.items()}
        return RowBatch(self.file, columns, len(range(self.rows)[start:stop]))

    def filter(self, keep: NDArray[np.bool_]) -> "RowBatch":
        if keep.all():
            return self
        mask = pa.array(keep)
        columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        return RowBatch(self.file, columns, mask.true_count)

    def select(self, names: Iterable[str]) -> "RowBatch":
        return RowBatch(self.file, {name: self.columns[name] for name in names}, self.rows)

    def assign(self, columns: dict[str, pa.Array]) -> "RowBatch":
        return RowBatch(self.file, self.columns | columns, self.rows)
