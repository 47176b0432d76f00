"""A batch's cells as codes and numbers, by the codebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.errors import InputError
from sddist.tables.batch import RowBatch
from sddist.tables.files import changed
from sddist.tables.parsing.cells import Distinct, spell, spell_all
from sddist.tables.parsing.labels import MISSING, UNKNOWN, Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.columns import Example
from sddist.tables.profile.measures import WHOLE_ROLES, not_whole
from sddist.tables.profile.period import periods_of
from sddist.tables.records.units import NO_UNIT, hash_labels, within_strata

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Decoded:
    role: Arrays  # the columns that have a role, by that role
    feature: Arrays
    peer: Arrays = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.role.values())))

    @staticmethod
    def joined(some: Sequence["Decoded"]) -> "Decoded":
        """Stack the columns that the first has."""

        def stacked(parts: list[Arrays]) -> Arrays:
            return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

        if len(some) == 1:
            return some[0]
        return Decoded(
            stacked([one.role for one in some]),
            stacked([one.feature for one in some]),
            stacked([one.peer for one in some]),
        )

    @cached_property
    def blank_role(self) -> Arrays:
        return {role: _is_blank(values) for role, values in self.role.items()}

    @cached_property
    def blank_feature(self) -> Arrays:
        return {name: _is_blank(values) for name, values in self.feature.items()}

    @cached_property
    def count(self) -> NDArray[np.float64] | None:
        """The rows that each stands for. One whose count is missing stands for itself."""
        return np.nan_to_num(self.role["count"], nan=1) if "count" in self.role else None

    def take(self, rows: NDArray[Any]) -> "Decoded":
        if rows.dtype == bool:
            return self if rows.all() else self.take(np.flatnonzero(rows))
        kinds = (self.role, self.feature, self.peer)
        return Decoded(*({name: values[rows] for name, values in kind.items()} for kind in kinds))

    def total(self, chosen: NDArray[np.bool_] | None = None) -> int:
        """Count the rows, or the chosen ones, of the table written out in full."""
        if self.count is None:
            return len(self) if chosen is None else int(np.count_nonzero(chosen))
        return int(self.count.sum(where=True if chosen is None else chosen))

    def tabulate(self, codes: NDArray[Any], size: int) -> NDArray[np.int64]:
        """Count those rows by their codes."""
        return np.bincount(codes, self.count, size).astype(np.int64)


def _is_blank(values: NDArray[Any]) -> Any:
    if values.dtype.kind == "f":
        return np.isnan(values)
    return values == (NO_UNIT if values.dtype == np.uint64 else MISSING)


def decode(batch: RowBatch, book: Codebook) -> Decoded:
    """Read the rows that the filters keep. Events and trials come out as outcomes and counts."""
    roles = book.roles

    def read(name: str, how: Quantity | Labels) -> NDArray[Any]:
        if isinstance(how, Labels):
            return _codes(batch, name, how)
        values, unread = how.read(batch.columns[name], roles.markers.of(name))
        if unread is not None:
            raise changed(batch.file)
        return values

    feature = {name: read(name, how) for name, how in (book.numeric | book.categorical).items()}
    peer = {name: read(name, how) for name, how in book.peers.items()}
    role = {role: read(name, book.quantities[name]) for role, name in roles.measured.items()}
    if roles.period:
        role["period"] = read(roles.period, book.quantities[roles.period])
    for name in role.keys() & WHOLE_ROLES:
        if (fractional := np.floor(role[name]) < role[name]).any():
            example = Example(spell(role[name][fractional][0]), batch.file)
            raise not_whole(name, roles.named[name], example)
    role["location"] = _codes(batch, roles.location, book.locations)
    role["group"] = _codes(batch, roles.group, book.groups)
    role |= _sampling(batch, book)
    if not roles.trials:
        role["outcome"] = _codes(batch, roles.outcome, book.outcome.labels)
        return Decoded(role, feature, peer)

    events, trials = role.pop("outcome"), role.pop("trials")
    if (excess := events > trials).any():
        raise InputError(
            f"{batch.file}: column {roles.outcome!r} has {spell(events[excess][0])} events where "
            f"{roles.trials!r} has {spell(trials[excess][0])} trials. Check --outcome and --trials."
        )
    # Each row gives its non-events, then its events; or itself, if it lacks either figure.
    is_known = ~np.isnan(events + trials)
    counts = np.where(is_known, [trials - events, events], [trials, np.zeros_like(trials)]).T
    row, kind = np.nonzero(counts != 0)
    split = Decoded(role, feature, peer).take(row)
    outcome = np.where(np.isnan(events[row]), MISSING, kind).astype(np.int32)
    role = split.role | {"outcome": outcome, "count": counts[row, kind]}
    return Decoded(role, split.feature, split.peer)


def as_periods(values: NDArray[np.float64], book: Codebook) -> NDArray[np.float64]:
    return periods_of(values, book.quantities[book.roles.named["period"]])


def decode_dropped(batch: RowBatch, book: Codebook) -> Decoded:
    """Read the little that matters of rows that a filter drops, which nothing has vetted."""
    role = _sampling(batch, book)
    if size := book.roles.size:
        count, _ = book.quantities[size].read(batch.columns[size], book.roles.markers.of(size))
        role["count"] = np.where(np.isfinite(count) & (count >= 0), count, np.nan)
        return Decoded(role, {}).take(count != 0)
    return Decoded(role or {"strata": np.zeros(len(batch), np.int32)}, {})


def _sampling(batch: RowBatch, book: Codebook) -> Arrays:
    """Return each row's unit and stratum. Units without strata are all in one."""
    roles = book.roles
    role: Arrays = {}
    if roles.unit:
        role["unit"] = hash_labels(batch.columns[roles.unit], roles.absent(roles.unit))
        role["strata"] = np.zeros(len(batch), np.int32)
    if roles.strata and book.strata:
        role["strata"] = _codes(batch, roles.strata, book.strata)
        if roles.unit:
            role["unit"] = within_strata(role["unit"], hash_labels(batch.columns[roles.strata], ()))
    return role


def _codes(batch: RowBatch, name: str, labels: Labels) -> NDArray[np.int32]:
    codes = codes_of(batch.columns[name], labels)
    if codes.min(initial=0) == UNKNOWN:
        raise changed(batch.file)
    return codes


def codes_of(column: pa.Array, labels: Labels) -> NDArray[np.int32]:
    cells = Distinct.of(column)
    return labels.lookup(spell_all(cells.values)).take(cells.index)
