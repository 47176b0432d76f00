"""Which comparisons have the rows to be ranked."""

import numpy as np
from numpy.typing import NDArray

from sddist.model.records import Census
from sddist.spec.method import Method


def statuses(census: Census, method: Method) -> NDArray[np.str_]:
    """Return the status of each location (row) and compared group (column)."""

    def scarcer(counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.minimum(counts[:, :1], counts[:, 1:])

    rows = scarcer(census.rows)
    events = scarcer(np.minimum(census.events, census.rows - census.events))
    return np.select(
        [rows == 0, rows < method.min_rows, events < max(method.min_events, 1)],
        ["group_absent", "too_few_rows", "too_few_events"],
        "ok",
    )
