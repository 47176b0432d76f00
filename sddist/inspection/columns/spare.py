"""Spare columns: those that only say again what the location, the group or the outcome says.

As features they would adjust away the very gap that is sought. They are found in the profile,
before anything is decided of the features, so the table is then read as if it lacked them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from sddist.errors import InputError
from sddist.inspection.association import DETERMINES, loss_removed, variation_within
from sddist.inspection.rates import repeats_counts
from sddist.numerics.rows import Floats
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Original
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.crosstabs import (
    BLANK,
    Codes,
    Crosstab,
    Crosstabs,
    absent_in,
    numbered,
    values_by_place,
)
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import OTHER, Outcome
from sddist.tables.study.roles import Roles

MOST_VARIATION = 0.05  # within locations: mistakes, or a few places that straddle a border
FEWEST_ROWS = 20


def find_spare(
    crosstabs: Crosstabs,
    columns: Mapping[str, ColumnProfile],
    roles: Roles,
    outcome: Outcome | None,
    notation: Notation,
    spec: Reading,
) -> dict[str, Original]:
    """Return the features that are spare. The outcome is None if it could not be decided."""

    def fullest(name: str) -> Floats:
        quantity = Quantity()
        with suppress(InputError):  # it is refused later, unless it is spare
            quantity = notation.spelling(name, columns[name], roles.value_labels.codes(name))
        text = pa.array([row.spellings[name] for row in crosstabs.fullest], pa.string())
        return quantity.read(text, roles.markers.of(name))[0]

    pairs = [(fullest(events), fullest(trials)) for events, trials in roles.events_and_trials]
    spare: dict[str, Original] = {}
    for name in roles.features:
        by_location, by_cell = crosstabs.by_location[name], crosstabs.by_cell[name]
        if by_location and _describes_place(by_location, name, roles):
            spare[name] = "location"
        elif by_cell and (recoded := _recoded_role(by_cell, name, roles, outcome, spec)):
            spare[name] = recoded
        elif pairs and columns[name].numbers:
            values = fullest(name)
            if any(repeats_counts(values, *pair) for pair in pairs):
                spare[name] = "counts"
    return spare


def _describes_place(crosstab: Crosstab, name: str, roles: Roles) -> bool:
    _, location, value, count = values_by_place(crosstab, name, roles)
    return variation_within(location, value, count) <= MOST_VARIATION


def _recoded_role(
    crosstab: Crosstab, name: str, roles: Roles, outcome: Outcome | None, spec: Reading
) -> Original | None:
    *cells, spellings = zip(*crosstab, strict=True)
    _, value = numbered(spellings, absent_in(name, roles))
    count = np.array(list(crosstab.values()), float)
    for role, original in _originals(cells, roles, outcome, spec):
        # The copy may have gaps of its own, or use a blank for one of its levels.
        for rows in (original != BLANK, (original != BLANK) & (value != BLANK)):
            is_enough = count[rows].sum() >= max(FEWEST_ROWS, count[original != BLANK].sum() / 5)
            if is_enough and _is_recoding(value[rows], original[rows], count[rows]):
                return role
    return None


def _originals(
    cells: Sequence[Sequence[str]], roles: Roles, outcome: Outcome | None, spec: Reading
) -> Iterator[tuple[Original, Codes]]:
    """Yield the group and the outcome, as they are stored and as they are used."""
    groups, group = numbered(cells[0], roles.markers.of(roles.group))
    yield "group", group
    if spec.versus and spec.reference:
        named = (spec.reference, *spec.versus)
        compared = {key(roles.value_labels.meaning(roles.group, label)) for label in named}
        yield "group", group * np.array([label in compared for label in groups])[group]
    if not roles.has_labelled_outcome:
        return
    yield "outcome", numbered(cells[1], absent_in(roles.outcome, roles))[1]
    if outcome:
        codes = outcome.labels.lookup(cells[1])[:-1]
        kind = np.where(codes < 0, OTHER, np.array([*outcome.kinds, OTHER])[np.maximum(codes, -1)])
        yield "outcome", np.where(kind == OTHER, BLANK, kind + 1)


def _is_recoding(one: Codes, other: Codes, count: Floats) -> bool:
    """Tell whether two columns have about as many levels, and each all but determines the other."""
    fewer, more = sorted(len(np.unique(codes)) for codes in (one, other))
    if more > 2 * fewer + 1:
        return False
    return min(loss_removed(one, other, count), loss_removed(other, one, count)) > DETERMINES
