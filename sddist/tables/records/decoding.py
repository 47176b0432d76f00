"""A batch's cells as codes and numbers, by the codebook."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.tables.batch import RowBatch
from sddist.tables.files import changed
from sddist.tables.parsing.cells import Distinct, spell, spell_all
from sddist.tables.parsing.labels import MISSING, UNKNOWN, Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.columns import Example
from sddist.tables.profile.measures import WHOLE_ROLES, not_whole, periods_of
from sddist.tables.records.units import NO_UNIT, Hashes, hash_labels, nested
from sddist.tables.study.roles import Roles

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
    numbers = {name: read(name, book.quantities[name]) for name in roles.measured}
    role = {"location": _codes(batch, roles.location, book.locations)} | _sampling(batch, book)
    for name, played in roles.measured.items():
        values = numbers[name]
        if played in WHOLE_ROLES and (fractional := np.floor(values) < values).any():
            raise not_whole(played, name, Example(spell(values[fractional][0]), batch.file))
        if played not in ("outcome", "trials"):
            role[played] = values
    if roles.period:
        role["period"] = read(roles.period, book.quantities[roles.period])
    groups = [np.full(len(batch), book.groups.code(name), np.int32) for name in roles.column_groups]
    groups = groups or [_codes(batch, roles.group, book.groups)]
    by_group = [Decoded(role | {"group": group}, feature, peer) for group in groups]
    if roles.trials:
        pairs = zip(by_group, roles.events_and_trials, strict=True)
        return Decoded.joined([_split(rows, numbers[e], numbers[t]) for rows, (e, t) in pairs])
    if roles.amount:
        outcome = np.where(np.isnan(role["amount"]), MISSING, role["amount"] > 0).astype(np.int32)
    else:
        outcome = _codes(batch, roles.outcome, book.outcome.labels)
    return Decoded(by_group[0].role | {"outcome": outcome}, feature, peer)


def _split(rows: Decoded, events: NDArray[np.float64], trials: NDArray[np.float64]) -> Decoded:
    """Make of each row its non-events, then its events; or keep it, if it lacks either figure."""
    is_known = ~np.isnan(events + trials)
    counts = np.where(is_known, [trials - events, events], [trials, np.zeros_like(trials)]).T
    row, kind = np.nonzero(counts != 0)
    split = rows.take(row)
    outcome = np.where(np.isnan(events[row]), MISSING, kind).astype(np.int32)
    role = split.role | {"outcome": outcome, "count": counts[row, kind]}
    return Decoded(role, split.feature, split.peer)


def as_periods(values: NDArray[np.float64], book: Codebook) -> NDArray[np.float64]:
    return periods_of(values, book.quantities[book.roles.named["period"]])


def decode_dropped(batch: RowBatch, book: Codebook) -> Decoded:
    """Read the little that matters of rows that a filter drops, which nothing has vetted."""
    roles, role = book.roles, _sampling(batch, book)
    counts = []
    for name in roles.parts(roles.size):
        count, _ = book.quantities[name].read(batch.columns[name], roles.markers.of(name))
        counts.append(np.where(np.isfinite(count) & (count >= 0), count, 1))
    if counts:
        role["count"] = np.sum(counts, 0)
        return Decoded(role, {}).take(role["count"] != 0)
    return Decoded(role or {"strata": np.zeros(len(batch), np.int32)}, {})


def _sampling(batch: RowBatch, book: Codebook) -> Arrays:
    """Return each row's unit and stratum. Units without strata are all in one."""
    roles = book.roles
    role: Arrays = {}
    if roles.unit:
        role["unit"] = reduce(
            nested, (_unit_part(batch, name, roles) for name in roles.parts(roles.unit))
        )
        role["strata"] = np.zeros(len(batch), np.int32)
    if roles.strata and book.strata:
        role["strata"] = _codes(batch, roles.strata, book.strata)
        if roles.unit:
            role["unit"] = nested(
                role["unit"], _or_blank(hash_labels(batch.columns[roles.strata], ()))
            )
    return role


def _unit_part(batch: RowBatch, name: str, roles: Roles) -> Hashes:
    """Hash one column of the unit. Where it is a feature too, to lack it is a value as well."""
    hashes = hash_labels(batch.columns[name], roles.absent(name))
    return _or_blank(hashes) if name in roles.features and roles.unit != name else hashes


def _or_blank(hashes: Hashes) -> Hashes:
    return np.maximum(hashes, np.uint64(NO_UNIT + 1))


def _codes(batch: RowBatch, name: str, labels: Labels) -> NDArray[np.int32]:
    codes = codes_of(batch.columns[name], labels)
    if codes.min(initial=0) == UNKNOWN:
        raise changed(batch.file)
    return codes


def codes_of(column: pa.Array, labels: Labels) -> NDArray[np.int32]:
    cells = Distinct.of(column)
    return labels.lookup(spell_all(cells.values)).take(cells.index)
