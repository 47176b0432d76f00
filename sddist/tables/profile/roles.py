"""Which column plays which part, as far as the headers can tell."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sddist.errors import InputError, suggestion
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import key, quoted, tidy

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Roles:
    """Columns by the names that the first file gives them."""

    location: str
    group: str
    outcome: str
    weight: str | None
    features: tuple[str, ...]  # sorted, so that the order of columns changes nothing
    categorical: frozenset[str]
    unused: tuple[str, ...]

    @property
    def used(self) -> tuple[str, ...]:
        weight = (self.weight,) if self.weight else ()
        return (self.location, self.group, self.outcome, *weight, *self.features)


def assign_roles(tables: Sequence[Table], spec: Reading) -> Roles:
    first = tables[0]
    everywhere = [name for table in tables for name in table.names]
    spelled = {key(name): tidy(name) for name in reversed(dict.fromkeys(everywhere))}

    def find(option: str, name: str) -> str:
        if not key(name) or key(name) not in spelled:
            raise unknown_column(first, name, option)
        return spelled[key(name)]

    fixed = {role: find(f"--{role}", name) for role, name in spec.roles().items()}
    excluded = {find("--exclude", name) for name in spec.exclude}
    if spec.features is None:
        # A column without a name is a row index, or the trace of a trailing separator.
        chosen = {name for name in spelled.values() if not _UNNAMED.fullmatch(name)}
    else:
        chosen = {find("--features", name) for name in spec.features}
    features = chosen - excluded - set(fixed.values())
    if len(features) >= limits.TERMS:
        raise InputError(
            f"{first.name} has {len(features):,} feature columns, and a model is limited to "
            f"{limits.TERMS} terms. Choose some with --features."
        )
    coded = {find("--categorical", name) for name in spec.categorical}
    coded |= {spelled[key(name)] for table in tables for name in table.coded}
    return Roles(
        location=fixed["location"],
        group=fixed["group"],
        outcome=fixed["outcome"],
        weight=fixed.get("weight"),
        features=tuple(sorted(features, key=key)),
        categorical=frozenset(coded & features),
        unused=tuple(sorted(set(spelled.values()) - features - {"", *fixed.values()}, key=key)),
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
