"""The first pass: the profiles of all the columns in use.

Where there are expressions, a pass before it settles the type of each column that they see.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import Distinct, is_text, is_varied
from sddist.tables.parsing.labels import key
from sddist.tables.profile.columns import ColumnProfile, profile_labels, profile_values
from sddist.tables.profile.crosstabs import Crosstabs
from sddist.tables.profile.measures import Excess
from sddist.tables.profile.notation import Notation, is_uniform
from sddist.tables.study.crossing import combinations
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import Selection
from sddist.tables.study.types import ColumnType

EXACT = 2**53  # a longer whole number is a code, whose last digits a float would lose
_SCIENTIFIC = r"^\s*\d(?:[.,](?P<decimals>\d+))?[eE]\+(?P<power>\d{1,3})\s*$"
LONG_POWER = 11  # spreadsheets write numbers of twelve digits and more in this way


@dataclass(frozen=True)
class RoundedCodes:
    """The rows whose long code a spreadsheet has rounded, as 170993000617 to 1.70993E+11."""

    all_rows: int = 0
    rows: int = 0
    long_rows: int = 0
    example: str = ""

    @classmethod
    def of(cls, column: pa.Array) -> Self:
        values = column.dictionary if pa.types.is_dictionary(column.type) else column
        if not is_text(values.type) or not pc.match_substring(values, "+").true_count:
            return cls(len(column))
        codes = Distinct.of(column)
        rows = long_rows = 0
        example = ""
        is_scientific = pc.match_substring_regex(codes.values, _SCIENTIFIC).fill_null(False)
        scientific = codes.values.filter(is_scientific)
        counts = codes.counts()[is_scientific.to_numpy(zero_copy_only=False)].tolist()
        parts = pc.extract_regex(scientific, _SCIENTIFIC).to_pylist()
        for code, part, count in zip(scientific.to_pylist(), parts, counts, strict=True):
            power, decimals = int(part["power"]), len(part["decimals"])
            if count and decimals < power:
                rows += count
                long_rows += count * (power >= LONG_POWER and decimals > 0)
                example = max(example, code)
        return cls(len(column), rows, long_rows, example)

    def __add__(self, other: "RoundedCodes") -> "RoundedCodes":
        return RoundedCodes(
            self.all_rows + other.all_rows,
            self.rows + other.rows,
            self.long_rows + other.long_rows,
            max(self.example, other.example),
        )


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
    part = Profile({}, so_far.most, stored_rows=selection.stored_rows, rows=len(batch))
    part.filtered.update(dict(enumerate(map(len, selection.dropped))))
    for name in so_far.columns:
        if name in labelled:
            most = so_far.most.get(name, limits.SPELLINGS)
            part.columns[name] = profile_labels(batch, name, most)
        else:
            part.columns[name] = profile_values(batch, name, roles, name in varied)
    if roles.has_labelled_outcome:
        outcome = part.columns[roles.outcome]
        outcome.files = dict.fromkeys(outcome.spellings or (), batch.file)
    part.excess = {pair: Excess.of(batch, *pair, roles) for pair in roles.events_and_trials}
    if roles.strata:
        for some in (batch, *selection.dropped):
            strata = profile_labels(some, roles.strata, limits.LOCATION_SPELLINGS)
            part.strata.add(strata, limits.LOCATION_SPELLINGS)
    if roles.label:
        pairs, index = combinations([batch.columns[roles.location], batch.columns[roles.label]])
        part.names.update(dict(zip(pairs, np.bincount(index).tolist(), strict=True)))
    if len(batch):
        part.crosstabs = Crosstabs.of(batch, roles)
    identifiers = (*roles.parts(roles.location), *roles.parts(roles.unit))
    part.rounded = {name: RoundedCodes.of(batch.columns[name]) for name in identifiers}
    return part


def _encoded(batch: RowBatch, labels: Collection[str], features: Collection[str]) -> RowBatch:
    """Find the distinct values of columns that have few, once for all the looks at them."""
    names = [*labels, *(name for name in features if not is_varied(batch.columns[name]))]
    plain = (name for name in names if not pa.types.is_dictionary(batch.columns[name].type))
    return batch.assign({name: batch.columns[name].dictionary_encode() for name in plain})


def profile_inputs(batches: Iterable[RowBatch], roles: Roles) -> Profile:
    inputs = roles.expressions.inputs()
    total = Profile({name: ColumnProfile() for name in inputs}, {})
    for batch in batches:
        total.stored_rows += len(batch)
        for name, column in batch.columns.items():
            # The text of other features can show the decimal mark.
            is_spelled = is_text(column.type) or pa.types.is_dictionary(column.type)
            if name in inputs or (is_spelled and name in roles.features):
                so_far = total.columns.setdefault(name, ColumnProfile())
                part = profile_values(batch, name, roles, so_far.spellings is None)
                so_far.add(part, limits.SPELLINGS)
    return total


def decide_types(
    profile: Profile, roles: Roles, spec: Reading, hints_decimal_comma: bool
) -> dict[str, ColumnType]:
    columns = {name: column.settled() for name, column in profile.columns.items()}
    notation = Notation.of(list(columns.values()), spec, hints_decimal_comma)

    def decide(name: str, column: ColumnProfile) -> ColumnType:
        examples, markers = column.examples, roles.markers.of(name)
        spellings = set(map(key, column.spellings or ())) - {"", *markers}
        if column.spellings is not None and spellings <= {"true", "false"}:
            return ColumnType("boolean" if spellings else "empty")
        is_whole = not examples.keys() & {"fraction", "infinite", "time"}
        is_code = "leading zero" in examples or max(-column.low, column.high) > EXACT
        is_labelled = roles.value_labels.cover(name, column.spellings, markers)
        if (is_code and is_whole) or is_labelled or not is_uniform(column):
            stray = examples.get("text") if column.numbers + column.dates else None
            return ColumnType("text", stray=stray.value if stray else None)
        quantity = notation.spelling(name, column, roles.value_labels.codes(name))
        if column.dates:
            return ColumnType("date" if is_whole else "timestamp", quantity)
        return ColumnType("integer" if is_whole else "number", quantity)

    return {name: decide(name, columns[name]) for name in roles.expressions.inputs()}
