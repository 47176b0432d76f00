"""From the tally of a whole table to its inventory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import CategoricalFeature, Inventory, NumericFeature
from sddist.errors import InputError
from sddist.tables.parsing.labels import quoted
from sddist.tables.profile.decisions import Codebook, check_terms
from sddist.tables.profile.outcome import NEGATIVE, POSITIVE
from sddist.tables.records.cautions import cautions
from sddist.tables.records.tally import EVENT, FATES, FIRST_REASON, REASONS, Tally


def take_inventory(tally: Tally, book: Codebook, source: str, warnings: list[str]) -> Inventory:
    locations, groups = len(book.locations.names), len(book.compared)
    cell, fate = np.divmod(tally.places, FATES)
    location, group = np.divmod(cell, groups + 1)

    def by_cell(chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        chosen = chosen & (location < locations) & (group < groups)
        counts = np.zeros((locations, groups), np.int64)
        np.add.at(counts, (location[chosen], group[chosen]), tally.counts[chosen])
        return counts

    usable = fate < FIRST_REASON
    rows, events = by_cell(usable), by_cell(fate == EVENT)
    used = int(rows.sum())
    fates = {reason: fate == code for code, reason in enumerate(REASONS, FIRST_REASON)}
    totals = {
        reason: int(tally.counts[is_it].sum()) for reason, is_it in fates.items() if is_it.any()
    }
    left_out = {r: counts for r in totals if (counts := by_cell(fates[r])).any()}
    _refuse_unusable(rows, int(events.sum()), totals, book, source)

    # A location without usable rows gets the empty range from 0 to -1.
    first_piece, last_piece = np.full(locations, np.iinfo(np.int64).max), np.full(locations, -1)
    np.minimum.at(first_piece, location[usable], tally.first_piece[usable])
    np.maximum.at(last_piece, location[usable], tally.last_piece[usable])
    first_piece[last_piece < 0] = 0

    numeric = tuple(_numeric(tally, book, used))
    categorical = tuple(
        CategoricalFeature(name, labels.names, tuple(counts[:-1].tolist()), int(counts[-1]))
        for (name, labels), counts in zip(book.categorical.items(), tally.levels, strict=True)
    )
    terms = {f.name: (f.scale > 0) + (0 < f.missing < used) for f in numeric}
    terms |= {f.name: sum(map(bool, (*f.counts, f.missing))) - 1 for f in categorical}
    check_terms(terms, source)
    return Inventory(
        locations=book.locations.names,
        groups=tuple(book.groups.names[code] for code in book.compared),
        numeric=numeric,
        categorical=categorical,
        rows=rows,
        records=rows.sum(1),
        events=events,
        left_out=left_out,
        mean_weight=tally.weight / used,
        first_piece=first_piece,
        last_piece=last_piece,
        ledger={
            "rows": {"read": int(tally.counts.sum()), "used": used, "left_out": totals},
            "columns": _columns(tally, book),
            "outcome": {
                "positive": book.outcome.named(POSITIVE),
                "negative": book.outcome.named(NEGATIVE),
            },
        },
        warnings=(*warnings, *book.warnings, *cautions(book, rows, left_out, tally.gaps)),
    )


def _numeric(tally: Tally, book: Codebook, used: int) -> list[NumericFeature]:
    features, moments = [], tally.moments
    for i, (name, quantity) in enumerate(book.numeric.items()):
        count = int(moments.count[i])
        low, high = (float(moments.low[i]), float(moments.high[i])) if count else (0.0, 0.0)
        varies = low < high  # rounding would give a constant a tiny spread
        features.append(
            NumericFeature(
                name=name,
                mean=float(moments.mean[i]) if varies else low,
                scale=float(np.sqrt(moments.squares[i] / count)) if varies else 0.0,
                minimum=low,
                maximum=high,
                missing=used - count,
                date_format=quantity.date_order,
                decimal=quantity.decimal,
            )
        )
    return features


def _columns(tally: Tally, book: Codebook) -> list[dict[str, Any]]:
    roles = book.roles
    role = {getattr(roles, name): name for name in ("location", "group", "outcome", "weight")}
    labelled = book.labelled()
    columns = []
    for name, missing in zip(roles.used, tally.blanks.tolist(), strict=True):
        entry = {"name": name, "role": role.get(name, "feature"), "missing": missing}
        if labels := labelled.get(name):
            # The ranking lists the locations, and there can be very many.
            levels = None if name == roles.location else list(labels.names)
            kind = {roles.location: "text", roles.group: "text", roles.outcome: "binary"}
            entry |= {"type": kind.get(name, "categorical"), "levels": levels}
            entry |= {"merges": labels.merges}
        else:
            is_date = name in book.numeric and book.numeric[name].date_order
            entry |= {"type": "date" if is_date else "numeric", "levels": None, "merges": {}}
        columns.append(entry)
    unused = {"role": "unused", "missing": None, "type": None, "levels": None}
    return columns + [{"name": name, **unused, "merges": {}} for name in roles.unused]


def _refuse_unusable(
    rows: NDArray[np.int64], events: int, left_out: dict[str, int], book: Codebook, source: str
) -> None:
    reasons = ", ".join(f"{count:,} for {reason}" for reason, count in left_out.items())
    why = f" Rows left out: {reasons}." if reasons else ""
    if "missing feature" in left_out:
        why += " --missing indicator keeps rows that lack a feature."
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
        raise InputError(
            f"{source}: column {book.roles.outcome!r} has only one outcome in the usable rows, "
            f"{quoted(book.outcome.named(POSITIVE if events else NEGATIVE))}.{why} Check "
            "--outcome, --positive and --negative."
        )
