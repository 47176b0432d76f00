"""Periods that would bend the trend: one far in time, or one whose records stand apart.

Real change is gradual, so a period is set against its neighbours. A change in how records are kept
is a jump from one period to the next, however many periods lie on each side of it.
"""

from collections.abc import Collection, Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.inspection.margins import (
    ALL_BUT_ABSENT,
    COMMON_SHARE,
    FAR_SPREADS,
    MEDIAN_DEVIATION,
    SLIGHT_SHARE,
    Margins,
    Measure,
)
from sddist.notices import Notice, doubts
from sddist.notices.quoting import option
from sddist.notices.records import Evidence
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Flags, Floats
from sddist.tables.parsing.cells import spell
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.remedies import sql_name
from sddist.tables.records.inventory import Census

FAR_DEVIATIONS = 50  # median absolute deviations of the distinct periods, from their median
FEWEST_ROWS = 30  # for a period to be judged
LEAST_JUMP = np.log(6)  # of odds, or of a scale
# Open cases show at the end of the series, where less will do: so many standard deviations from
# the line through the settled periods, which are the first three quarters.
END_DEVIATIONS, LEAST_END_JUMP, SETTLED_SHARE = 4, 0.4, 0.75
REAL_CHANGE = 0.1  # of log-odds about that line; it counts as one period beside those seen
RUN_UP_Z = 2.5


class Oddity(NamedTuple):
    measure: Measure
    is_odd: Flags  # of each period
    usual: float  # the measure's value in the others
    level: Floats  # of each period: that of the run between two jumps in which it lies


def far_period(census: Census) -> Iterator[Notice]:
    """Find codes such as 9999 or 0 among the years, and slips such as 2201."""
    column, periods = census.book.roles.period, np.array(census.inventory.periods)
    if column is None or not len(periods):
        return
    deviations = np.abs(periods - np.median(periods))
    is_far = deviations > FAR_DEVIATIONS * np.median(deviations)
    if not is_far.any():
        return
    far = list(map(spell, periods[is_far].tolist()))
    first, last = map(spell, periods[~is_far][[0, -1]].tolist())
    remedy = option("--where", f"{_in_sql(census.book)} between {first} and {last}")
    yield doubts.far_period(column, far, [first, last], remedy)


def odd_period(
    margins: Margins, values: Sequence[float], book: Codebook, renamed: Collection[str]
) -> Iterator[Notice]:
    """Name the first sign alone: its remedy may well mend the others.

    `renamed` are the labels whose coming and going `split_group` explains.
    """
    column, periods, rate = book.roles.named["period"], np.array(values), margins.rate()
    # Under --time, late periods have fewer events by design, and the weights make up for it.
    has_rate = book.horizon is None and "amount" not in margins.scales
    unfinished = _unfinished(rate, periods) if has_rate else None
    oddities = [*_rescaled(margins), *_lacking(margins, renamed), unfinished]
    oddities += [_jumps(rate)] if has_rate else []
    for oddity in oddities:
        if oddity and oddity.is_odd.any():
            measure, odd = oddity.measure, np.flatnonzero(oddity.is_odd)
            worst = odd[np.abs(measure.value[odd] - oddity.usual).argmax()]
            figures = measure.plain(oddity.usual), measure.observed(worst)
            yield doubts.of_period(
                column,
                list(map(spell, periods[odd].tolist())),
                spell(float(periods[worst])),
                Evidence(measure.sign, measure.label, *figures),
                is_unfinished=oddity is unfinished,
                remedy=_remedy(oddity, periods, book),
            )
            return


def _rescaled(margins: Margins) -> Iterator[Oddity | None]:
    if amount := margins.scale("amount"):
        yield _jumps(amount)
    if (weight := margins.scale("weight")) and (oddity := _jumps(weight)):
        # A larger sample has smaller weights, but stands for the same population.
        total = _jumps(weight._replace(value=weight.value + np.log(np.maximum(weight.rows, 1))))
        yield total and oddity._replace(is_odd=oddity.is_odd & total.is_odd)


def _lacking(margins: Margins, renamed: Collection[str]) -> Iterator[Oddity | None]:
    """Find the periods in which blanks abound, or a group is all but absent."""
    for blanks in margins.blanks():
        yield _jumps(blanks, SLIGHT_SHARE, prefers=-1)
    for group in margins.groups():
        oddity = _jumps(group, ALL_BUT_ABSENT * COMMON_SHARE, prefers=1)
        if oddity and group.label not in renamed and group.plain(oddity.usual) >= COMMON_SHARE:
            is_absent = special.expit(oddity.level) < ALL_BUT_ABSENT * group.plain(oddity.usual)
            yield oddity._replace(is_odd=oddity.is_odd & is_absent)


def _jumps(measure: Measure, least_share: float = 0, prefers: int = 0) -> Oddity | None:
    """Cut the series into runs at its jumps, and find the runs that are far from the sound one.

    That is the highest or lowest run if `prefers` is 1 or -1, and otherwise the one with most rows
    of the rarer kind. A jump is far larger than the series' other steps, net of their noise. Shares
    under `least_share` are alike.
    """
    judged = np.flatnonzero(measure.rows >= FEWEST_ROWS)
    own = pick(measure, judged)
    low, high = np.maximum(own.bounds(), special.logit(least_share))
    steps = np.maximum(low[1:] - high[:-1], low[:-1] - high[1:]).clip(0)
    ordinary = steps[steps <= LEAST_JUMP]
    spread = np.median(ordinary) / MEDIAN_DEVIATION if len(ordinary) else 0
    is_jump = steps > max(LEAST_JUMP, FAR_SPREADS * spread)
    if not is_jump.any():
        return None
    run = np.append(0, is_jump.cumsum())
    levels = np.array([np.median(own.value[run == one]) for one in range(run[-1] + 1)])
    sizes = own.rows if own.part is None else np.minimum(own.part, own.rows - own.part)
    usual = levels[np.argmax(prefers * levels if prefers else np.bincount(run, sizes))]
    level = np.full(len(measure.rows), usual)
    level[judged] = levels[run]
    return Oddity(measure, np.abs(level - usual) > LEAST_JUMP, float(usual), level)


def _unfinished(rate: Measure, periods: Floats) -> Oddity | None:
    """Find a last period whose rate leaves the others' line, as it does while cases are open.

    Those before it then lack events too, by less and less. So the periods that visibly lean the
    same way are odd, and nearly as many again before them, where the lack is hidden by noise.
    """
    judged = np.flatnonzero(rate.rows >= FEWEST_ROWS)
    own, when, last = pick(rate, judged), periods[judged], len(judged) - 1
    settled = min(ceil(SETTLED_SHARE * len(judged)), last)
    if settled < 2:
        return None
    expected, inflation, scatter = _extrapolate(when[:settled], own.value[:settled], when[last])
    usual = float(np.median(own.value[:settled]))
    side = np.sign(own.value[last] - usual)
    nearest = own.bounds()[int(side < 0), last]
    departure = min(side * (nearest - expected), side * (nearest - usual))
    if departure <= max(LEAST_END_JUMP, END_DEVIATIONS * scatter * inflation):
        return None

    def leans(period: int) -> bool:
        earlier = slice(min(period, settled))
        expected, inflation, _ = _extrapolate(when[earlier], own.value[earlier], when[period])
        noise = np.sqrt(own.variance[period]) * inflation
        return bool(side * (own.value[period] - expected) > RUN_UP_Z * noise)

    first = last
    while first > 2 and leans(first - 1):
        first -= 1
    first = max(first - (last - first), ceil(len(judged) / 3))
    return Oddity(rate, periods >= when[first], usual, rate.value)


def _extrapolate(when: Floats, values: Floats, then: float) -> tuple[float, float, float]:
    """Return the least-squares line's value then, and what gives a new period's error about it.

    That error is the scatter times sqrt(1 + 1 / n + (then - mean)^2 / sum (when - mean)^2).
    """
    since, ahead = when - when.mean(), then - when.mean()
    slope = since @ values / (since @ since)
    residuals = values - values.mean() - slope * since
    inflation = np.sqrt(1 + 1 / len(when) + ahead**2 / (since @ since))
    scatter = np.sqrt((residuals @ residuals + REAL_CHANGE**2) / (len(when) - 1))
    return float(values.mean() + slope * ahead), float(inflation), float(scatter)


def _remedy(oddity: Oddity, periods: Floats, book: Codebook) -> str:
    """Put a weight or an amount back on its scale. Leave other odd periods out."""
    if oddity.measure.part is not None:
        return without_periods(periods, oddity.is_odd, book)
    period = _in_sql(book)
    column = book.roles.named[oddity.measure.sign]
    factors = np.where(oddity.is_odd, list(map(_round_factor, oddity.level - oddity.usual)), 1)
    name = sql_name(column)
    cases = " ".join(
        f"when {period} in {_listed(periods[factors == factor])} then {name} / {factor:.12g}"
        for factor in np.unique(factors[oddity.is_odd])
    )
    return option("--derive", f"{column}=case {cases} else {name} end")


def without_periods(periods: Floats, is_left_out: Flags, book: Codebook) -> str:
    first = int(is_left_out.argmax())
    if is_left_out[first:].all():
        return option("--where", f"{_in_sql(book)} < {spell(float(periods[first]))}")
    return option("--where", f"{_in_sql(book)} not in {_listed(periods[is_left_out])}")


def _listed(periods: Floats) -> str:
    return f"({', '.join(map(spell, periods.tolist()))})"


def _round_factor(log_factor: float) -> float:
    """Implied decimals give a power of ten."""
    decades = log_factor / np.log(10)
    is_power = abs(decades - round(decades)) < 0.05 * max(abs(decades), 1)
    return 10.0 ** round(decades) if is_power else float(f"{10**decades:.2g}")


def _in_sql(book: Codebook) -> str:
    column = book.roles.named["period"]
    return f"year({sql_name(column)})" if book.quantities[column].date_order else sql_name(column)
