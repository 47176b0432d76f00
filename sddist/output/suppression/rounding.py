"""Shareable figures carry the digits that a reader needs, and no more.

With all of its digits, any figure that depends on a hidden count would give it away to someone
who tries each value.
"""

from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, for_amounts, interval

# The decimals of each estimate and its interval. A narrow interval earns more.
RATIOS = [
    "odds_ratio",
    "odds_ratio_shrunk",
    "typical_odds_ratio",
    "rate_ratio",
    "rate_ratio_shrunk",
]
RATIOS += [for_amounts(name) for name in RATIOS]
GAPS = ["gap", "adjusted_gap", "gap_shrunk", "gap_trend"]
ONLY_EARNED = -np.inf  # for a figure whose unit could be of any size
DECIMALS = {
    **dict.fromkeys([*RATIOS, "sdd_calibrated", "shared_level"], 2),
    **dict.fromkeys([*GAPS, "trend"], 3),
    **dict.fromkeys(["excess", "excess_shrunk"], ONLY_EARNED),
}
SHARES = ("own_share", "share")
SMALLEST_PROBABILITY = 0.0001

Figures = Any  # a Series of floats


def of_places(table: pd.DataFrame, is_amount: bool) -> pd.DataFrame:
    return _rounded(table, is_amount, probability_digits=2)


def of_pool(table: pd.DataFrame, is_amount: bool) -> pd.DataFrame:
    """A pooled p-value moves with a single event, long after the estimates have ceased to."""
    return _rounded(table, is_amount, probability_digits=1)


def rate(rates: Figures, is_amount: bool, digits: int = 3) -> Figures:
    """Keep these significant digits of a mean, or of the rarer outcome's rate."""
    sizes = rates if is_amount else np.minimum(rates, 1 - rates)
    return _to_decimals(rates, _significant(sizes, digits))


def _rounded(table: pd.DataFrame, is_amount: bool, probability_digits: int) -> pd.DataFrame:
    figures = table.select_dtypes("float").drop(columns="period", errors="ignore")
    rounded = {}
    for estimate in DECIMALS.keys() & set(figures):
        fewest = ONLY_EARNED if is_amount and estimate in GAPS else DECIMALS[estimate]
        decimals = np.fmax(_earned_decimals(figures, estimate), fewest)
        for name in figures.columns.intersection(list(interval(estimate))):
            rounded[name] = _to_decimals(figures[name], decimals)
        if estimate.endswith("gap") and "raw_gap" in figures:
            rounded["raw_gap"] = _to_decimals(figures["raw_gap"], _raw_decimals(figures, decimals))
    for name in figures.columns.difference(list(rounded)):
        rounded[name] = _alone(name, figures[name], is_amount, probability_digits)
    return table.assign(**rounded)


def _alone(name: str, values: Figures, is_amount: bool, probability_digits: int) -> Figures:
    """Round a figure that has no interval."""
    if name.endswith(("p_value", "q_value", "_p", "_q")):
        return _probability(values, probability_digits)
    if name.startswith("rate_"):
        return rate(values, is_amount)
    if name.startswith("e_value") or name in SHARES:
        return values.round(2)
    return _to_decimals(values, _significant(values, 2))


def _earned_decimals(figures: pd.DataFrame, estimate: str) -> Figures:
    """Return the decimals at which one unit is from a third to a thirtieth of the interval."""
    value, low, high = (figures.get(name, figures[estimate]) for name in interval(estimate))
    width = (high - low).where(high > low)
    earned = (1 - np.log10(width).round()).fillna(_significant(value, 2))
    if estimate in RATIOS:
        earned = np.fmax(earned, _significant(low.where(low > 0, value), 2))
    return earned


def _raw_decimals(figures: pd.DataFrame, gap_decimals: Figures) -> Figures:
    """A rare outcome needs more decimals, even where the gap has no interval to earn them."""
    return np.fmax(gap_decimals, _significant(figures["rate_group"], 2))


def _probability(values: Figures, digits: int) -> Figures:
    """Never round up to the threshold that a value is under."""
    values = values.clip(lower=SMALLEST_PROBABILITY)
    decimals = _significant(values, digits)
    rounded = _to_decimals(values, decimals)
    just_under = _to_decimals(SIGNIFICANT - 10.0**-decimals, decimals)
    return rounded.mask((values < SIGNIFICANT) & (rounded >= SIGNIFICANT), just_under)


def _significant(values: Figures, digits: int) -> Figures:
    """Return the decimals that leave these significant digits; NaN for zero and infinity."""
    sizes = values.abs()
    return digits - 1 - np.floor(np.log10(sizes.where((sizes > 0) & (sizes < np.inf))))


def _to_decimals(values: Figures, decimals: Figures) -> Figures:
    rounded = values.copy()
    for count in decimals[np.isfinite(decimals)].unique():
        rounded = rounded.mask(decimals == count, values.round(int(count)))
    return rounded + 0.0  # never a negative zero
