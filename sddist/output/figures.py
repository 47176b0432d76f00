"""How each figure is titled and written. The report's scripts are given this same table."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT, interval

HIDDEN = "hidden"
Row = Mapping[Any, Any]


class Measure(NamedTuple):
    title: str
    decimals: int
    scale: int = 1
    signed: bool = False
    ratio: bool = False  # 1 means no gap, and its axis is logarithmic

    def text(self, value: float) -> str:
        if pd.isna(value):
            return HIDDEN
        if self.ratio and value < 0.1:
            return f"{value:#.2g}"
        shown = round(self.scale * value, self.decimals) + 0  # never a negative zero
        return f"{shown:{'+' * bool(self.signed and shown)},.{self.decimals}f}"


MEASURES = {
    "rank": Measure("Rank", 0),
    "sdd_calibrated": Measure("Disparity score", 2),
    "sdd": Measure("The paper's SDD", 4),
    "adjusted_gap": Measure("Adjusted gap (percentage points)", 1, 100, signed=True),
    "odds_ratio_shrunk": Measure("Odds ratio", 2, ratio=True),
    "odds_ratio": Measure("Odds ratio on its own rows", 2, ratio=True),
    "rate": Measure("Rate (%)", 1, 100),
}


def with_interval(
    row: Row, name: str, measure: Measure | None = None, between: str | None = None
) -> str:
    if pd.isna(row[name]):
        return HIDDEN
    measure = measure or MEASURES[name]
    value, low, high = (measure.text(row[column]) for column in interval(name))
    return f"{value} ({low}{between or (', ' if measure.signed else '-')}{high})"


def points_for(low: float, high: float) -> Measure:
    """Return the measure of a gap, with the further decimals that a narrow interval earns."""
    width = 100 * (high - low)
    decimals = min(3, max(1, 1 - round(math.log10(width)))) if width > 0 else 1
    return MEASURES["adjusted_gap"]._replace(decimals=decimals)


def probability(value: float) -> str:
    if math.isnan(value):
        return HIDDEN
    if not 0.001 <= value <= 0.99:
        return "<0.001" if value < 0.001 else ">0.99"
    # Never rounded up to the threshold that the value is under.
    return f"{min(value, SIGNIFICANT - 0.001) if value < SIGNIFICANT else value:.3f}"


def stated(symbol: str, value: float) -> str:
    """Write a probability as in "p = 0.204" or "q < 0.001"."""
    text = probability(value)
    return f"{symbol} {text[0]} {text[1:]}" if text[0] in "<>" else f"{symbol} = {text}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
