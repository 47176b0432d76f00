"""From the profile of a whole table to its codebook: how every cell is to be read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sddist.errors import InputError, suggestion
from sddist.notices import Notice
from sddist.notices.quoting import na_option, quoted
from sddist.spec import PAIR
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import Labels, key, tidy
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.cautions import cautions
from sddist.tables.profile.columns import ColumnProfile, Example
from sddist.tables.profile.features import FeatureJudge, refuse_features_early
from sddist.tables.profile.notation import Notation
from sddist.tables.profile.outcome import Outcome, decide_outcome
from sddist.tables.profile.period import decide_period
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles

WHOLE_ROLES = ("count", "trials", "outcome")  # of the roles that numbers play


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
    warnings: tuple[Notice, ...] = ()

    @cached_property
    def numeric(self) -> dict[str, Quantity]:
        return {name: how for name, how in self.quantities.items() if name in self.roles.features}

    @property
    def stratum_count(self) -> int:
        return len(self.strata.names) if self.strata else 1

    def labelled(self) -> dict[str, Labels]:
        """Return the columns that are read as labels."""
        roles = self.roles
        outcome = {} if roles.trials else {roles.outcome: self.outcome.labels}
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
    columns = sample.columns
    decide_outcome(roles, columns[roles.outcome], spec, complete=False)
    _labels(columns[roles.group], roles, "group", limits.GROUPS)
    if columns[roles.location].spellings is None:
        _labels(columns[roles.location], roles, "location", limits.LOCATIONS)
    for role, name in roles.measured.items():
        _check_measure(role, name, columns[name])
    refuse_features_early(columns, roles)


def decide(
    profile: Profile, roles: Roles, spec: Reading, source: str, hints_decimal_comma: bool
) -> Codebook:
    _refuse_empty(profile, roles, source)
    columns = {name: column.settled() for name, column in profile.columns.items()}
    locations = _labels(columns[roles.location], roles, "location", limits.LOCATIONS)
    groups = _labels(columns[roles.group], roles, "group", limits.GROUPS)
    strata = _labels(profile.strata, roles, "strata", limits.LOCATIONS) if roles.strata else None
    outcome = decide_outcome(roles, columns[roles.outcome], spec, complete=True)
    for role, labels in (("location", locations), ("group", groups), ("outcome", outcome.labels)):
        if not labels.names:
            raise InputError(
                f"{source} has no usable rows: column {roles.named[role]!r} is missing in all "
                f"{profile.rows:,}. Check --{role} and --na."
            )
    compared = choose_groups(groups, groups.counts, roles, spec, source)
    if len(locations.names) * len(compared) > limits.CELLS:
        raise InputError(
            f"{source}: {len(locations.names):,} locations in {roles.location!r} times "
            f"{len(compared)} groups in {roles.group!r} is past the limit of {limits.CELLS:,}. "
            "Choose fewer groups with --versus."
        )
    measured = {*roles.measured.values(), *roles.features, *roles.peers} - roles.categorical
    notation = Notation.of([columns[name] for name in measured], spec, hints_decimal_comma)
    quantities = {}
    for role, name in roles.measured.items():
        codes = roles.value_labels.codes(name)
        quantities[name] = notation.quantity(name, columns[name], codes, f"another --{role}")
        _check_measure(role, name, columns[name])
    if name := roles.period or "":
        quantities[name] = decide_period(name, columns[name], roles, notation)
    judge = FeatureJudge(roles, notation, are_named=spec.features is not None)
    features = judge.features(columns)
    quantities |= {name: how for name, how in features.items() if isinstance(how, Quantity)}
    categorical = {name: how for name, how in features.items() if isinstance(how, Labels)}
    terms = {name: len(labels.names) - 1 for name, labels in categorical.items()}
    check_terms(dict.fromkeys(features, 1) | terms, source)
    book = Codebook(
        roles=roles,
        locations=locations,
        location_names=_location_names(profile, locations, roles),
        groups=groups,
        compared=compared,
        outcome=outcome,
        strata=strata,
        quantities=quantities,
        categorical=categorical,
        peers=judge.peers(columns),
        horizon=spec.horizon,
        drops_missing=spec.missing == "drop",
    )
    return replace(book, warnings=(*judge.warnings(), *cautions(book.labelled(), profile, roles)))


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


def _labels(column: ColumnProfile, roles: Roles, role: str, most: int) -> Labels:
    """In a location or group only a blank is missing, unless --na says more: NA can be a code."""
    name = roles.named[role]
    markers = roles.absent(name) if role == "strata" else frozenset({"", *roles.markers.of(name)})
    labels = Labels.counted(column.spellings or {}, markers)
    if column.spellings is None or len(labels.names) > most:
        raise InputError(
            f"{column.examples['any'].cite(name)} among its values, which are past the limit of "
            f"{most:,} {role if role == 'strata' else role + 's'}. Name a coarser column with "
            f"--{role}."
        )
    return labels


def _location_names(profile: Profile, locations: Labels, roles: Roles) -> tuple[str, ...] | None:
    """Name each location by its commonest --label, or by its code if it has none."""
    if not roles.label:
        return None
    if len(profile.names) > limits.LOCATION_SPELLINGS:
        raise InputError(
            f"Column {roles.label!r} has far more values than there are locations. Check --label."
        )
    absent = roles.absent(roles.label)
    found: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for (location, name), rows in profile.names.items():
        if key(name) not in absent:
            found[locations.code(location)][tidy(name)] += rows
    return tuple(
        min(found[code], key=lambda name: (-found[code][name], name), default=label)
        for code, label in enumerate(locations.names)
    )


def choose_groups(
    groups: Labels, rows: Sequence[int], roles: Roles, spec: Reading, source: str
) -> tuple[int, ...]:
    """Return the codes of the reference, by default the group with most rows, and the others."""
    name = roles.group

    def find(option: str, given: str) -> int:
        label = roles.value_labels.meaning(name, given)
        if groups.code(label) < 0:
            raise InputError(
                f"{source}: column {name!r} has no group {label!r} for {option}."
                f"{suggestion(label, groups.names)} It has {quoted(groups.names, 12)}."
            )
        return groups.code(label)

    everyone = range(len(groups.names))
    if len(everyone) < 2 and name == PAIR["group"]:
        raise InputError(f"Only the {groups.names[0]} data set has rows. Both need some.")
    if len(everyone) < 2:
        raise InputError(
            f"{source}: column {name!r} has only one group, {quoted(groups.names)}. Name a column "
            "with two or more with --group."
        )
    versus = {find("--versus", label) for label in spec.versus}
    if spec.reference is not None:
        reference = find("--reference", spec.reference)
    else:
        reference = max(everyone, key=lambda code: (code not in versus, rows[code]))
    if reference in versus:
        raise InputError(
            f"--versus names {groups.names[reference]!r}, which is the reference group. Leave it "
            "out, or name another with --reference."
        )
    return (reference, *sorted(versus or set(everyone) - {reference}))


def _check_measure(role: str, name: str, column: ColumnProfile) -> None:
    """Refuse what no weight, time or count can be."""
    examples, what = column.examples, _called(role)
    if example := examples.get("negative"):
        raise InputError(
            f"{example.cite(name)}, but {what} cannot be negative. If that marks a missing "
            f"value, add {na_option(name, example.value)}."
        )
    if column.dates:
        advice = " --derive can subtract one date from another." if role == "time" else ""
        raise InputError(f"{examples['date'].cite(name)}, but {what} is a number.{advice}")
    if role in WHOLE_ROLES and column.high > limits.COUNT:
        raise InputError(
            f"Column {name!r} has {column.high:g}, but {what} is at most {limits.COUNT:g}."
        )


def not_whole(role: str, name: str, example: Example) -> InputError:
    """Refuse a count. Only the second pass can tell: 2,801 is whole under one decimal mark."""
    advice = " Sampling weights go in --weight." if role == "count" else ""
    return InputError(
        f"{example.cite(name)}, but {_called(role)} is a whole number. If that mark sets off "
        f"thousands, name the other with --decimal.{advice}"
    )


def _called(role: str) -> str:
    return "a number of events" if role == "outcome" else f"a --{role}"
