"""The second pass: a piece's rows become records, or are counted under a reason."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.design.records import LOST, Records
from sddist.spec.unknown import is_unknown
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.labels import MISSING
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.outcome import OTHER
from sddist.tables.records.decoding import Decoded, as_periods, decode, decode_dropped
from sddist.tables.records.extremes import LargestAmounts
from sddist.tables.records.tally import (
    EVENT,
    FIRST_REASON,
    LOST_REASON,
    NON_EVENT,
    REASONS,
    Tally,
    unknown_sums,
)
from sddist.tables.records.units import NO_UNIT, UnitSets
from sddist.tables.study.selection import Selection


class CodedPiece(NamedTuple):
    records: Records
    tally: Tally
    drawn_units: UnitSets | None  # of each stratum


def code_piece(
    selections: Iterable[Selection], book: Codebook, shares: NDArray[np.float32], number: int
) -> CodedPiece:
    """`shares` are those of the excerpt, and `number` is the piece's."""
    roles = book.roles
    batches, dropped = [], []
    stored_rows, filtered = 0, np.zeros(len(roles.expressions.filters), np.int64)
    for selection in selections:
        stored_rows += selection.stored_rows
        batches.append(decode(selection.kept, book))
        for place, batch in enumerate(selection.dropped):
            dropped.append(decode_dropped(batch, book))
            filtered[place] += dropped[-1].total()
    nothing = RowBatch("", dict.fromkeys(roles.used, pa.array([], pa.float64())), 0)
    rows = Decoded.joined(batches or [decode(nothing, book)])

    group = book.comparison_places()[rows.role["group"]]
    fate = _fates(rows, group, book)
    tally = Tally.of(rows, group, fate, book, shares, number)
    unknown = unknown_sums(_of_unknown_group(rows, book))
    tally = replace(tally, stored_rows=stored_rows, filtered=filtered, unknown=unknown)
    if roles.amount:
        used = Decoded(rows.role, {}).take(fate < FIRST_REASON)
        cell = used.role["location"], used.role["group"]
        largest = LargestAmounts.of(used.role["amount"], *cell, used.count)
        tally = replace(tally, largest_amounts=largest)
    drawn_units = None
    if roles.unit or roles.strata:
        # A survey drew its units whatever became of their rows here.
        drawn = Decoded.joined([*dropped, rows])
        drawn = drawn.take((drawn.role["strata"] != MISSING) & (drawn.role.get("unit") != NO_UNIT))
        tally = replace(
            tally, stratum_rows=drawn.tabulate(drawn.role["strata"], book.stratum_count)
        )
        if roles.unit:
            drawn_units = UnitSets.of(drawn.role["strata"], drawn.role["unit"])
    return CodedPiece(_records(rows, group, fate, book), tally, drawn_units)


def _of_unknown_group(rows: Decoded, book: Codebook) -> Records:
    """Return the records that rows with a blank or unknown group would make, had they a group."""
    lacks_group = np.array([*map(is_unknown, book.groups.names), True])  # MISSING is the last
    rows = rows.take(lacks_group[rows.role["group"]])
    group = np.zeros(len(rows), np.int16)
    rows = Decoded(rows.role | {"group": group}, rows.feature)
    return _records(rows, group, _fates(rows, group, book), book)


def _fates(rows: Decoded, group: NDArray[np.int16], book: Codebook) -> NDArray[np.uint8]:
    """Return each row's outcome, or the first reason to leave it out."""
    role, outcome = rows.role, book.outcome
    # A blank amount is a blank outcome.
    blank = {name: cells for name, cells in rows.blank_role.items() if name != "amount"}
    lacking = list(rows.blank_feature.values())
    fate = np.array([*outcome.kinds, OTHER], np.uint8)[role["outcome"]]
    # A blank outcome may have a meaning, and units without strata are given one.
    stored = blank.keys() - {"strata", *(["outcome"] if "" in outcome.labels.names else [])}
    applies = {
        "empty row or footnote": np.logical_and.reduce([blank[name] for name in stored] + lacking),
        "group not compared": group == len(book.compared),
        "other outcome value": fate == OTHER,
    }
    applies |= {f"missing {name.replace('strata', 'stratum')}": blank[name] for name in blank}
    if "weight" in role:
        applies["zero weight"] = role["weight"] == 0
    if book.drops_missing and lacking:
        applies["missing feature"] = np.logical_or.reduce(lacking)
    if book.horizon is not None:
        applies[LOST_REASON] = (fate == NON_EVENT) & (role["time"] < book.horizon)
        fate[(fate == EVENT) & (role["time"] > book.horizon)] = NON_EVENT
    for reason in sorted(applies, key=REASONS.__getitem__, reverse=True):
        fate[applies[reason]] = REASONS[reason]
    return fate


def _records(
    rows: Decoded, group: NDArray[np.int16], fate: NDArray[np.uint8], book: Codebook
) -> Records:
    is_lost = fate == REASONS[LOST_REASON]
    role = rows.role | {
        "group": group,
        "outcome": np.where(is_lost, LOST, fate) if is_lost.any() else fate,
    }
    kept = Decoded(role, rows.feature).take((fate < FIRST_REASON) | is_lost)
    role, feature = kept.role, kept.feature
    levels = [
        np.where(feature[name] == MISSING, len(labels.names), feature[name])
        for name, labels in book.categorical.items()
    ]
    # It is the period's value, until the tally knows them all and `Numbering` gives its index.
    period: Any = as_periods(role["period"], book) if "period" in role else None
    return Records(
        location=role["location"],
        group=role["group"],
        outcome=role["outcome"],
        sample_weight=role.get("weight"),
        numeric=side_by_side([feature[name] for name in book.numeric], len(kept), np.float64),
        levels=side_by_side(levels, len(kept), np.uint16),
        count=role.get("count"),
        unit=role.get("unit"),
        stratum=role.get("strata"),
        time=None if book.horizon is None else np.minimum(role["time"], book.horizon),
        period=period,
        amount=role.get("amount"),
    )


def side_by_side(columns: Sequence[NDArray[Any]], rows: int, kind: type) -> NDArray[Any]:
    table: NDArray[Any] = np.empty((rows, len(columns)), kind)
    step = 4096  # a band of rows stays in the cache while each column is written to it
    for start in range(0, rows, step):
        band = table[start : start + step]
        for place, values in enumerate(columns):
            band[:, place] = values[start : start + step]
    return table
