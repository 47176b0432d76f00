"""From the tally of a whole table to its inventory."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import (
    CategoricalFeature,
    Inventory,
    NumericFeature,
    PieceRanges,
    Records,
)
from sddist.spec.reading import Reading
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.decisions import check_terms
from sddist.tables.profile.identities import choose_groups
from sddist.tables.profile.refusals import Refusals
from sddist.tables.records.extremes import usual_range
from sddist.tables.records.peers import describe_peer
from sddist.tables.records.tally import (
    EVENT,
    FATES,
    FIRST_REASON,
    REASONS,
    Counts,
    Distribution,
    Tally,
)
from sddist.tables.records.units import comparison_units
from sddist.tables.records.unusable import refuse_unusable


class Census(NamedTuple):
    """All that the second pass learned. The three agree on the order of the groups."""

    book: Codebook
    tally: Tally
    inventory: Inventory


class Numbering(NamedTuple):
    """The codes that only the whole tally settles, for records that were made before it."""

    group: NDArray[np.int16] | None  # the final code of each, if the reference has changed
    periods: tuple[float, ...]

    def apply(self, records: Records) -> Records:
        if self.group is not None:
            records = replace(records, group=self.group[records.group])
        if records.period is not None:
            index = np.searchsorted(self.periods, records.period)
            records = replace(records, period=index.astype(np.uint8))
        return records


def take_census(
    tally: Tally, stratum_units: Counts | None, book: Codebook, spec: Reading, source: str
) -> tuple[Census, Numbering]:
    compared, group = _settle_reference(tally, book, spec), None
    if compared != book.compared:
        order = np.array([book.compared.index(code) for code in compared])
        group = np.argsort(order).astype(np.int16)
        book, tally = replace(book, compared=compared), tally.with_groups_in(order)

    refusals, peers = Refusals(), []
    for name, found in tally.peers.items():
        with refusals.noted():
            peers.append(describe_peer(name, found, book))
    inventory = replace(_count(tally, book), stratum_units=stratum_units, peers=tuple(peers))
    refuse_unusable(inventory, tally, book, source, refusals)
    with refusals.noted():
        check_terms(_terms(inventory), source)
    refusals.raise_all(doubt for doubt in book.doubts if doubt.code not in spec.accept)
    return Census(book, tally, inventory), Numbering(group, inventory.periods)


def _settle_reference(tally: Tally, book: Codebook, spec: Reading) -> tuple[int, ...]:
    """The default reference has the most usable rows, where the profile could only count all."""
    if spec.versus:  # the choice then rests on all rows, since it decides which are usable
        return book.compared
    rows = np.zeros(len(book.groups.names), np.int64)
    rows[list(book.compared)] = _by_cell(tally, book, _fate(tally) < FIRST_REASON).sum(0)
    return choose_groups(book.groups, rows.tolist(), book.roles, spec, "")


def _count(tally: Tally, book: Codebook) -> Inventory:
    fate = _fate(tally)
    rows = _by_cell(tally, book, fate < FIRST_REASON)
    used = int(rows.sum())
    reasons = {reason: code for reason, code in REASONS.items() if code in fate}
    left_out = {reason: _by_cell(tally, book, fate == code) for reason, code in reasons.items()}
    ranges = {name: usual_range(found.histogram) for name, found in tally.numeric.items()}
    units = tally.cell_units
    return Inventory(
        locations=book.locations.names,
        location_names=book.location_names,
        groups=tuple(book.groups.names[code] for code in book.compared),
        numeric=tuple(
            _numeric(name, quantity, tally.numeric[name], used)
            for name, quantity in book.numeric.items()
        ),
        categorical=tuple(
            CategoricalFeature(name, book.categorical[name].names, tuple(n[1:].tolist()), int(n[0]))
            for name, n in tally.levels.items()
        ),
        rows=rows,
        records=tally.records,
        events=_by_cell(tally, book, fate == EVENT),
        left_out={reason: counts for reason, counts in left_out.items() if counts.any()},
        mean_weight=float(tally.weights.total.sum() / max(used, 1)) if tally.weights else 1.0,
        pieces=_piece_ranges(tally, book),
        units=comparison_units(units.sets, *rows.shape) if units else None,
        usual_ranges={name: bounds for name, bounds in ranges.items() if bounds},
        periods=tuple(tally.periods.values.tolist()) if tally.periods else (),
    )


def _fate(tally: Tally) -> Counts:
    return tally.fates.places % FATES


def _by_cell(tally: Tally, book: Codebook, chosen: NDArray[np.bool_]) -> Counts:
    """Add up some of the tally's fates: locations by compared groups."""
    locations, groups = len(book.locations.names), len(book.compared)
    counts = np.zeros((locations + 1) * (groups + 1), np.int64)
    np.add.at(counts, tally.fates.places[chosen] // FATES, tally.fates.rows[chosen])
    return counts.reshape(locations + 1, groups + 1)[:-1, :-1].copy()


def _piece_ranges(tally: Tally, book: Codebook) -> PieceRanges:
    fates, usable, locations = tally.fates, _fate(tally) < FIRST_REASON, len(book.locations.names)
    location = fates.places[usable] // FATES // (len(book.compared) + 1)
    first, last = np.full(locations, np.iinfo(np.int64).max), np.full(locations, -1)
    np.minimum.at(first, location, fates.first_piece[usable])
    np.maximum.at(last, location, fates.last_piece[usable])
    first[last < 0] = 0
    return PieceRanges(first, last)


def _terms(inventory: Inventory) -> dict[str, int]:
    used = int(inventory.rows.sum())
    numeric = {f.name: (f.scale > 0) + (0 < f.missing < used) for f in inventory.numeric}
    levels = {f.name: sum(map(bool, (*f.counts, f.missing))) - 1 for f in inventory.categorical}
    return numeric | levels


def _numeric(name: str, quantity: Quantity, found: Distribution, used: int) -> NumericFeature:
    low, high, _ = found.histogram
    least, most = (float(low[0]), float(high[-1])) if found.rows else (0.0, 0.0)
    varies = least < most  # rounding would give a constant a tiny spread
    return NumericFeature(
        name=name,
        mean=found.mean if varies else least,
        scale=float(np.sqrt(found.squares / found.rows)) if varies else 0.0,
        minimum=least,
        maximum=most,
        missing=used - int(found.rows),
        date_format=quantity.date_order,
        decimal=quantity.decimal,
        unit_word=quantity.unit_word,
    )
