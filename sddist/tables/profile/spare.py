"""Spare columns: those that only say again what the location, the group or the outcome says.

As features they would adjust away the very gap that is sought. They are found in the profile,
before anything is decided of the features, so the table is then read as if it lacked them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa

from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.association import (
    DETERMINES,
    Codes,
    Floats,
    loss_removed,
    variation_within,
)
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.crosstabs import (
    BLANK,
    Crosstab,
    Crosstabs,
    absent_in,
    numbered,
    values_by_place,
)
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import OTHER, Outcome
from sddist.tables.study.roles import Roles

Original = Literal["location", "group", "outcome", "counts"]  # what a spare column says again

MOST_VARIATION = 0.05  # within locations: mistakes, or a few places that straddle a border
FEWEST_ROWS = 20
# To tell another count: distinct values of it, and how much the rows' trials must vary.
FEWEST_COUNTS, LEAST_LOG_VARIANCE = 30, 0.1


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
            if any(
                _comes_from_counts(values, events, trials) or _is_another_count(values, trials)
                for events, trials in pairs
            ):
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


def _comes_from_counts(values: Floats, events: Floats, trials: Floats) -> bool:
    """Tell whether a column is its own row's rate, or count, of either outcome, on any scale."""
    known = np.isfinite(values + events + trials) & (trials > 0)
    values, events, trials = values[known], events[known], trials[known]
    if len(np.unique(values)) < max(4, min(10, len(values) / 2)):
        return False
    # It may be rounded to its last digit, and made from a denominator that was rounded too.
    tolerance = 0.6 * _last_digit(values) + 0.002 * np.abs(values)
    if values.std() < 3 * tolerance.mean():  # then too much would fit
        return False
    for original in (events / trials, 1 - events / trials, events, trials - events):
        if not original.any():
            continue
        scale = np.median(values[original > 0] / original[original > 0])
        if np.mean(np.abs(values - scale * original) <= tolerance) >= 0.9:
            return True
    return False


def _is_another_count(values: Floats, trials: Floats) -> bool:
    """Tell whether a column counts the row's people too, as arrests do beside searches of stops.

    A count is whole, and grows about in proportion to its row's trials. What describes each of the
    people, such as their age, does not.
    """
    known = np.isfinite(values + trials)
    values = values[known]
    if len(np.unique(values)) < FEWEST_COUNTS or (values < 0).any() or (values % 1).any():
        return False
    (of_trials, covariance), (_, of_values) = np.cov(np.log1p([trials[known], values]))
    is_in_proportion = of_trials > LEAST_LOG_VARIANCE and covariance > 0.5 * of_trials
    return bool(is_in_proportion and covariance**2 > 0.2 * of_trials * of_values)


def _last_digit(values: Floats) -> float:
    steps = (10.0**-digits for digits in range(10))
    fitting = (s for s in steps if np.allclose(values / s, np.rint(values / s), rtol=0, atol=1e-4))
    return next(fitting, 0.0)
