"""Which column plays which part, as far as the headers can tell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading, check_roles
from sddist.tables import limits
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import USUAL_MARKERS, key, tidy
from sddist.tables.study.markers import Markers

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Columns by the names that the first file gives them."""

    location: str
    group: str
    outcome: str
    weight: str | None = None
    count: str | None = None
    trials: str | None = None
    time: str | None = None
    unit: str | None = None
    strata: str | None = None
    label: str | None = None
    named: dict[str, str]  # those of the above that have a column
    crossed: dict[str, tuple[str, ...]]  # the parts of a location or group of several columns
    features: tuple[str, ...]  # sorted, so that the order of columns changes nothing
    categorical: frozenset[str]
    unused: tuple[str, ...]
    markers: Markers
    filters: tuple[str, ...] = ()

    @property
    def used(self) -> tuple[str, ...]:
        parts = (part for parts in self.crossed.values() for part in parts)
        return tuple(dict.fromkeys((*self.named.values(), *parts, *self.features)))

    @property
    def stored(self) -> tuple[str, ...]:
        """The columns to read from the input."""
        return tuple(name for name in self.used if name not in self.crossed)

    @property
    def measured(self) -> dict[str, str]:
        """The roles that numbers play. With trials, the outcome is a number of events."""
        roles = ("weight", "count", "time", *(("trials", "outcome") if self.trials else ()))
        return {role: self.named[role] for role in roles if role in self.named}

    @property
    def size(self) -> str | None:
        """The column that says how many rows each stands for."""
        return self.count or self.trials

    @property
    def sampling(self) -> tuple[str, ...]:
        """The columns that still matter in a row that a filter drops."""
        return tuple(name for name in (self.unit, self.strata, self.size) if name)

    def absent(self, name: str) -> frozenset[str]:
        """Return what marks a missing unit, stratum or name. NA can be the code of a place."""
        places = (*self.crossed.get(self.location, [self.location]), self.group)
        return frozenset({"", *self.markers.of(name), *(() if name in places else USUAL_MARKERS)})


def assign_roles(tables: Sequence[Table], spec: Reading) -> Roles:
    first = tables[0]
    everywhere = [name for table in tables for name in table.names]
    spelled = {key(name): tidy(name) for name in reversed(dict.fromkeys(everywhere))}

    def find(option: str, name: str) -> str:
        if not key(name) or key(name) not in spelled:
            raise unknown_column(first, name, option)
        return spelled[key(name)]

    playing = {
        role: tuple(find(f"--{role}", name) for name in names)
        for role, names in spec.roles(lambda name: key(name) in spelled).items()
    }
    check_roles(playing | {"features": spec.features or ()})
    named = {role: ",".join(names) for role, names in playing.items()}
    taken = {name for names in playing.values() for name in names}
    if spec.features is None:
        # A column without a name is a row index, or the trace of a trailing separator.
        features = {name for name in spelled.values() if not _UNNAMED.fullmatch(name)} - taken
    else:
        features = {find("--features", name) for name in spec.features}
    features -= {find("--exclude", name) for name in spec.exclude}
    if len(features) >= limits.TERMS:
        raise InputError(
            f"{first.name} has {len(features):,} feature columns, and a model is limited to "
            f"{limits.TERMS} terms. Choose some with --features."
        )
    coded = {find("--categorical", name) for name in spec.categorical}
    coded |= {spelled[key(name)] for table in tables for name in table.coded}
    return Roles(
        **named,
        named=named,
        crossed={named[role]: names for role, names in playing.items() if names[1:]},
        features=tuple(sorted(features, key=key)),
        categorical=frozenset(coded & features),
        unused=tuple(sorted(set(spelled.values()) - features - taken - {""}, key=key)),
        markers=Markers.parse(spec.na, spelled),
    )


def check_columns(tables: Sequence[Table], used: Sequence[str]) -> None:
    """Refuse a file that lacks a column in use, or has it twice."""
    headers = [Counter(map(key, table.names)) for table in tables]
    for name in used:
        counts = [header[key(name)] for header in headers]
        if not any(counts):
            raise unknown_column(tables[0], name, "the model")
        if not all(counts):
            lacking, having = tables[counts.index(0)], tables[counts.index(max(counts))]
            raise InputError(
                f"The files disagree on their columns: {having.name} has {name!r}, and "
                f"{lacking.name} has only {quoted(lacking.header, 12)}. Read files of one kind, "
                "or leave a feature out with --exclude or --features."
            )
        if max(counts) > 1:
            raise InputError(
                f"{tables[counts.index(max(counts))].name} has {max(counts)} columns named "
                f"{name!r}, letter case and spaces aside. Rename the duplicates, or leave them "
                "out with --exclude or --features."
            )


def unknown_column(table: Table, name: str, wanted_by: str) -> InputError:
    return InputError(
        f"{table.name} has no column {name!r} for {wanted_by}."
        f"{suggestion(name, map(tidy, table.names))} Its columns are {quoted(table.names, 20)}."
        f"{table.header_advice}"
    )
