"""From a batch as it is stored to the rows and columns of the study: type, derive, filter, cross.

Both passes start here, so they see the same rows.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.spec.reading import GROUP_OF_COLUMNS, NO_LOCATION, ONE_PLACE
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import plain
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.study.crossing import crossed
from sddist.tables.study.expressions import Evaluation
from sddist.tables.study.roles import Roles
from sddist.tables.study.types import ColumnType


@dataclass(frozen=True)
class Selection:
    stored_rows: int
    kept: RowBatch
    dropped: list[RowBatch]  # by each filter, with the columns of Roles.sampling alone


@dataclass(frozen=True)
class Study:
    roles: Roles
    types: Mapping[str, ColumnType] = field(default_factory=dict)  # of the expressions' inputs

    def select(self, stored: RowBatch) -> Selection:
        roles = self.roles
        batch, dropped = self.derive_and_filter(stored, roles.used)
        for name in {roles.location, roles.group} & {NO_LOCATION, GROUP_OF_COLUMNS}:
            everywhere = pa.DictionaryArray.from_arrays(np.zeros(len(batch), np.int32), [ONE_PLACE])
            batch = batch.assign({name: everywhere})
        for name in {roles.location, roles.group} & roles.crossed.keys():
            parts = roles.crossed[name]
            columns = [batch.columns[part] for part in parts]
            batch = batch.assign({name: crossed(columns, list(map(roles.markers.of, parts)))})
        if roles.size:  # a count of zero stands for no row, so its labels do not occur
            has_rows = [whole_numbers(batch, name) != 0 for name in roles.parts(roles.size)]
            # Events in no trials are kept, to be refused.
            has_rows += [whole_numbers(batch, events) > 0 for events, _ in roles.events_and_trials]
            batch = batch.filter(np.logical_or.reduce(has_rows))
        return Selection(len(stored), batch.select(roles.used), dropped)

    def derive_and_filter(
        self, batch: RowBatch, wanted: Collection[str]
    ) -> tuple[RowBatch, list[RowBatch]]:
        """Return the rows that the filters keep, with the wanted columns, and those they drop."""
        roles, expressions = self.roles, self.roles.expressions
        evaluation = Evaluation(batch, self.types, roles.markers)

        def with_derived(batch: RowBatch, names: Collection[str]) -> RowBatch:
            derived = {name: e for name, e in expressions.derived.items() if name in names}
            return batch.assign({name: plain(evaluation.value(e)) for name, e in derived.items()})

        dropped = []
        for condition in expressions.filters:
            sampling = with_derived(batch, roles.sampling).select(roles.sampling)
            holds = evaluation.keep(condition).to_numpy(zero_copy_only=False)
            dropped.append(sampling.filter(~holds))
            batch = batch.filter(holds)
        return with_derived(batch, wanted), dropped


def whole_numbers(batch: RowBatch, name: str) -> NDArray[np.float64]:
    """Read counts before the decimal mark is known. Being whole, 2.768 is the larger reading."""
    point, comma = (Quantity(mark).read(batch.columns[name], ())[0] for mark in MARKS)
    return np.asarray(np.fmax(point, comma))
