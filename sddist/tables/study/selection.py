"""From a batch as it is stored to the rows and columns of the study. Both passes start here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sddist.tables.batch import RowBatch
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.study.crossing import crossed
from sddist.tables.study.roles import Roles


@dataclass(frozen=True)
class Selection:
    stored_rows: int
    kept: RowBatch
    dropped: list[RowBatch]  # by each filter, with the columns of Roles.sampling alone


@dataclass(frozen=True)
class Study:
    roles: Roles

    def select(self, stored: RowBatch) -> Selection:
        roles, batch, dropped = self.roles, stored, []
        for name, parts in roles.crossed.items():
            columns = [batch.columns[part] for part in parts]
            batch = batch.assign({name: crossed(columns, list(map(roles.markers.of, parts)))})
        if roles.size:  # a count of zero stands for no row, so its labels do not occur
            size = _numbers(batch, roles.size)
            events = _numbers(batch, roles.outcome) if roles.trials else size
            batch = batch.filter((size != 0) | (events > 0))  # events in no trials are refused
        return Selection(len(stored), batch.select(roles.used), dropped)


def _numbers(batch: RowBatch, name: str) -> NDArray[np.float64]:
    """Read a column whose decimal mark is not yet known."""
    point, comma = (Quantity(mark).read(batch.columns[name], ())[0] for mark in ".,")
    return np.where(np.isnan(point), comma, point)
