"""Counts that accumulate along a date.

Honest counts can rise at every step too, where they are large and grow. But each has noise of its
own, whereas a running total shares nearly all of its noise with its neighbours, and so lies far
closer to the line between them.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from sddist.notices import Notice, doubts
from sddist.notices.quoting import option
from sddist.tables.parsing.cells import spell
from sddist.tables.parsing.dates import spell_day
from sddist.tables.parsing.labels import MISSING
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.remedies import sql_name, sql_text
from sddist.tables.records.decoding import Decoded
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT

Floats = NDArray[np.float64]

_NAMES_A_TIME = re.compile(
    r"(?i)date|day|week|wk|month|quarter|qtr|year|yr|period|wave|time|as.?of"
)
_NAMES_AN_AGE = re.compile(r"(?i)(?:^|[\W_])age|birth")
FEWEST_RISES = 20
SMOOTH = 0.15  # a median of squared z-scores; that of independent counts is 0.45 or more
LONG_SERIES = 20  # dates; waves of events can make so long a running total rough


def running_totals(census: Census) -> Iterator[Notice]:
    book, rows = census.book, census.tally.excerpt.rows
    if not rows or not book.roles.size:
        return
    for name, when in _dates(rows, book):
        is_dated = ~np.isnan(when)
        if is_dated.any() and (steps := _accumulation(rows.take(is_dated), when[is_dated])):
            yield doubts.running_totals(name, *steps, _last_date(name, when[is_dated].max(), book))
            return


def _dates(rows: Decoded, book: Codebook) -> Iterator[tuple[str, Floats]]:
    """Yield the columns that may say when, those of real dates first."""
    columns = {name: values for name, values in rows.feature.items() if name in book.numeric}
    for name in book.categorical:  # such as 2021-W03, which sorts in the order of time
        columns[name] = np.where(rows.feature[name] == MISSING, np.nan, rows.feature[name])
    if book.roles.period:
        columns[book.roles.period] = rows.role["period"]
    dates = [name for name, how in book.quantities.items() if how.date_order]
    named = filter(_NAMES_A_TIME.search, columns)
    for name in dict.fromkeys([*dates, *filter(None, [book.roles.period]), *named]):
        if not _NAMES_AN_AGE.search(name):
            yield name, columns[name]


def _accumulation(rows: Decoded, when: Floats) -> tuple[int, int] | None:
    """Return the rises and falls of each location and group's events, if those accumulate."""
    dates, date = np.unique(when, return_inverse=True)
    cell = rows.role["location"].astype(np.int64) << 16 | rows.role["group"]
    points, point = np.unique(cell * len(dates) + date, return_inverse=True)
    trials = np.bincount(point, rows.role["count"]).astype(float)
    is_event = rows.role["outcome"] == EVENT
    events = np.bincount(point, rows.role["count"] * is_event).astype(float)
    series = points // len(dates)
    goes_on = series[1:] == series[:-1]
    steps = np.diff(events)[goes_on]
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if rises < FEWEST_RISES:
        return None
    # Totals are sometimes corrected downward, and those of the year to date start again.
    is_smooth = falls <= rises / 10 and _roughness(events, trials, goes_on) < SMOOTH
    starts, ends = np.append(True, ~goes_on), np.append(~goes_on, True)
    is_long = len(steps) >= LONG_SERIES * starts.sum() and falls <= rises / 50
    has_grown = events[ends].sum() >= LONG_SERIES / 2 * events[starts].sum()
    return (rises, falls) if is_smooth or (is_long and has_grown) else None


def _roughness(events: Floats, trials: Floats, goes_on: NDArray[np.bool_]) -> float:
    """Return the median squared z-score of each rate against the mean of its two neighbours."""
    rate = events / trials
    variance = rate * (1 - rate) / trials
    noise = variance[1:-1] + (variance[:-2] + variance[2:]) / 4
    departure = rate[1:-1] - (rate[:-2] + rate[2:]) / 2
    is_inner = goes_on[1:] & goes_on[:-1] & (variance[1:-1] > 0)
    if is_inner.sum() < FEWEST_RISES / 2:
        return np.inf
    return float(np.median(departure[is_inner] ** 2 / noise[is_inner]))


def _last_date(name: str, last: float, book: Codebook) -> str:
    if name in book.categorical:
        condition = f"= {sql_text(book.categorical[name].names[int(last)])}"
    elif book.quantities[name].date_order:
        condition = f">= {sql_text(spell_day(last))}"
    else:
        condition = f">= {spell(float(last))}"
    return option("--where", f"{sql_name(name)} {condition}")
