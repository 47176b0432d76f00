"""An opened input: its columns' roles and its parts, known before any row is read in earnest."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from dask.tokenize import tokenize
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.spec import PAIR
from sddist.spec.reading import CROSSABLE, Reading
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.formats.delimited import SplitError
from sddist.tables.formats.frames import Slice
from sddist.tables.opening import Opened
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.pieces import Bundle, Part, bundle, parts_of
from sddist.tables.profile.decisions import decide, refuse_early
from sddist.tables.profile.doubts import is_survey_weight, may_name_a_weight
from sddist.tables.profile.inputs import decide_types, profile_inputs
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
GLANCE_ROWS, GLANCE_CELLS, GLANCE_PARTS = 100_000, 4_000_000, 8


class Glance(NamedTuple):
    """Some rows, with the columns that are in question as their features."""

    roles: Roles
    batches: list[RowBatch]  # of the rows that the filters keep
    profile: Profile
    is_whole: bool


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
        if self.roles.undecided or not self.roles.weight:
            self.roles = replace(self.roles, like_weights=self._like_weights())
        if not self.roles.undecided:  # or else the refusals go with the list of columns
            self._try_sample(spec)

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

    def glance(self, names: Sequence[str], spec: Reading) -> Glance:
        """Profile a bounded number of rows, with those of these columns that can be features."""
        roles = self._with_features(names)
        rows = min(GLANCE_ROWS, GLANCE_CELLS // max(len(roles.stored), 1))
        try:
            stored, is_whole = self._some_rows(roles, rows)
        except InputError:
            roles = self._with_features([name for name in roles.features if self._reads(name)])
            stored, is_whole = self._some_rows(roles, rows)
        types = decide_types(profile_inputs(stored, roles), roles, spec, self.hints_decimal_comma)
        selections = list(map(Study(roles, types).select, stored))
        kept = [selection.kept for selection in selections]
        return Glance(roles, kept, profile(selections, roles), is_whole)

    def bundles(self, split: bool = True, merge: bool = True) -> list[Bundle]:
        return bundle(self.parts if split else self._parts(None), self.piece_rows, merge)

    def _parts(self, rows: int | None, roles: Roles | None = None) -> list[Part]:
        roles = roles or self.roles
        return [part for table in self.tables for part in parts_of(table, roles, rows)]

    def _with_features(self, names: Sequence[str]) -> Roles:
        """Return the roles with these features, but for any that a file lacks or has twice."""
        headers = [Counter(map(key, table.names)) for table in self.tables]
        features = [
            name
            for name in names[: limits.TERMS]
            if name in self.roles.expressions.derived or all(h[key(name)] == 1 for h in headers)
        ]
        return replace(self.roles, features=tuple(features)).with_value_labels(self.tables)

    def _some_rows(self, roles: Roles, rows: int) -> tuple[list[RowBatch], bool]:
        """Read the first rows of a few parts from all over the input, and say if that was all."""

        def read(parts: list[Part]) -> tuple[list[RowBatch], bool]:
            is_small = sum(part.stretch.rows for part in parts) <= rows
            chosen = parts if is_small else parts[:: -(-len(parts) // GLANCE_PARTS)]
            each = rows if is_small else rows // len(chosen)
            firsts = [_first_rows(part, each) for part in chosen]
            is_whole = len(chosen) == len(parts) and all(sum(map(len, f)) < each for f in firsts)
            return [batch for first in firsts for batch in first], is_whole

        try:
            return read(self._parts(self.piece_rows, roles))
        except SplitError:
            return read(self._parts(None, roles))

    def _reads(self, name: str) -> bool:
        with suppress(InputError):
            return bool(self._some_rows(self._with_features([name]), SAMPLE_ROWS))
        return False

    def _like_weights(self) -> tuple[str, ...]:
        """Find a survey's weights by their names, and by a look at those columns alone."""
        others = (*self.roles.features, *self.roles.unused)
        named = [
            n for n in others if may_name_a_weight(n) and n not in self.roles.expressions.derived
        ]
        roles = self._with_features([n for n in named if n not in self.roles.replicate_weights])
        if not roles.features:
            return ()
        batches, _ = self._some_rows(roles, 10 * SAMPLE_ROWS)

        def values(name: str) -> NDArray[np.float64]:
            read = Quantity("," if self.hints_decimal_comma else ".").read
            markers = roles.markers.of(name)
            return np.concatenate([[], *(read(b.columns[name], markers)[0] for b in batches)])

        return tuple(name for name in roles.features if is_survey_weight(name, values(name)))

    def _try_sample(self, spec: Reading) -> None:
        """Refuse what the first rows already prove, before a cluster is started for it."""
        first = self.parts[0]
        if first.stretch.needs is not None or self.roles.expressions:  # their types need all rows
            return
        with suppress(SplitError):
            sample = [b.slice(0, SAMPLE_ROWS) for b in islice(first.batches(SAMPLE_ROWS), 1)]
            found = self._profile(sample)
            try:
                refuse_early(found, self.roles, spec)
            except InputError:
                self._refuse_whole(spec)
                raise

    def _refuse_whole(self, spec: Reading) -> None:
        """Name all that is wrong with a table, if it does not take long to see."""
        parts = self._parts(None)
        if self.memory_bytes <= QUICK_BYTES and all(part.stretch.needs is None for part in parts):
            found = self._profile(b for part in parts for b in part.batches(self.piece_rows))
            decide(found, self.roles, spec, self.name, self.hints_decimal_comma)

    def _profile(self, batches: Iterable[RowBatch]) -> Profile:
        return profile(map(Study(self.roles).select, batches), self.roles)


def _first_rows(part: Part, rows: int) -> list[RowBatch]:
    needs = [] if part.stretch.needs is None else [part.stretch.needs.compute()]
    batches = []
    # A cell that is too long for a model does not yet matter.
    for batch in replace(part, in_model=frozenset()).batches(rows, *needs):
        batches.append(batch.slice(0, rows))
        rows -= len(batch)
        if rows <= 0:
            break
    return batches


def open_table(data: Any, spec: Reading) -> Source:
    """Open paths or a table, and refuse what its headers and first rows show to be wrong."""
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
