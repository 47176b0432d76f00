"""From the tally of a whole table to its inventory."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import (
    CategoricalFeature,
    Inventory,
    NumericFeature,
    PieceRanges,
    Records,
    SetAside,
    UnknownGroup,
)
from sddist.numerics.arrays import pick
from sddist.spec.reading import Reading
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.codebook import Codebook, check_terms
from sddist.tables.profile.identities import choose_groups
from sddist.tables.profile.remedies import Refusals
from sddist.tables.records.extremes import usual_range
from sddist.tables.records.namesakes import qualified_names
from sddist.tables.records.peers import describe_peer
from sddist.tables.records.tally import (
    EVENT,
    FATES,
    FIRST_REASON,
    REASONS,
    SIZES,
    Contents,
    Counts,
    Distribution,
    Tally,
    UnknownRows,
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
    for name, values in tally.peers.items():
        with refusals.noted():
            peers.append(describe_peer(name, values, book))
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
    reasons = {reason: code for reason, code in REASONS.items() if code in fate}
    left_out = {reason: _by_cell(tally, book, fate == code) for reason, code in reasons.items()}
    periods = tuple(tally.periods.values.tolist()) if tally.periods else ()
    return Inventory(
        locations=book.locations.names,
        location_names=qualified_names(tally.peers, book),
        groups=tuple(book.groups.names[code] for code in book.compared),
        rows=rows,
        events=_by_cell(tally, book, fate == EVENT),
        left_out={reason: counts for reason, counts in left_out.items() if counts.any()},
        pieces=_piece_ranges(tally, book),
        periods=periods,
        unknown_group=_unknown_group(tally.unknown, periods, rows),
        **_described(tally, rows, book),
    )


def cells_by_period(census: Census, kept: Inventory) -> tuple[Counts, Counts]:
    """Return the rows and the events of the cells that are kept: (locations, groups, periods).

    A table without periods has one.
    """
    book, sums = census.book, census.tally.period_fates
    if sums is None:
        return kept.rows[..., None], kept.events[..., None]
    entries = np.flatnonzero(sums.key % FATES < FIRST_REASON)
    entries = entries[kept.rows[_cell(sums.key[entries], book)] > 0]
    places, period = sums.key[entries], np.searchsorted(kept.periods, sums.period[entries])
    counts = np.zeros((2, *kept.rows.shape, len(kept.periods)), np.int64)
    counts[(places % FATES, *_cell(places, book), period)] = sums.sums[0, entries]
    return counts.sum(0), counts[EVENT]


def without(
    census: Census,
    inventory: Inventory,
    aside: SetAside,
    kept: Contents,
    outcomes: Counts,
    periods: Counts,
) -> Inventory:
    """Return the inventory once some more rows are set aside.

    The others hold `kept`, are counted in `outcomes` as (locations, groups, non-event or event),
    and lie in the `periods` that have these indexes.
    """
    rows, events = outcomes.sum(2), outcomes[..., EVENT].copy()
    earlier = 0 if inventory.events_aside is None else inventory.events_aside
    has_rows, (first, last) = rows.any(1), inventory.pieces
    values = tuple(inventory.periods[index] for index in periods)
    return replace(
        inventory,
        rows=rows,
        events=events,
        left_out=inventory.left_out | {aside.reason: inventory.rows - rows},
        pieces=PieceRanges(np.where(has_rows, first, 0), np.where(has_rows, last, -1)),
        periods=values,
        unknown_group=_unknown_group(census.tally.unknown, values, rows),
        set_aside=(*inventory.set_aside, aside),
        events_aside=earlier + inventory.events - events,
        **_described(kept, rows, census.book),
    )


def _described(contents: Contents, rows: Counts, book: Codebook) -> dict[str, Any]:
    """Return the fields of an inventory that rest on what its usable rows hold."""
    used, units = int(rows.sum()), contents.cell_units
    weight = float(contents.weights.total.sum()) if contents.weights else used
    ranges = {name: usual_range(spread.histogram) for name, spread in contents.numeric.items()}
    return {
        "numeric": tuple(
            _numeric(name, quantity, contents.numeric[name], used)
            for name, quantity in book.numeric.items()
        ),
        "categorical": tuple(
            CategoricalFeature(name, book.categorical[name].names, tuple(n[1:].tolist()), int(n[0]))
            for name, n in contents.levels.items()
        ),
        "records": contents.records,
        "mean_weight": weight / used if used else 1.0,
        "mean_amount": None if contents.amount is None else contents.amount / (weight or 1),
        "units": comparison_units(units.sets, *rows.shape) if units else None,
        "usual_ranges": {name: bounds for name, bounds in ranges.items() if bounds},
    }


def _unknown_group(
    unknown: UnknownRows | None, periods: tuple[float, ...], rows: Counts
) -> UnknownGroup | None:
    """Keep the locations and periods in which there is something to compare."""
    if unknown is None:
        return None
    values, sums, sample = periods or (0.0,), unknown.sums, unknown.sample

    def is_kept(location: NDArray[Any], period: NDArray[Any] | None) -> NDArray[np.bool_]:
        return rows[location].any(1) & np.isin(0 if period is None else period, values)

    kept = is_kept(sums.key // SIZES, sums.period)
    if not kept.any():
        return None
    location, period = sums.key[kept] // SIZES, np.searchsorted(values, sums.period[kept])
    sample = Numbering(None, periods).apply(pick(sample, is_kept(sample.location, sample.period)))
    count, events, weight, outcome = sums.sums[:, kept]
    return UnknownGroup(location, period, count, events, weight, outcome, sample)


def _fate(tally: Tally) -> Counts:
    return tally.fates.places % FATES


def _cell(places: Counts, book: Codebook) -> tuple[Counts, NDArray[np.int16]]:
    """Return the location and the compared group of each of the fates' places."""
    location, label = np.divmod(places // FATES, len(book.groups.names) + 1)
    return location, book.comparison_places()[label]


def _by_cell(tally: Tally, book: Codebook, chosen: NDArray[np.bool_]) -> Counts:
    """Add up some of the tally's fates: locations by compared groups."""
    counts = np.zeros((len(book.locations.names) + 1, len(book.compared) + 1), np.int64)
    np.add.at(counts, _cell(tally.fates.places[chosen], book), tally.fates.rows[chosen])
    return counts[:-1, :-1].copy()


def _piece_ranges(tally: Tally, book: Codebook) -> PieceRanges:
    fates, usable, locations = tally.fates, _fate(tally) < FIRST_REASON, len(book.locations.names)
    location, _ = _cell(fates.places[usable], book)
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


def _numeric(
    name: str, quantity: Quantity, distribution: Distribution, used: int
) -> NumericFeature:
    low, high, _ = distribution.histogram
    least, most = (float(low[0]), float(high[-1])) if distribution.rows else (0.0, 0.0)
    varies = least < most  # rounding would give a constant a tiny spread
    return NumericFeature(
        name=name,
        mean=distribution.mean if varies else least,
        scale=float(np.sqrt(distribution.squares / distribution.rows)) if varies else 0.0,
        minimum=least,
        maximum=most,
        missing=used - int(distribution.rows),
        date_format=quantity.date_order,
        decimal=quantity.decimal,
        unit_word=quantity.unit_word,
    )
