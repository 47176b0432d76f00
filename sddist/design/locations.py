"""Batches of locations, and fitting them so that one location's trouble spares the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Self

import numpy as np

from sddist.numerics.arrays import Fields, pick
from sddist.numerics.rows import Flags, Integers

WORKING_BYTES = 1.1e8
MATRICES = 40  # that a comparison holds at once, with weights


class Locations(NamedTuple):
    location: Integers  # ascending
    rows: Integers  # (locations, groups)
    chosen: Flags  # (locations, compared groups): the comparisons that are to be fitted

    @classmethod
    def of(cls, rows: Integers, chosen: Flags) -> Self:
        return cls(np.arange(len(rows)), rows, chosen)


@dataclass
class Outcomes(Generic[Fields]):
    fits: list[Fields] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)  # the error, by location


def fit_each(fit: Callable[[Locations], Fields], batch: Locations, terms: int) -> Outcomes[Fields]:
    """Fit a batch, narrowing a numerical failure down to its location. Any other error is a bug."""
    outcomes = Outcomes[Fields]()
    size = max(int(WORKING_BYTES / (8 * MATRICES * terms**2 * batch.chosen.shape[1])), 1)
    waiting = [pick(batch, slice(at, at + size)) for at in range(0, len(batch.location), size)]
    while waiting:
        some = waiting.pop()
        try:
            outcomes.fits.append(fit(some))
        except (np.linalg.LinAlgError, FloatingPointError) as error:
            if half := len(some.location) // 2:
                waiting += pick(some, slice(half)), pick(some, slice(half, None))
            else:
                outcomes.failures[int(some.location[0])] = f"{type(error).__name__}: {error}"
    return outcomes
