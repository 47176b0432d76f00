"""What the estimates are made from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.design.whitening import Whitening
from sddist.inference.estimates.chunks import Map
from sddist.inference.estimates.curves import Curves
from sddist.inference.evidence.gaps import GapEvidence
from sddist.inference.evidence.odds import OddsEvidence, PeriodEvidence
from sddist.numerics.rows import Integers
from sddist.spec.method import Method


class Evidence(NamedTuple):
    """Each part is sorted by group and then by location, and is None if it has no entry."""

    odds: OddsEvidence | None  # of every comparison with both groups whose fits converged
    gaps: GapEvidence | None  # of those among them that have a model of their own
    periods: PeriodEvidence | None
    failures: dict[int, str]  # the error, by location


@dataclass(frozen=True)
class Setting:
    """All that is known of the table besides the evidence."""

    inventory: Inventory
    method: Method
    encoding: Encoding
    whitening: Whitening  # of the user's own terms
    curves: Curves
    cross_location_effects: tuple[float, ...]  # of each compared group; see `Overall`
    each: Map

    def number(self, evidence: OddsEvidence | GapEvidence) -> Integers:
        return comparison_number(evidence.location, evidence.group, self.inventory)


def comparison_number(location: Integers, group: Integers | int, inventory: Inventory) -> Integers:
    """Number the comparisons group by group. Frames of comparisons have this as their index."""
    number: Integers = (np.asarray(group) - 1) * len(inventory.locations) + location
    return number
