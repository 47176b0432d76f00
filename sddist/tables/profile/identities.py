"""The labels of the locations, groups and strata, and which groups are compared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import quoted
from sddist.spec import PAIR
from sddist.spec.reading import Reading
from sddist.spec.unknown import is_unknown
from sddist.tables import limits
from sddist.tables.parsing.labels import Labels, key, tidy
from sddist.tables.profile.columns import ColumnProfile
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles


def labels_of(column: ColumnProfile, roles: Roles, role: str, most: int) -> Labels:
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


def marked_labels(profile: Profile, roles: Roles) -> dict[str, tuple[str, ...]]:
    """Return the locations and groups that an --na for all columns makes missing."""
    marked = {}
    for name in (*roles.parts(roles.location), *roles.parts(roles.group)):
        if markers := roles.markers.shared_in(name):
            spellings = profile.columns[name].spellings or Counter()
            removed = {text: rows for text, rows in spellings.items() if key(text) in markers}
            marked[name] = Labels.counted(removed, frozenset({""})).names
    return marked


def location_names(profile: Profile, locations: Labels, roles: Roles) -> tuple[str, ...] | None:
    """Name each location by its commonest --label, or by its code if it has none."""
    if not roles.label:
        return None
    if len(profile.names) > limits.LOCATION_SPELLINGS:
        raise InputError(
            f"Column {roles.label!r} has far more values than there are locations. Check --label."
        )
    absent = roles.absent(roles.label)
    spelled: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for (location, name), rows in profile.names.items():
        if key(name) not in absent:
            spelled[locations.code(location)][tidy(name)] += rows
    return tuple(
        min(spelled[code], key=lambda name: (-spelled[code][name], name), default=label)
        for code, label in enumerate(locations.names)
    )


def groups_and_rows(profile: Profile, roles: Roles) -> tuple[Labels, list[int]]:
    """Return the groups, and each one's rows in the table written out in full."""
    column, sizes = profile.columns[roles.group], profile.crosstabs.groups
    if roles.column_groups:
        trials = (int(profile.columns[name].total) for name in roles.parts(roles.trials))
        sizes = Counter(dict(zip(roles.column_groups, trials, strict=True)))
        column = replace(column, spellings=sizes)
    groups = labels_of(column, roles, "group", limits.GROUPS)
    rows: Counter[int] = Counter()
    for spelling, count in sizes.items():
        rows[groups.code(spelling)] += count
    return groups, [rows[code] for code in range(len(groups.names))]


def choose_groups(
    groups: Labels, rows: Sequence[int], roles: Roles, spec: Reading, source: str
) -> tuple[int, ...]:
    """Return the codes of the reference and the others. By default it is the largest known one."""
    name = roles.group

    def find(option: str, given: str) -> int:
        label = roles.value_labels.meaning(name, given)
        if groups.code(label) < 0:
            raise InputError(
                f"{source}: column {name!r} has no group {label!r} for {option}."
                f"{suggestion(label, groups.names)} It has {quoted(groups.names, 12)}."
            )
        return groups.code(label)

    def fitness(code: int) -> tuple[bool, bool, int]:
        return code not in versus, not is_unknown(groups.names[code]), rows[code]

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
        reference = max(everyone, key=fitness)
    if reference in versus:
        raise InputError(
            f"--versus names {groups.names[reference]!r}, which is the reference group. Leave it "
            "out, or name another with --reference."
        )
    return (reference, *sorted(versus or set(everyone) - {reference}))
