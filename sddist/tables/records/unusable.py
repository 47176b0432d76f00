"""Refusing a table that was read well, but whose usable rows cannot give an answer."""

import re

import numpy as np

from sddist.design.records import Inventory
from sddist.errors import InputError
from sddist.notices.quoting import option, quoted
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.outcome import BLANK_ADVICE, NEGATIVE, POSITIVE
from sddist.tables.profile.remedies import Refusals, sql_name
from sddist.tables.records.ledger import rows_left_out
from sddist.tables.records.tally import LOST_REASON, MOST_PERIODS, Counts, Tally

_NAMES_FOLLOW_UP = re.compile(r"(?i)last|contact|follow|censor")


def refuse_unusable(
    inventory: Inventory, tally: Tally, book: Codebook, source: str, refusals: Refusals
) -> None:
    with refusals.noted():
        _check_follow_up(tally, book, source)  # which would explain a lack of rows
        left_out = rows_left_out(tally, book)
        _check_rows(inventory.rows, int(inventory.events.sum()), left_out, book, source)
        _check_units(tally, book)
    with refusals.noted():
        _check_periods(inventory, book)


def _check_follow_up(tally: Tally, book: Codebook, source: str) -> None:
    """Refuse a time that only the events have, such as the days to death."""
    name = book.roles.time
    if name is None or tally.timed_non_events is None:
        return
    untimed, timed = tally.timed_non_events
    if timed >= untimed / 10:
        return
    advice = "Fill it in with the day on which each was last seen."
    if last_seen := _last_seen(tally, book):
        derive = f"{name}=coalesce({sql_name(name)}, {sql_name(last_seen)})"
        advice = (
            f"If {last_seen!r} says how long they were followed, add "
            f"{option('--derive', derive)} {option('--exclude', last_seen)}."
        )
    raise InputError(
        f"{source}: {'hardly any' if timed else 'no'} row without an event has a time in {name!r}, "
        f"so those who never had the event would all be left out. {advice}"
    )


def _last_seen(tally: Tally, book: Codebook) -> str | None:
    """Find the column that has a time where the named one has none: by its name, or its gaps."""
    named = filter(_NAMES_FOLLOW_UP.search, (*book.numeric, *book.roles.unused))
    timed = tally.fates.rows.sum() - tally.blank_roles["time"]
    filling = (n for n in book.numeric if abs(tally.blank_features[n] - timed) <= timed / 10)
    return next(filling, None) or next(named, None)


def _check_units(tally: Tally, book: Codebook) -> None:
    """Refuse units that leave nothing to vary within a group: intervals would have no width."""
    if tally.cell_units is None:
        return
    cell, unit = tally.cell_units.sets
    group = cell % len(book.compared)
    if all(len(np.unique(unit[group == one])) == 1 for one in np.unique(group)):
        has = "one value" if len(np.unique(unit)) == 1 else "one value for each group"
        raise InputError(
            f"Column {book.roles.unit!r} has {has}, so as the --unit it can give no intervals. "
            "Leave that option out, or name the column of the people, households or other units "
            "whose rows are related."
        )


def _check_periods(inventory: Inventory, book: Codebook) -> None:
    if len(inventory.periods) > MOST_PERIODS:
        name = book.roles.named["period"]
        derive = option("--derive", f"{name}=floor({sql_name(name)} / 12)")
        raise InputError(
            f"Column {name!r} has over {MOST_PERIODS} values, which is the limit for --period. "
            f"Make the periods longer: for months, {derive} gives years."
        )


def _check_rows(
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
    if book.roles.amount:
        if not events:
            raise InputError(
                f"{source}: column {book.roles.amount!r} is 0 in all the usable rows.{why} Check "
                "--amount."
            )
    elif events in (0, rows.sum()):
        advice = BLANK_ADVICE if events and "missing outcome" in left_out else ""
        raise InputError(
            f"{source}: column {book.roles.outcome!r} has only one outcome in the usable rows, "
            f"{quoted(book.outcome.named(POSITIVE if events else NEGATIVE))}.{why}"
            + (advice or " Check --outcome, --positive and --negative.")
        )
