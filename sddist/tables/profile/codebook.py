"""How every cell of a table is to be read, decided from its profile; or all the reasons why not."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.notices import Notice
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.crosstabs import PlaceValues
from sddist.tables.profile.features import FeatureReader, refuse_feature_early
from sddist.tables.profile.identities import (
    choose_groups,
    groups_and_rows,
    labels_of,
    location_names,
    marked_labels,
)
from sddist.tables.profile.measures import (
    check_amount,
    check_measure,
    decide_period,
    refuse_negatives,
)
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import Outcome, decide_outcome
from sddist.tables.profile.remedies import Refusals
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles

Original = Literal["location", "group", "outcome", "counts"]  # what a spare column says again


class Judgement(NamedTuple):
    """What `inspection` makes of the columns, once the roles are read and before the features."""

    spare: dict[str, Original]
    copies: Mapping[str, Original]
    doubts: tuple[Notice, ...]


# It takes the settled columns, the outcome unless that was refused, and the notation.
Judge = Callable[[Mapping[str, ColumnProfile], Outcome | None, Notation], Judgement]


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
    copies: Mapping[str, Original] = field(default_factory=dict)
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


def refuse_early(sample: Profile, roles: Roles, spec: Reading) -> None:
    """Refuse what some of the rows prove, whatever the others hold."""
    columns, refusals = sample.columns, Refusals()
    with refusals.noted():
        decide_outcome(roles, columns, spec, complete=False)
    with refusals.noted():
        labels_of(columns[roles.group], roles, "group", limits.GROUPS)
    for name, role in roles.measured.items():
        with refusals.noted():
            check_measure(role, name, columns[name])
    for name in roles.features:
        if (
            sample.crosstabs.by_location.get(name, ()) is None
        ):  # or else it may yet prove to describe the location
            with refusals.noted():
                refuse_feature_early(name, columns[name], roles, spec)
    refusals.raise_all()


def decide(
    profile: Profile,
    roles: Roles,
    spec: Reading,
    source: str,
    hints_decimal_comma: bool,
    judge: Judge,
) -> Codebook:
    _refuse_empty(profile, roles, source)
    columns = {name: column.settled() for name, column in profile.columns.items()}
    measured = {*roles.measured, *roles.features, *roles.peers} - roles.categorical
    notation = Notation.of([columns[name] for name in measured], spec, hints_decimal_comma)
    refusals = Refusals()

    def refuse_blank(role: str, labels: Labels) -> None:
        if not labels.names:
            raise InputError(
                f"{source} has no usable rows: column {roles.named[role]!r} is missing in all "
                f"{profile.rows:,}. Check --{role} and --na."
            )

    locations = strata = names = None
    with refusals.noted():
        locations = labels_of(columns[roles.location], roles, "location", limits.LOCATIONS)
        refuse_blank("location", locations)
        names = location_names(profile, locations, roles)
    with refusals.noted():
        groups, rows = groups_and_rows(profile, roles)
        refuse_blank("group", groups)
        compared = choose_groups(groups, rows, roles, spec, source)
        _check_cells(len(locations.names) if locations else 0, len(compared), roles, source)
    if roles.strata:
        with refusals.noted():
            strata = labels_of(profile.strata, roles, "strata", limits.LOCATIONS)
    outcome: Outcome | None = None
    with refusals.noted():
        outcome = decide_outcome(roles, columns, spec, complete=True)
        refuse_blank("outcome", outcome.labels)
    quantities = _quantities(columns, roles, notation, refusals)
    for pair, excess in profile.excess.items():
        with refusals.noted():
            excess.refuse(*pair, quantities, roles)

    spare, copies, doubts = judge(columns, outcome, notation)
    roles = roles.without(spare)
    reader = FeatureReader(roles, notation, spec)
    features, peers = reader.features(columns, refusals), reader.peers(columns, refusals)
    refusals.raise_all(doubt for doubt in doubts if doubt.code not in spec.accept)

    assert locations and outcome
    if roles.column_groups:  # each stored row holds one for every group
        counts = tuple(rows * len(roles.column_groups) for rows in locations.counts)
        locations = replace(locations, counts=counts)
    book = Codebook(
        roles=roles,
        locations=locations,
        location_names=names,
        groups=groups,
        compared=compared,
        outcome=outcome,
        strata=strata,
        quantities=quantities
        | {n: how for n, how in features.items() if isinstance(how, Quantity)},
        categorical={name: how for name, how in features.items() if isinstance(how, Labels)},
        peers=peers,
        horizon=spec.horizon,
        drops_missing=spec.missing == "drop",
        spare=spare,
        doubts=doubts,
        copies=copies,
        place_values={
            name: PlaceValues.of(crosstab, name, roles)
            for name, crosstab in profile.crosstabs.by_location.items()
            if crosstab
        },
        marked=marked_labels(profile, roles),
        warnings=tuple(reader.warnings()),
    )
    check_terms(book.terms, source)
    return book


def _quantities(
    columns: Mapping[str, ColumnProfile], roles: Roles, notation: Notation, refusals: Refusals
) -> dict[str, Quantity]:
    """Decide how to read the roles that numbers play."""
    quantities = {}
    for name, role in roles.measured.items():
        with refusals.noted():
            if role == "amount":
                check_amount(name, columns[name])
            quantities[name] = notation.quantity(name, columns[name], roles, role)
        with refusals.noted():
            refuse_negatives(role, name, columns[name])
        with refusals.noted():
            check_measure(role, name, columns[name])
    if name := roles.period or "":
        with refusals.noted():
            quantities[name] = decide_period(name, columns[name], roles, notation)
    return quantities


def _check_cells(locations: int, groups: int, roles: Roles, source: str) -> None:
    if locations * groups > limits.CELLS:
        raise InputError(
            f"{source}: {locations:,} locations in {roles.location!r} times {groups} groups in "
            f"{roles.group!r} is past the limit of {limits.CELLS:,}. Choose fewer groups with "
            "--versus."
        )


def _refuse_empty(profile: Profile, roles: Roles, source: str) -> None:
    if profile.rows:
        return
    if dropping := [place for place, rows in profile.filtered.items() if rows]:
        rows = profile.filtered[max(dropping)]
        raise InputError(
            f"{source}: {roles.expressions.filters[max(dropping)].given} keeps none of {rows:,} "
            "rows. Text must match in letter case too; sddist check shows each column's values."
        )
    raise InputError(f"{source} has a header but no usable rows.")


def check_terms(terms: dict[str, int], source: str) -> None:
    total = 1 + sum(terms.values())
    if total > limits.TERMS:
        largest = ", ".join(f"{name!r} has {n}" for name, n in Counter(terms).most_common(3))
        raise InputError(
            f"{source}: the features make {total:,} terms, past the limit of {limits.TERMS}: "
            f"{largest}. Leave some out with --exclude or --features."
        )
