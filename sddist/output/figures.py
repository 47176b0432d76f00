"""How each figure is titled and written. The report's scripts are given this same table."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT, interval

HIDDEN = "hidden"
MOST_DECIMALS = 4
Row = Mapping[Any, Any]


class Measure(NamedTuple):
    title: str
    decimals: int
    scale: int = 1
    signed: bool = False
    ratio: bool = False  # 1 means no gap, and its axis is logarithmic
    unit: str = ""  # as it follows a figure, with its space

    def text(self, value: float) -> str:
        if pd.isna(value):
            return HIDDEN
        if self.ratio and value < 0.1:
            return f"{value:#.2g}"
        shown = round(self.scale * value, self.decimals) + 0  # never a negative zero
        sign = "+" if self.signed and shown else ""
        return f"{shown:{sign},.{self.decimals}f}"

    def size(self, value: float) -> str:
        """Write a figure whose direction is given in words."""
        return self._replace(signed=False).text(abs(value))


MEASURES = {
    "rank": Measure("Rank", 0),
    "sdd_calibrated": Measure("Disparity score", 2),
    "sdd": Measure("The paper's SDD", 4),
    "adjusted_gap": Measure("Gap in percentage points", 1, 100, signed=True, unit=" points"),
    "excess": Measure("Cases beyond those expected", 0, signed=True),
    "odds_ratio_shrunk": Measure("Odds ratio, best estimate", 2, ratio=True),
    "odds_ratio": Measure("Odds ratio on its own rows", 2, ratio=True),
    "rate_ratio": Measure("Rate ratio", 2, ratio=True),
    "e_value": Measure("E-value", 2),
    "rate": Measure("Rate", 1, 100, unit="%"),
}
RARE = 0.01  # under this rate, percentages are all zeros


def measures_for(rate: float, largest_excess: float) -> dict[str, Measure]:
    """Return the measures that suit a result. A rare outcome is counted per 100,000."""
    measures = dict(MEASURES)
    if 0 < rate < RARE:
        decimals = max(0, -4 - math.floor(math.log10(rate)))
        measures["rate"] = per = Measure("Rate", decimals, 100_000, unit=" per 100,000")
        measures["adjusted_gap"] = per._replace(title="Gap per 100,000", signed=True)
    if 0 < largest_excess < 1:  # as under weights that are shares of a whole
        decimals = min(MOST_DECIMALS, 1 - math.floor(math.log10(largest_excess)))
        measures["excess"] = measures["excess"]._replace(decimals=decimals)
    return measures


def with_interval(
    row: Row, name: str, measure: Measure | None = None, between: str = " to "
) -> str:
    if pd.isna(row[name]):
        return HIDDEN
    measure = measure or MEASURES[name]
    value, low, high = (measure.text(row[column]) for column in interval(name))
    return f"{value} ({low}{between}{high})"


def before_and_now(row: Row, name: str, measure: Measure | None = None) -> str:
    measure = measure or MEASURES[name]
    figures = (row[f"{name}_before"], row[name])
    return " → ".join("none" if pd.isna(value) else measure.text(value) for value in figures)


def excludes_zero(row: Row, name: str) -> bool:
    return bool(row[f"{name}_low"] * row[f"{name}_high"] > 0)


def sizes(row: Row, name: str, measure: Measure) -> tuple[str, str]:
    """Write a clear figure and its interval without their sign: "2.2" and "1.4 to 2.9"."""
    value, *ends = (row[column] for column in interval(name))
    near, far = sorted(ends, key=abs)
    return measure.size(value), f"{measure.size(near)} to {measure.size(far)}"


def fitted(measure: Measure, row: Row, name: str) -> Measure:
    """Return the measure with the further decimals that a row's narrow interval needs."""
    width = measure.scale * (row[f"{name}_high"] - row[f"{name}_low"])
    needed = -math.floor(math.log10(width / 2.5)) if 0 < width < math.inf else 0
    return measure._replace(decimals=max(measure.decimals, min(needed, MOST_DECIMALS)))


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
    """Write a probability as in "p = 0.204" or "q < 0.001"."""
    text = probability(value)
    return f"{symbol} {text[0]} {text[1:]}" if text[0] in "<>" else f"{symbol} = {text}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
