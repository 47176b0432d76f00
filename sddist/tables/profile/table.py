"""The first pass: the profiles of all the columns in use."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sddist.tables import limits
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.profiler import profile_labels, profile_values
from sddist.tables.study.crossing import combinations
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import Selection


@dataclass
class Profile:
    columns: dict[str, ColumnProfile]  # over the rows that the filters keep
    most: dict[str, int]  # spellings that are counted, where a role allows more than a feature
    strata: ColumnProfile = field(default_factory=ColumnProfile)  # over all rows
    names: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by (location, --label)
    stored_rows: int = 0
    rows: int = 0
    filtered: Counter[int] = field(default_factory=Counter)  # rows that each filter drops

    def add(self, other: "Profile") -> None:
        self.stored_rows += other.stored_rows
        self.rows += other.rows
        self.filtered.update(other.filtered)
        if len(self.names) <= limits.LOCATION_SPELLINGS:
            self.names.update(other.names)
        self.strata.add(other.strata, limits.LOCATION_SPELLINGS)
        for name, column in other.columns.items():
            most = self.most.get(name, limits.SPELLINGS)
            self.columns.setdefault(name, ColumnProfile()).add(column, most)


def add_profiles(*profiles: Profile) -> Profile:
    total = Profile({}, profiles[0].most)
    for one in profiles:
        total.add(one)
    return total


def profile(selections: Iterable[Selection], roles: Roles) -> Profile:
    places = (roles.location, *roles.parts(roles.location))
    labelled = {*places, roles.group, *roles.parts(roles.group), roles.outcome}
    labelled -= set(roles.measured.values())
    names = (*labelled, *roles.measured.values(), *roles.features, *roles.peers)
    names += (roles.period,) if roles.period else ()
    columns = {name: ColumnProfile() for name in names}
    total = Profile(columns, dict.fromkeys(places, limits.LOCATION_SPELLINGS))
    for selection in selections:
        batch = selection.kept
        found = Profile({}, total.most, stored_rows=selection.stored_rows, rows=len(batch))
        found.filtered.update(dict(enumerate(map(len, selection.dropped))))
        for name, so_far in columns.items():
            found.columns[name] = (
                profile_labels(batch, name, total.most.get(name, limits.SPELLINGS))
                if name in labelled
                else profile_values(batch, name, roles, so_far.spellings is None)
            )
        outcome = found.columns[roles.outcome]
        outcome.files = dict.fromkeys(outcome.spellings or (), batch.file)
        if roles.strata:
            for some in (batch, *selection.dropped):
                strata = profile_labels(some, roles.strata, limits.LOCATION_SPELLINGS)
                found.strata.add(strata, limits.LOCATION_SPELLINGS)
        if roles.label:
            pairs, index = combinations([batch.columns[roles.location], batch.columns[roles.label]])
            found.names.update(dict(zip(pairs, np.bincount(index).tolist(), strict=True)))
        total.add(found)
        if any(columns[name].spellings is None for name in labelled):
            break  # past a limit, whatever the other rows hold
    return total
