"""How each figure is titled and written. No other module turns a number into text."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval

HIDDEN = "hidden"
MOST_DECIMALS = 4
RARE = 0.01  # under this rate, percentages are all zeros
SMALL_RATIO = 0.1  # one under this is given two significant digits
TIE = 1e-6  # of the last digit: nearer than this to a half, NumPy and Python may round apart
VAST = 1000  # a ratio beyond this, either way, comes of separation, and its digits mean nothing
Row = Mapping[Any, Any]


class Measure(NamedTuple):
    title: str
    decimals: int
    scale: int = 1
    signed: bool = False
    ratio: bool = False  # 1 means no gap, and its axis is logarithmic
    unit: str = ""  # as it follows a figure, with its space
    as_change: bool = False  # a ratio that is written as a percentage: 0.95 is -5%
    of_shares: bool = False  # a difference of two shares, which lies between -1 and 1
    is_rounded: bool = False  # some figures have lost their decimals, so none ends in a zero

    def text(self, value: float) -> str:
        if pd.isna(value) or not (self.ratio or math.isfinite(value)):
            return HIDDEN
        if self.as_change:
            return f"over {VAST:,}-fold" if value > VAST else self._digits(value - 1) + "%"
        if self.ratio and not 1 / VAST <= value <= VAST:
            return f">{VAST:,}" if value > VAST else f"<{1 / VAST}"
        if self.ratio and value < SMALL_RATIO:
            return f"{value:#.2g}"
        return self._digits(max(-1, min(value, 1)) if self.of_shares else value)

    def texts(self, values: Any) -> list[str]:
        """Write many figures, and those that round alike only once."""
        figures = pd.Series(values).to_numpy(float, na_value=np.nan)
        steps_in_one = self.scale * 10**self.decimals
        with np.errstate(invalid="ignore", over="ignore"):
            steps = figures * steps_in_one
            is_near_a_tie = ~(np.abs(steps % 1 - 0.5) > TIE)
        has_own_digits = self.ratio & ((figures < SMALL_RATIO) | (figures > VAST))
        alike = np.where(is_near_a_tie | has_own_digits, figures, np.rint(steps) / steps_in_one)
        distinct, index = np.unique(alike, return_inverse=True)
        written = np.array([self.text(value) for value in distinct.tolist()], object)
        return list(written[index].tolist())

    def size(self, value: float) -> str:
        """Write a figure whose direction is given in words."""
        return self._replace(signed=False).text(
            1 + abs(value - 1) if self.as_change else abs(value)
        )

    def between(self, low: float, high: float, to: str = " to ") -> str:
        """Write an interval. An end that is absent or vast is open, and two such leave nothing."""
        least, most = (1 / VAST, VAST) if self.ratio else (-math.inf, math.inf)
        has_low, has_high = pd.notna(low) and low > least, pd.notna(high) and high < most
        if has_low and has_high:
            return f"{self.text(low)}{to}{self.text(high)}"
        if has_low:
            return f"at least {self.text(min(low, most))}"
        return f"at most {self.text(max(high, least))}" if has_high else ""

    def _digits(self, value: float) -> str:
        shown = round(self.scale * float(value), self.decimals) + 0  # never a negative zero
        sign = "+" if self.signed and shown else ""
        text = f"{shown:{sign},.{max(self.decimals, 0)}f}"
        return text.rstrip("0").rstrip(".") if self.is_rounded and "." in text else text


def _measures(rate: Measure, gap: Measure, excess: Measure, ratio: Measure) -> dict[str, Measure]:
    """Return a measure for each column, from the four that depend on the kind of outcome."""

    def best(measure: Measure) -> Measure:
        return measure._replace(title=f"{measure.title}, best estimate")

    rate_ratio = ratio._replace(title=f"{rate.title} over that expected")
    percentage = Measure("Gap in %", 1, 100, signed=True, ratio=True, as_change=True)
    return {
        "rank": Measure("Rank", 0),
        "sdd_calibrated": Measure("Disparity score", 2),
        "sdd": Measure("The paper's SDD", 4),
        "e_value": Measure("E-value", 2),
        "rate": rate,
        "gap": gap,
        "adjusted_gap": gap,
        "gap_shrunk": best(gap),
        "excess": excess,
        "excess_shrunk": best(excess),
        "odds_ratio": ratio._replace(title=f"{ratio.title} on its own rows"),
        "odds_ratio_shrunk": best(ratio),
        "rate_ratio": rate_ratio,
        "rate_ratio_shrunk": best(rate_ratio),
        "percentage": percentage._replace(decimals=max(ratio.decimals - 2, 0)),
        "trend": percentage._replace(title=f"Change in the {ratio.title.lower()}"),
    }


def measures_of_events(rate: float, largest_excess: float) -> dict[str, Measure]:
    """Return the measures that suit a yes-or-no outcome. A rare one is counted per 100,000."""
    per = Measure("Rate", 1, 100, unit="%")
    gap = per._replace(title="Gap in percentage points", unit=" points")
    if 0 < rate < RARE:
        per = Measure("Rate", _decimals(100_000 * rate, digits=2), 100_000, unit=" per 100,000")
        gap = per._replace(title="Gap per 100,000")
    # An excess is under 1 where weights are shares of a whole.
    decimals = _decimals(largest_excess, digits=2) if largest_excess < 1 else 0
    excess = Measure("Events beyond those expected", decimals, signed=True)
    odds_ratio = Measure("Odds ratio", 2, ratio=True)
    return _measures(per, gap._replace(signed=True, of_shares=True), excess, odds_ratio)


def measures_of_amounts(
    mean: float, largest_excess: float, unit: str, is_rounded: bool
) -> dict[str, Measure]:
    """Return the measures that suit an amount. `unit` may be empty.

    Hiding small counts rounds gaps and ratios, which then have fewer digits to show.
    """
    per = Measure("Mean", _decimals(mean, digits=3), unit=f" {unit}".rstrip())
    gap = per._replace(
        title=f"Gap in {unit}" if unit else "Gap", signed=True, is_rounded=is_rounded
    )
    decimals = _decimals(largest_excess, digits=3)
    excess = gap._replace(title="Total beyond that expected", decimals=decimals)
    return _measures(
        per, gap, excess, Measure("Ratio of means", 2 if is_rounded else 3, ratio=True)
    )


def _decimals(value: float, digits: int) -> int:
    """Return the decimals that show so many significant digits of a value."""
    if not 0 < value < math.inf:
        return 0
    return max(0, min(digits - 1 - math.floor(math.log10(value)), MOST_DECIMALS))


COUNT = Measure("Count", 0)
MEASURES = measures_of_events(rate=0.5, largest_excess=1)


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Return a table's rows. On a wide one, `to_dict` takes several times as long."""
    names = table.columns.tolist()
    return [dict(zip(names, values, strict=True)) for values in table.to_numpy(object).tolist()]


def with_interval(row: Row, name: str, measure: Measure | None = None, to: str = " to ") -> str:
    if pd.isna(row[name]):
        return HIDDEN
    measure = measure or MEASURES[name]
    value, low, high = (row[column] for column in interval(name))
    return measure.text(value) + bracketed(measure.between(low, high, to))


def if_bounded(row: Row, name: str, measure: Measure, to: str = " to ") -> str:
    """Write a figure with its interval; or nothing, if it is null or could be anything at all."""
    is_bounded = measure.between(row[f"{name}_low"], row[f"{name}_high"])
    return with_interval(row, name, measure, to) if pd.notna(row[name]) and is_bounded else ""


def bracketed(text: str, opening: str = "") -> str:
    return f" ({opening}{text})" if text else ""


def way_of(row: Row, name: str, none: float = 0) -> int:
    """Return 1 or -1 if a figure's interval lies wholly above or below `none`, and else 0."""
    if pd.isna(row[name]):
        return 0
    return int(row[f"{name}_low"] > none) - int(row[f"{name}_high"] < none)


def tested_way(row: Row, level: float = SIGNIFICANT) -> int:
    """Return 1 or -1 if an overall gap is clear, and else 0. Every overall verdict is this one.

    The test is the ratio's. A check has no p-value, and its interval says the same at 0.05.
    As in a place, there is no direction where the difference goes against the ratio.
    """
    name, none = ("odds_ratio", 1) if row["odds_ratio"] >= 0 else ("gap", 0)
    way = way_of(row, name, none)
    if pd.notna(p := row.get("p_value")):
        way = int(np.sign(row[name] - none)) if p < level else 0
    return 0 if way * row["gap"] < 0 else way


def sizes(row: Row, name: str, measure: Measure) -> tuple[str, str]:
    """Write a figure and its interval without the sign that they share: "2.2", "1.4 to 2.9"."""
    value, low, high = (row[column] for column in interval(name))
    near, far = (low, high) if value > int(measure.ratio) else (high, low)
    if pd.isna(far) or not abs(far) < (VAST if measure.ratio else math.inf):
        return measure.size(value), f"at least {measure.size(near)}"
    return measure.size(value), f"{measure.size(near)} to {measure.size(far)}"


def fitted(measure: Measure, row: Row, name: str) -> Measure:
    """Return the measure with the further decimals that a row's narrow interval needs."""
    width = measure.scale * (row[f"{name}_high"] - row[f"{name}_low"])
    return measure._replace(decimals=max(measure.decimals, _decimals(width / 2.5, digits=1)))


def rough(measure: Measure, row: Row, name: str) -> Measure:
    """Return the measure without the digits that a row's wide interval makes meaningless."""
    width = measure.scale * (row[f"{name}_high"] - row[f"{name}_low"])
    if not 1 < width < math.inf:
        return fitted(measure, row, name)
    return measure._replace(decimals=min(measure.decimals, 1 - math.floor(math.log10(width))))


def probability(value: float) -> str:
    if pd.isna(value):
        return HIDDEN
    if not 0.001 <= value <= 0.99:
        return "<0.001" if value < 0.001 else ">0.99"
    # Never rounded up to the threshold that the value is under.
    if value < SIGNIFICANT:
        value = min(value, SIGNIFICANT - 0.001)
    return f"{round(value, 3):.2g}"


def stated(symbol: str, value: float) -> str:
    """Write a probability as in "p = 0.204" or "q < 0.001", or nothing if there is none."""
    if pd.isna(value):
        return ""
    text = probability(value)
    return f"{symbol} {text[0]} {text[1:]}" if text[0] in "<>" else f"{symbol} = {text}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
