"""Which comparisons have the rows for what. Each answer is (locations, compared groups).

Apart from the paper's own rule, nothing here looks at how the events fell between the groups. That
would keep a small group only where it was unlucky, and then test it as if it had not been chosen.
"""

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import FEWEST_UNITS, Inventory, SetAside
from sddist.numerics.rows import Flags, Floats, Integers
from sddist.spec.method import Method

OWN_MODEL_ROWS = 30  # of each side; a higher --min-rows does not take a location's own slopes away


def statuses(inventory: Inventory, method: Method) -> NDArray[np.str_]:
    """Return "ok", or why a comparison is not ranked unless its test waives `too_few_events`."""
    rows, expected = _of_scarcer_side(inventory.rows), _expected_events(inventory)
    faults = {aside.reason: loses_a_side(aside, inventory) for aside in inventory.set_aside}
    faults |= {
        "group_absent": rows == 0,
        "too_few_rows": rows < method.min_rows,
        "too_few_units": ~_has_units(inventory),
        "too_few_events": (expected < method.min_events) | (expected == 0),
    }
    return np.select(list(faults.values()), list(faults), "ok")


def has_both_groups(inventory: Inventory) -> Flags:
    return _of_scarcer_side(inventory.rows) > 0


def loses_rows(aside: SetAside) -> Flags:
    return _on_either_side(aside.cells.sum(2) > 0)


def loses_a_side(aside: SetAside, inventory: Inventory) -> Flags:
    return _on_either_side(aside.cells.any(2) & (inventory.rows == 0))


def leaves_a_comparison(inventory: Inventory, cells: Flags) -> bool:
    """Tell whether two groups, and outcomes that differ, would remain without these cells."""
    rows, events = ((counts * ~cells).sum(0) for counts in (inventory.rows, inventory.events))
    has_groups = rows[0] > 0 and rows[1:].any()
    return bool(has_groups and _of_rarer_outcome(rows.sum(), events.sum(), inventory) > 0)


def has_own_model(inventory: Inventory, method: Method) -> Flags:
    has_rows = _of_scarcer_side(inventory.rows) >= min(method.min_rows, OWN_MODEL_ROWS)
    return has_rows & _has_units(inventory) & (_expected_events(inventory) > 0)


def has_papers_fits(inventory: Inventory, method: Method) -> Flags:
    """The paper fits each cell by itself, so each must have both outcomes. It has no amounts."""
    if inventory.mean_amount is not None:
        return np.zeros(inventory.rows[:, 1:].shape, bool)
    of_rarer_outcome = _of_rarer_outcome(inventory.rows, inventory.events, inventory)
    has_events = _of_scarcer_side(of_rarer_outcome) >= max(method.min_events, 1)
    has_rows = _of_scarcer_side(inventory.rows) >= method.min_rows
    return has_rows & has_events & _has_units(inventory)


def _expected_events(inventory: Inventory) -> Floats:
    """Return the smallest of the four counts that the two sides would have at their common rate."""
    rows, events = (n[:, :1] + n[:, 1:] for n in (inventory.rows, inventory.events))
    rarer = _of_rarer_outcome(rows, events, inventory).astype(float)
    return rarer * _of_scarcer_side(inventory.rows) / np.maximum(rows, 1)


def _of_rarer_outcome(rows: Integers, events: Integers, inventory: Inventory) -> Integers:
    """Amounts above zero differ among themselves, so they need no zeros beside them."""
    return np.minimum(events, rows - events) if inventory.mean_amount is None else events


def _has_units(inventory: Inventory) -> Flags:
    if inventory.units is None:
        return np.ones(inventory.rows[:, 1:].shape, bool)
    return inventory.units >= FEWEST_UNITS


def _on_either_side(cells: Flags) -> Flags:
    return cells[:, :1] | cells[:, 1:]


def _of_scarcer_side(counts: Integers) -> Integers:
    return np.minimum(counts[:, :1], counts[:, 1:])
