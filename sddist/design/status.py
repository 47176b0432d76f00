"""Which comparisons have the rows to be ranked."""

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import Inventory
from sddist.spec.method import Method


def statuses(inventory: Inventory, method: Method) -> NDArray[np.str_]:
    """Return the status of each location (row) and compared group (column)."""

    def scarcer(counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.minimum(counts[:, :1], counts[:, 1:])

    rows = scarcer(inventory.rows)
    events = scarcer(np.minimum(inventory.events, inventory.rows - inventory.events))
    return np.select(
        [rows == 0, rows < method.min_rows, events < max(method.min_events, 1)],
        ["group_absent", "too_few_rows", "too_few_events"],
        "ok",
    )
