"""From the profile of a whole table to its codebook: how every cell is to be read."""

from collections import Counter
from dataclasses import dataclass

from sddist.errors import InputError, suggestion
from sddist.spec import PAIR
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import Labels, key, na_option, quoted
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import ColumnProfile, Profile
from sddist.tables.profile.features import (
    FeatureJudge,
    refuse_infinite,
    too_many_levels,
    usual_mark,
)
from sddist.tables.profile.outcome import Outcome, decide_outcome
from sddist.tables.profile.roles import Roles


@dataclass(frozen=True)
class Codebook:
    roles: Roles
    locations: Labels
    groups: Labels  # all of them
    compared: tuple[int, ...]  # codes in groups: the reference, then those set against it
    outcome: Outcome
    weight: Quantity | None
    numeric: dict[str, Quantity]
    categorical: dict[str, Labels]
    markers: tuple[str, ...]
    drops_missing: bool
    warnings: tuple[str, ...]

    def labelled(self) -> dict[str, Labels]:
        """Return the columns that are read as labels."""
        return {
            self.roles.location: self.locations,
            self.roles.group: self.groups,
            self.roles.outcome: self.outcome.labels,
            **self.categorical,
        }


def refuse_early(sample: Profile, roles: Roles, spec: Reading) -> None:
    """Refuse what some of the rows prove, whatever the others hold."""
    decide_outcome(roles.outcome, sample.columns[roles.outcome], spec, complete=False)
    _labels(sample, roles.group, "group", limits.GROUPS, spec)
    if sample.columns[roles.location].spellings is None:
        _labels(sample, roles.location, "location", limits.LOCATIONS, spec)
    if roles.weight:
        _refuse_negative(roles.weight, sample.columns[roles.weight])
    for name in roles.features:
        column = sample.columns[name]
        if not column.numbers + column.dates:
            spellings = column.spellings
            if spellings is None or len(set(map(key, spellings))) > limits.LEVELS + 1 + len(
                spec.na
            ):
                raise too_many_levels(name, column)
        elif not column.texts and name not in roles.categorical:
            refuse_infinite(name, column)


def decide(
    profile: Profile, roles: Roles, spec: Reading, source: str, hints_decimal_comma: bool
) -> Codebook:
    if not profile.rows:
        raise InputError(f"{source} has a header but no usable rows.")
    columns = profile.columns
    locations = _labels(profile, roles.location, "location", limits.LOCATIONS, spec)
    groups = _labels(profile, roles.group, "group", limits.GROUPS, spec)
    outcome = decide_outcome(roles.outcome, columns[roles.outcome], spec, complete=True)
    for role, labels in (("location", locations), ("group", groups), ("outcome", outcome.labels)):
        if not labels.names:
            raise InputError(
                f"{source} has no usable rows: column {getattr(roles, role)!r} is missing in all "
                f"{profile.rows:,}. Check --{role} and --na."
            )
    compared = _compared(groups, roles.group, spec, source)
    if len(locations.names) * len(compared) > limits.CELLS:
        raise InputError(
            f"{source}: {len(locations.names):,} locations in {roles.location!r} times "
            f"{len(compared)} groups in {roles.group!r} is past the limit of {limits.CELLS:,}. "
            "Choose fewer groups with --versus."
        )
    measured = [columns[name] for name in roles.used[3:] if name not in roles.categorical]
    judge = FeatureJudge(spec, usual_mark(measured), hints_decimal_comma)
    weight = None
    if roles.weight:
        weight = judge.quantity(roles.weight, columns[roles.weight], "another --weight")
        _refuse_negative(roles.weight, columns[roles.weight])
    features = judge.features({name: columns[name] for name in roles.features}, roles.categorical)
    categorical = {name: how for name, how in features.items() if isinstance(how, Labels)}
    terms = {name: len(labels.names) - 1 for name, labels in categorical.items()}
    check_terms(dict.fromkeys(features, 1) | terms, source)
    return Codebook(
        roles=roles,
        locations=locations,
        groups=groups,
        compared=compared,
        outcome=outcome,
        weight=weight,
        numeric={name: how for name, how in features.items() if isinstance(how, Quantity)},
        categorical=categorical,
        markers=tuple(map(key, spec.na)),
        drops_missing=spec.missing == "drop",
        warnings=tuple(judge.warnings),
    )


def check_terms(terms: dict[str, int], source: str) -> None:
    total = 1 + sum(terms.values())
    if total > limits.TERMS:
        largest = ", ".join(f"{name!r} has {n}" for name, n in Counter(terms).most_common(3))
        raise InputError(
            f"{source}: the features make {total:,} terms, past the limit of {limits.TERMS}: "
            f"{largest}. Leave some out with --exclude or --features."
        )


def _labels(profile: Profile, name: str, role: str, most: int, spec: Reading) -> Labels:
    """Only a blank is missing here, unless --na says more: NA can be the code of a place."""
    column = profile.columns[name]
    labels = Labels.counted(column.spellings or {}, frozenset({"", *map(key, spec.na)}))
    if column.spellings is None or len(labels.names) > most:
        raise InputError(
            f"{column.examples['any'].cite(name)} among its values, which are past the limit of "
            f"{most:,} {role}s. Name a coarser column with --{role}."
        )
    return labels


def _compared(groups: Labels, name: str, spec: Reading, source: str) -> tuple[int, ...]:
    def find(option: str, label: str) -> int:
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
        reference = max(everyone, key=lambda code: (code not in versus, groups.counts[code]))
    if reference in versus:
        raise InputError(
            f"--versus names {groups.names[reference]!r}, which is the reference group. Leave it "
            "out, or name another with --reference."
        )
    return (reference, *sorted(versus or set(everyone) - {reference}))


def _refuse_negative(name: str, column: ColumnProfile) -> None:
    if example := column.examples.get("negative"):
        raise InputError(
            f"{example.cite(name)}, but a --weight cannot be negative. If that marks a missing "
            f"value, add {na_option(example.value)}."
        )
    if column.dates:
        raise InputError(f"{column.examples['date'].cite(name)}, but a --weight is a number.")
