"""Arrays of numbers, as labelled tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sddist.design.records import Inventory
from sddist.model.findings import KINDS, Models, pick


def text(labels: Sequence[str], index: NDArray[Any]) -> Any:
    """Look labels up by number. -1 is missing."""
    return pd.array(list(labels), dtype=pd.StringDtype(na_value=np.nan)).take(
        index, allow_fill=True
    )


def models_frame(models: Models, inventory: Inventory, terms: Sequence[str]) -> pd.DataFrame:
    models = pick(models, np.lexsort((models.kind, models.group, models.location)))
    each = np.arange(len(models.kind)).repeat(len(terms))
    figures = ("penalty", "cv_accuracy", "accuracy", "width", "converged")
    return pd.DataFrame(
        {
            "kind": text(KINDS, models.kind[each]),
            "location": text(inventory.locations, models.location[each]),
            "group": text(inventory.groups, models.group[each]),
            "term": text(terms, np.tile(np.arange(len(terms)), len(models.kind))),
            "weight": models.coefficients.ravel(),
            **{name: getattr(models, name)[each] for name in figures},
        },
        copy=False,
    )


def exclusions_frame(inventory: Inventory) -> pd.DataFrame:
    counts = np.array(list(inventory.left_out.values()), np.int64).reshape(
        -1, *inventory.rows.shape
    )
    location, group, reason = np.nonzero(counts.transpose(1, 2, 0))
    return pd.DataFrame(
        {
            "location": text(inventory.locations, location),
            "group": text(inventory.groups, group),
            "reason": text(list(inventory.left_out), reason),
            "rows": counts[reason, location, group],
        }
    )
