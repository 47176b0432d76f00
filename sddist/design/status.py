"""Which comparisons have the rows to be ranked."""

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.spec.method import Method


def statuses(inventory: Inventory, method: Method) -> NDArray[np.str_]:
    """Return the status of each location (row) and compared group (column)."""

    def scarcer(counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.minimum(counts[:, :1], counts[:, 1:])

    rows = scarcer(inventory.rows)
    events = scarcer(np.minimum(inventory.events, inventory.rows - inventory.events))
    units = np.full_like(rows, FEWEST_UNITS) if inventory.units is None else inventory.units
    faults = {
        "group_absent": rows == 0,
        "too_few_rows": rows < method.min_rows,
        "too_few_units": units < FEWEST_UNITS,
        "too_few_events": events < max(method.min_events, 1),
    }
    return np.select(list(faults.values()), list(faults), "ok")
