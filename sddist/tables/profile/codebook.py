"""How every cell of a table is to be read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice
from sddist.tables.parsing.labels import Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.crosstabs import PlaceValues
from sddist.tables.profile.outcome import Outcome
from sddist.tables.profile.spare import Original
from sddist.tables.study.roles import Roles


@dataclass(frozen=True)
class Codebook:
    roles: Roles
    locations: Labels
    location_names: tuple[str, ...] | None
    groups: Labels  # all of them
    compared: tuple[int, ...]  # codes in groups: the reference, then those set against it
    outcome: Outcome
    strata: Labels | None
    quantities: dict[str, Quantity]  # the numeric features, and the roles that numbers play
    categorical: dict[str, Labels]
    peers: dict[str, Quantity | Labels]
    horizon: float | None
    drops_missing: bool
    spare: dict[str, Original]  # the columns that are no longer among the roles' features
    warnings: tuple[Notice, ...] = ()
    doubts: tuple[Notice, ...] = ()
    # Features that say again what the group or the outcome does, and are kept all the same.
    copies: dict[str, Original] = field(default_factory=dict)
    place_values: dict[str, PlaceValues] = field(default_factory=dict)  # where they go by place
    marked: dict[str, tuple[str, ...]] = field(default_factory=dict)  # labels that --na removes

    @cached_property
    def numeric(self) -> dict[str, Quantity]:
        return {name: how for name, how in self.quantities.items() if name in self.roles.features}

    @property
    def stratum_count(self) -> int:
        return len(self.strata.names) if self.strata else 1

    @property
    def terms(self) -> dict[str, int]:
        """About how many terms each feature makes. Those for missing values are not known yet."""
        levels = {name: len(labels.names) - 1 for name, labels in self.categorical.items()}
        return dict.fromkeys(self.numeric, 1) | levels

    def labelled(self) -> dict[str, Labels]:
        """Return the columns that are read as labels."""
        roles = self.roles
        outcome = {roles.outcome: self.outcome.labels} if roles.has_labelled_outcome else {}
        return (
            {roles.location: self.locations, roles.group: self.groups} | outcome | self.categorical
        )

    def comparison_places(self) -> NDArray[np.int16]:
        """Map a group's code to its place among the compared. Others, and none, come after."""
        places = np.full(len(self.groups.names) + 1, len(self.compared), np.int16)
        places[list(self.compared)] = range(len(self.compared))
        return places
