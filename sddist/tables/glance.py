"""A look on the driver at a bounded number of rows, and at columns that have no role yet."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.formats.delimited import SplitError
from sddist.tables.formats.table import Table
from sddist.tables.parsing.labels import key
from sddist.tables.parsing.numbers import MARKS
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.pieces import Part, parts_of
from sddist.tables.profile.table import Profile, decide_types, profile, profile_inputs
from sddist.tables.study.roles import Roles
from sddist.tables.study.selection import Study

MOST_ROWS, MOST_CELLS, MOST_PARTS = 100_000, 4_000_000, 8
FEW_ROWS = 20_000  # enough to judge one column


class Glance(NamedTuple):
    """Some rows, with the columns that are in question as their features."""

    roles: Roles
    batches: list[RowBatch]  # of the rows that the filters keep
    profile: Profile
    is_whole: bool


@dataclass(frozen=True)
class Glancer:
    tables: Sequence[Table]
    roles: Roles
    piece_rows: int

    def at(self, names: Sequence[str], spec: Reading) -> Glance:
        """Profile some rows, with those of these columns that can be features."""
        roles = self._with_features(names)
        rows = min(MOST_ROWS, MOST_CELLS // max(len(roles.stored), 1))
        try:
            stored, is_whole = self._some_rows(roles, rows)
        except InputError:
            roles = self._with_features([name for name in roles.features if self._reads(name)])
            stored, is_whole = self._some_rows(roles, rows)
        hint = any(table.hints_decimal_comma for table in self.tables)
        types = decide_types(profile_inputs(stored, roles), roles, spec, hint)
        selections = list(map(Study(roles, types).select, stored))
        kept = [selection.kept for selection in selections]
        return Glance(roles, kept, profile(selections, roles), is_whole)

    def numbers(self, names: Sequence[str]) -> dict[str, NDArray[np.float64]]:
        """Read some rows of these columns as numbers, each with the decimal mark that suits it."""
        roles = self._with_features(names)
        batches, _ = self._some_rows(roles, FEW_ROWS)

        def values(name: str, mark: str) -> NDArray[np.float64]:
            columns, markers = (batch.columns[name] for batch in batches), roles.markers.of(name)
            return np.concatenate([[], *(Quantity(mark).read(one, markers)[0] for one in columns)])

        def best_reading(name: str) -> NDArray[np.float64]:
            return min((values(name, mark) for mark in MARKS), key=lambda one: np.isnan(one).sum())

        return {name: best_reading(name) for name in roles.features}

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

        def read(piece_rows: int | None) -> tuple[list[RowBatch], bool]:
            parts = [part for table in self.tables for part in parts_of(table, roles, piece_rows)]
            is_small = sum(part.stretch.rows for part in parts) <= rows
            chosen = parts if is_small else parts[:: ceil(len(parts) / MOST_PARTS)]
            quota = rows if is_small else rows // len(chosen)
            firsts = [_first_rows(part, quota) for part in chosen]
            is_whole = len(chosen) == len(parts) and all(sum(map(len, f)) < quota for f in firsts)
            return [batch for first in firsts for batch in first], is_whole

        try:
            return read(self.piece_rows)
        except SplitError:
            return read(None)

    def _reads(self, name: str) -> bool:
        with suppress(InputError):
            self._some_rows(self._with_features([name]), FEW_ROWS)
            return True
        return False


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
