"""An opened input: its columns' roles and its parts, known before any row is read in earnest."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

from dask.tokenize import tokenize

from sddist.errors import InputError
from sddist.spec import PAIR
from sddist.spec.reading import CROSSABLE, Reading
from sddist.tables.batch import RowBatch
from sddist.tables.formats.frames import Slice
from sddist.tables.glance import Glancer
from sddist.tables.opening import Opened
from sddist.tables.parsing.labels import key
from sddist.tables.pieces import Bundle, Part, bundle, parts_of
from sddist.tables.profile.table import Profile, profile
from sddist.tables.study.expressions import names_in
from sddist.tables.study.roles import Roles, assign_roles, check_columns
from sddist.tables.study.selection import Study
from sddist.tables.study.types import ColumnType

PIECE_ROWS = 1 << 18
PIECE_BYTES = 25_000_000
SAMPLE_ROWS = 2_000
QUICK_BYTES = 100_000_000  # of records; such a table is profiled in a few seconds
LABELS, LABEL_BYTES = 3, 7  # a record's location, group and outcome


class Source:
    def __init__(self, opened: Opened, spec: Reading) -> None:
        self.tables, self.names, self.warnings = opened.tables, opened.names, opened.warnings
        self._stamps = opened.stamps
        self.roles: Roles = assign_roles(self.tables, spec)
        check_columns(self.tables, self.roles.stored)
        self.hints_decimal_comma = any(table.hints_decimal_comma for table in self.tables)
        # As if every further column were a number.
        row_bytes = LABEL_BYTES + 8 * (len(self.roles.named) + len(self.roles.features) - LABELS)
        row_bytes *= len(self.roles.column_groups) or 1
        self.piece_rows = min(
            PIECE_ROWS, PIECE_BYTES // (row_bytes + 8 * len(self.roles.expressions.inputs()))
        )
        self.parts = self._parts(self.piece_rows)
        self.memory_bytes = row_bytes * sum(part.stretch.rows for part in self.parts)
        if not self.parts:
            raise InputError(f"{self.name} has a header but no usable rows.")

    @property
    def name(self) -> str:
        """Name the whole input in a message."""
        more = f" and {len(self.names) - 1:,} more" if len(self.names) > 1 else ""
        return self.names[0] + more

    @property
    def crossed(self) -> dict[str, list[str]]:
        """The options that turned out to name several columns, as lists."""
        roles = self.roles
        parts = {role: roles.parts(roles.named.get(role)) for role in CROSSABLE}
        return {role: list(names) for role, names in parts.items() if names[1:]}

    @cached_property
    def fingerprint(self) -> str:
        stamps = list(self._stamps)
        for part in self.parts:
            if isinstance(part.stretch.read, Slice):
                stamps.append(f"{part.stored} {part.stretch.read.digest()}")
            elif part.stretch.needs is not None:
                stamps.append(tokenize(part.stretch.needs.key))
        return hashlib.sha256("\n".join(stamps).encode(errors="replace")).hexdigest()[:16]

    def first_kept(self, types: Mapping[str, Any]) -> RowBatch:
        """Return the first rows that the filters keep, with every derived column."""
        study = Study(self.roles, {name: ColumnType.from_json(t) for name, t in types.items()})
        batches = (batch for part in self._parts(None) for batch in part.batches(self.piece_rows))
        kept = (study.derive_and_filter(b, self.roles.expressions.derived)[0] for b in batches)
        return next(filter(len, kept))

    @property
    def glancer(self) -> Glancer:
        return Glancer(self.tables, self.roles, self.piece_rows)

    def bundles(self, split: bool = True, merge: bool = True) -> list[Bundle]:
        return bundle(self.parts if split else self._parts(None), self.piece_rows, merge)

    def _parts(self, rows: int | None) -> list[Part]:
        return [part for table in self.tables for part in parts_of(table, self.roles, rows)]

    def profile_first_rows(self) -> Profile | None:
        """There is none if it would take a cluster, or the types of expressions need all rows."""
        first = self.parts[0]
        if first.stretch.needs is not None or self.roles.expressions:
            return None
        batches = islice(first.batches(SAMPLE_ROWS), 1)
        return self._profile([batch.slice(0, SAMPLE_ROWS) for batch in batches])

    def profile_if_quick(self) -> Profile | None:
        parts = self._parts(None)
        if self.memory_bytes > QUICK_BYTES or any(part.stretch.needs is not None for part in parts):
            return None
        return self._profile(batch for part in parts for batch in part.batches(self.piece_rows))

    def _profile(self, batches: Iterable[RowBatch]) -> Profile:
        return profile(map(Study(self.roles).select, batches), self.roles)


def open_table(data: Any, spec: Reading) -> Source:
    """Open paths or a table, and refuse what its headers show to be wrong."""
    opened = Opened()
    opened.add(data, wanted_names(spec), spec, "the table")
    return Source(opened, spec)


def open_pair(reference: Any, other: Any, spec: Reading) -> Source:
    """Stack two inputs as the two groups of one location."""
    opened = Opened()
    for group, data in (("reference", reference), ("other", other)):
        for table in opened.add(data, wanted_names(spec), spec, f"the {group} table"):
            table.constants |= {PAIR["group"]: group}
    return Source(opened, spec)


def wanted_names(spec: Reading) -> set[str]:
    """Return the names that the options give, by which the header is found."""
    roles = (*spec.roles(lambda _: True).values(), *spec.roles(lambda _: False).values())
    named = (
        *roles,
        spec.features or (),
        spec.peers,
        spec.exclude or (),
        spec.categorical,
        names_in(spec),
    )
    return {key(name) for names in named for name in names if name}
