"""Sampling units. There can be millions, so they are known by a hash, and no list is made."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sddist.design.records import FEWEST_UNITS
from sddist.numerics.arrays import stable_order
from sddist.tables.parsing.cells import Distinct, is_text, spell_all

NO_UNIT = 0
Hashes = NDArray[np.uint64]


def hash_labels(column: pa.Array, markers: Collection[str]) -> Hashes:
    """Hash each row's label, alike for all its spellings and in every process."""
    from pandas.util import hash_array

    cells = Distinct.of(column)
    keys = _keys(cells.values)
    hashes = hash_array(keys.to_numpy(zero_copy_only=False), categorize=False)
    absent = pc.is_in(keys, _keys(pa.array(["", *markers])))
    hashes[absent.to_numpy(zero_copy_only=False)] = NO_UNIT
    return np.asarray(np.append(hashes, np.uint64(NO_UNIT))[cells.index])


def _keys(values: pa.Array) -> pa.Array:
    """Do what `labels.key` does, to a whole array at once."""
    if pa.types.is_floating(values.type):
        whole = values.cast(pa.int64(), safe=False)
        is_whole = pc.equal(whole.cast(values.type, safe=False), values)
        values = whole if is_whole.false_count == 0 else values
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    text = values if is_text(values.type) else pa.array(spell_all(values), pa.string())
    text = pc.utf8_lower(pc.utf8_normalize(text.cast(pa.string()).fill_null(""), "NFKD"))
    text = pc.replace_substring_regex(text, "[\ufeff\u200b]", "")
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"\s+", " ")
    return pc.replace_substring_regex(text, r"^(-?(?:0|[1-9]\d*))[.,]0$", r"\1")


def nested(unit: Hashes, within: Hashes) -> Hashes:
    """Tell unit 1 of one stratum, or of one household, from unit 1 of another."""
    from pandas.util import hash_array

    return np.where((unit == NO_UNIT) | (within == NO_UNIT), NO_UNIT, hash_array(unit) ^ within)


class UnitSets(NamedTuple):
    """The distinct units of each of many owners, which are strata or cells; sorted by both."""

    owner: NDArray[np.int32]
    unit: Hashes

    @classmethod
    def of(cls, owner: NDArray[np.int32], unit: Hashes) -> Self:
        order = np.argsort(unit)
        order = order[stable_order(owner[order])]
        owner, unit = owner[order], unit[order]
        is_new = np.ones(len(unit), bool)
        is_new[1:] = (owner[1:] != owner[:-1]) | (unit[1:] != unit[:-1])
        return cls(owner[is_new], unit[is_new])

    def first_few(self) -> "UnitSets":
        """Keep each owner's smallest hashes: enough to count to FEWEST_UNITS in any union."""
        keep = np.ones(len(self.owner), bool)
        keep[FEWEST_UNITS:] = self.owner[FEWEST_UNITS:] != self.owner[:-FEWEST_UNITS]
        return UnitSets(self.owner[keep], self.unit[keep])

    def sizes(self, owners: int) -> NDArray[np.int64]:
        return np.bincount(self.owner, minlength=owners)


def union(*sets: UnitSets) -> UnitSets:
    return UnitSets.of(*map(np.concatenate, zip(*sets, strict=True)))


def comparison_units(cells: UnitSets, locations: int, groups: int) -> NDArray[np.int64]:
    """Count the units that have rows of the reference or of each compared group, up to a few."""
    location, group = np.divmod(cells.owner, groups)
    chosen = ((group == 0) | (group == other) for other in range(1, groups))
    counts = [UnitSets.of(location[rows], cells.unit[rows]).sizes(locations) for rows in chosen]
    return np.minimum(np.column_stack(counts), FEWEST_UNITS)
