"""From the tally of a whole table to its inventory."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import CategoricalFeature, Inventory, NumericFeature
from sddist.errors import InputError
from sddist.notices.quoting import option, quoted
from sddist.spec.reading import Reading
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.decisions import Codebook, check_terms, choose_groups
from sddist.tables.profile.outcome import BLANK_ADVICE, NEGATIVE, POSITIVE
from sddist.tables.profile.period import sql_name
from sddist.tables.records.cautions import cautions
from sddist.tables.records.extremes import usual_range
from sddist.tables.records.peers import describe_peer
from sddist.tables.records.tally import (
    EVENT,
    FATES,
    FIRST_REASON,
    LOST_REASON,
    MOST_PERIODS,
    REASONS,
    Counts,
    Distribution,
    Tally,
)
from sddist.tables.records.units import comparison_units
from sddist.tables.source import Source
from sddist.tables.study.selection import Study


def take_inventory(
    tally: Tally,
    stratum_units: Counts | None,
    study: Study,
    book: Codebook,
    spec: Reading,
    source: Source,
) -> Inventory:
    locations, groups, fates = len(book.locations.names), len(book.compared), tally.fates
    cell, fate = np.divmod(fates.places, FATES)
    location, group = np.divmod(cell, groups + 1)

    def by_cell(chosen: NDArray[np.bool_]) -> Counts:
        chosen = chosen & (location < locations) & (group < groups)
        counts = np.zeros((locations, groups), np.int64)
        np.add.at(counts, (location[chosen], group[chosen]), fates.rows[chosen])
        return counts

    usable = fate < FIRST_REASON
    rows, events = by_cell(usable), by_cell(fate == EVENT)
    used = int(rows.sum())
    reasons = {reason: fate == code for reason, code in REASONS.items() if code in fate}
    totals: dict[str, int] = {}
    for condition, dropped in zip(study.roles.expressions.filters, tally.filtered, strict=True):
        totals.setdefault(f"--where {condition.text}", int(dropped))  # a repeat drops nothing
    totals |= {reason: int(fates.rows[is_it].sum()) for reason, is_it in reasons.items()}
    _refuse_unusable(rows, int(events.sum()), totals, book, source.name)

    # A location without usable rows gets the empty range from 0 to -1.
    first_piece, last_piece = np.full(locations, np.iinfo(np.int64).max), np.full(locations, -1)
    np.minimum.at(first_piece, location[usable], fates.first_piece[usable])
    np.maximum.at(last_piece, location[usable], fates.last_piece[usable])
    first_piece[last_piece < 0] = 0

    numeric = tuple(
        _numeric(name, quantity, tally.numeric[name], used)
        for name, quantity in book.numeric.items()
    )
    categorical = tuple(
        CategoricalFeature(name, book.categorical[name].names, tuple(n[1:].tolist()), int(n[0]))
        for name, n in tally.levels.items()
    )
    terms = {f.name: (f.scale > 0) + (0 < f.missing < used) for f in numeric}
    terms |= {f.name: sum(map(bool, (*f.counts, f.missing))) - 1 for f in categorical}
    check_terms(terms, source.name)
    ranges = {name: usual_range(found.histogram) for name, found in tally.numeric.items()}
    units = tally.cell_units
    inventory = Inventory(
        locations=book.locations.names,
        location_names=book.location_names,
        groups=tuple(book.groups.names[code] for code in book.compared),
        numeric=numeric,
        categorical=categorical,
        rows=rows,
        records=tally.records,
        events=events,
        left_out={r: counts for r, is_it in reasons.items() if (counts := by_cell(is_it)).any()},
        mean_weight=tally.weight / used,
        first_piece=first_piece,
        last_piece=last_piece,
        units=comparison_units(units.sets, locations, groups) if units else None,
        stratum_units=stratum_units,
        usual_ranges={name: bounds for name, bounds in ranges.items() if bounds},
        periods=_periods(tally, book),
        peers=tuple(describe_peer(name, found, book) for name, found in tally.peers.items()),
        ledger={
            "rows": {"read": used + sum(totals.values()), "used": used, "left_out": totals},
            "columns": _columns(tally, book),
            "outcome": {
                "positive": book.outcome.named(POSITIVE),
                "negative": book.outcome.named(NEGATIVE),
            },
            "expression_types": {name: kind.to_json() for name, kind in study.types.items()},
        },
        warnings=(),
    )
    found = cautions(inventory, tally, book, spec)
    return replace(inventory, warnings=(*source.warnings, *book.warnings, *found))


def settle_groups(
    inventory: Inventory, tally: Tally, book: Codebook, spec: Reading
) -> tuple[int, ...]:
    """Choose the default reference by its usable rows; by all of them, if it is not compared."""
    rows = tally.group_rows.copy()
    if not spec.versus:
        rows[list(book.compared)] = inventory.rows.sum(0)
    return choose_groups(book.groups, rows.tolist(), book.roles, spec, "")


def _periods(tally: Tally, book: Codebook) -> tuple[float, ...]:
    name = book.roles.period
    if name is None or tally.periods is None:
        return ()
    if len(tally.periods.values) > MOST_PERIODS:
        derive = option("--derive", f"{name}=floor({sql_name(name)} / 12)")
        raise InputError(
            f"Column {name!r} has over {MOST_PERIODS} values, which is the limit for --period. "
            f"Make the periods longer: for months, {derive} gives years."
        )
    return tuple(tally.periods.values.tolist())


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


def _columns(tally: Tally, book: Codebook) -> list[dict[str, Any]]:
    roles, labelled = book.roles, book.labelled()

    def entry(name: str, role: str, missing: int | None) -> dict[str, Any]:
        kind, levels, merges = None if role == "unused" else "text", None, {}
        if kind and name in book.quantities:
            kind = "date" if book.quantities[name].date_order else "numeric"
        elif role == "peer":
            kind = "numeric" if isinstance(book.peers[name], Quantity) else "categorical"
        elif kind and name in labelled:
            kind = {"feature": "categorical", "outcome": "binary"}.get(role, "text")
            merges = labelled[name].merges
            if role in ("group", "outcome", "feature"):  # of the others there can be very many
                levels = list(labelled[name].names)
        found = {"missing": missing, "type": kind, "levels": levels, "merges": merges}
        return {"name": name, "role": role, **found}

    blank = tally.blank_roles | {"trials": tally.blank_roles.get("count", 0)}
    return [
        *(entry(name, role, blank.get(role)) for role, name in roles.named.items()),
        *(entry(name, "peer", None) for name in roles.peers),
        *(entry(name, "feature", tally.blank_features[name]) for name in roles.features),
        *(entry(name, "unused", None) for name in roles.unused),
    ]


def _refuse_unusable(
    rows: Counts, events: int, left_out: dict[str, int], book: Codebook, source: str
) -> None:
    reasons = ", ".join(f"{count:,} for {reason}" for reason, count in left_out.items())
    why = f" Rows left out: {reasons}." if reasons else ""
    if "missing feature" in left_out:
        why += " --missing indicator keeps rows that lack a feature."
    if LOST_REASON in left_out:
        why += " An earlier --horizon keeps more."
    if not rows.any():
        raise InputError(f"{source} has no usable rows.{why}")
    names = [book.groups.names[code] for code in book.compared]
    present = [name for name, count in zip(names, rows.sum(0), strict=True) if count]
    if len(present) < 2:
        raise InputError(
            f"{source}: only one group of column {book.roles.group!r}, {quoted(present)}, has "
            f"usable rows.{why} Check --group and --versus."
        )
    if events in (0, rows.sum()):
        advice = BLANK_ADVICE if events and "missing outcome" in left_out else ""
        raise InputError(
            f"{source}: column {book.roles.outcome!r} has only one outcome in the usable rows, "
            f"{quoted(book.outcome.named(POSITIVE if events else NEGATIVE))}.{why}"
            + (advice or " Check --outcome, --positive and --negative.")
        )
