"""The first pass: the profiles of all the columns in use."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import is_varied
from sddist.tables.profile.columns import ColumnProfile, profile_labels, profile_values
from sddist.tables.profile.crosstabs import Crosstabs
from sddist.tables.profile.doubts import RoundedCodes
from sddist.tables.profile.measures import Excess
from sddist.tables.study.crossing import combinations
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import Selection


@dataclass
class Profile:
    columns: dict[str, ColumnProfile]  # over the rows that the filters keep
    most: dict[str, int]  # spellings that are counted, where a role allows more than a feature
    strata: ColumnProfile = field(default_factory=ColumnProfile)  # over all rows
    names: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by (location, --label)
    crosstabs: Crosstabs = field(default_factory=Crosstabs)
    rounded: dict[str, RoundedCodes] = field(default_factory=dict)  # of locations and units
    excess: dict[tuple[str, str], Excess] = field(default_factory=dict)  # by events and trials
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
        self.crosstabs.add(other.crosstabs)
        for name, codes in other.rounded.items():
            self.rounded[name] = self.rounded.get(name, RoundedCodes()) + codes
        for pair, excess in other.excess.items():
            self.excess[pair] = self.excess.get(pair, Excess()) + excess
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
    labelled = {*places, roles.group, *roles.parts(roles.group)}
    if roles.has_labelled_outcome:
        labelled.add(roles.outcome)
    period = [roles.period] if roles.period else []
    names = (*labelled, *roles.measured, *period, *roles.features, *roles.peers)
    columns = {name: ColumnProfile() for name in names}
    total = Profile(columns, dict.fromkeys(places, limits.LOCATION_SPELLINGS))
    for selection in selections:
        total.add(_profile_batch(selection, roles, labelled, total))
        if any(columns[name].spellings is None for name in labelled):
            break  # past a limit, whatever the other rows hold
    return total


def _profile_batch(
    selection: Selection, roles: Roles, labelled: Collection[str], so_far: Profile
) -> Profile:
    varied = {name for name, column in so_far.columns.items() if column.spellings is None}
    batch = _encoded(selection.kept, labelled, set(roles.features) - varied)
    found = Profile({}, so_far.most, stored_rows=selection.stored_rows, rows=len(batch))
    found.filtered.update(dict(enumerate(map(len, selection.dropped))))
    for name in so_far.columns:
        if name in labelled:
            most = so_far.most.get(name, limits.SPELLINGS)
            found.columns[name] = profile_labels(batch, name, most)
        else:
            found.columns[name] = profile_values(batch, name, roles, name in varied)
    if roles.has_labelled_outcome:
        outcome = found.columns[roles.outcome]
        outcome.files = dict.fromkeys(outcome.spellings or (), batch.file)
    found.excess = {pair: Excess.of(batch, *pair, roles) for pair in roles.events_and_trials}
    if roles.strata:
        for some in (batch, *selection.dropped):
            strata = profile_labels(some, roles.strata, limits.LOCATION_SPELLINGS)
            found.strata.add(strata, limits.LOCATION_SPELLINGS)
    if roles.label:
        pairs, index = combinations([batch.columns[roles.location], batch.columns[roles.label]])
        found.names.update(dict(zip(pairs, np.bincount(index).tolist(), strict=True)))
    if len(batch):
        found.crosstabs = Crosstabs.of(batch, roles)
    identifiers = (*roles.parts(roles.location), *roles.parts(roles.unit))
    found.rounded = {name: RoundedCodes.of(batch.columns[name]) for name in identifiers}
    return found


def _encoded(batch: RowBatch, labels: Collection[str], features: Collection[str]) -> RowBatch:
    """Find the distinct values of columns that have few, once for all the looks at them."""
    names = [*labels, *(name for name in features if not is_varied(batch.columns[name]))]
    plain = (name for name in names if not pa.types.is_dictionary(batch.columns[name].type))
    return batch.assign({name: batch.columns[name].dictionary_encode() for name in plain})
