"""Whether locations differ, and where the gap is largest: which way, for whom, and how surely."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, SIGNIFICANT, score_size
from sddist.output import wording
from sddist.output.figures import Row, counted, stated
from sddist.output.findings.subject import Subject, more_or_less
from sddist.output.suppression import Shown

NAMED = 3
TURNS = 0.25  # a gap the other way is told if it reaches this share of the widest


class Largest(NamedTuple):
    row: Row
    name: str
    direction: str  # as in "less common for Black where age is high"


class Places(NamedTuple):
    lead: str
    remarks: list[str]
    order_is_noise: bool
    largest: list[Largest]


def describe_places(rows: pd.DataFrame, summary: Row, shown: Shown, subject: Subject) -> Places:
    ranked = rows[rows["status"] == "ok"]
    if ranked.empty:
        lead = "The data sets are too small to score." if subject.is_pair else None
        return Places(lead or "No location has enough rows to be ranked.", [], False, [])
    if subject.is_pair:
        return Places(_pair_verdict(ranked.iloc[0].to_dict()), [], False, [])

    rank_by, direction = shown.options["rank_by"], shown.options["direction"]
    by_odds = rank_by == "odds_ratio"
    one_grade = by_odds and ranked["grade"].nunique() == 1
    is_noise = len(ranked) > 1 and (one_grade or not summary["locations_differ"])
    clear = ranked[ranked["evidence"] < SIGNIFICANT]
    remarks = [*_standouts(ranked, summary), *_evidence(ranked, len(clear))]
    if by_odds:
        clear = clear[score_size(clear["odds_ratio_shrunk"], rank_by, direction) > 1]
    # Where the order is noise, names would single out the largest places and not the worst.
    named = [] if is_noise else clear.head(NAMED).to_dict("records")
    largest = [
        Largest(
            row,
            wording.spelled(row["name"], shown.options["location"], " "),
            _direction(row, shown.curves, by_odds, subject),
        )
        for row in named
    ]
    return Places(_spread(summary, one_grade), remarks, is_noise, largest)


def _spread(summary: Row, one_grade: bool) -> str:
    if summary["ranked"] == 1:
        return "Only one location is ranked, so there is no order to read."
    p = summary["heterogeneity_p"]
    test = "" if math.isnan(p) else f" ({stated('p', p)})"
    if not summary["locations_differ"]:
        return f"The locations don't differ by more than noise{test}, so their order means little."
    but = ", but their odds ratios share one grade, so their order means little" * one_grade
    return f"The locations differ from one another by more than noise{test}{but}."


def _standouts(ranked: pd.DataFrame, summary: Row) -> Iterator[str]:
    counts = ranked["versus_typical"].value_counts()
    if sides := [f"{side} in {counts[side]:,}" for side in ("higher", "lower") if side in counts]:
        opening = "Against" if summary["locations_differ"] else "Even so, against"
        how = wording.listed(sides)
        yield f"{opening} the typical location, the odds ratio is clearly {how} of them."


def _evidence(ranked: pd.DataFrame, clear: int) -> Iterator[str]:
    """Count only what is shown: the table then agrees, and subtraction finds no hidden verdict."""
    hidden = int(ranked["hidden"].sum())
    judged = len(ranked) - hidden
    noun = "location" if hidden else "ranked location"
    if judged == 1:
        has = "has" if clear else "does not have"
        yield f"One {noun} can be judged, and it {has} a clear difference between the groups."
    elif clear:
        where = f"all {judged:,}" if clear == judged else f"{clear:,} of the {judged:,}"
        yield f"The groups clearly differ in {where} {noun}s{' shown' * bool(hidden)}."
    elif judged:
        yield "No single location has enough evidence of its own to show a difference."
    if hidden:
        what = (
            "rank and evidence" if ranked.loc[ranked["hidden"], "rank"].isna().all() else "evidence"
        )
        yield (
            f"Small counts hide the {what} of {counted(hidden, 'ranked location')}, where the gap "
            "may be the largest."
        )


def _direction(row: Row, curves: pd.DataFrame, by_odds: bool, subject: Subject) -> str:
    if not by_odds and row["top_driver"] != LEVEL:
        own = curves[(curves["location"] == row["location"]) & (curves["group"] == row["group"])]
        if (own["feature"] == row["top_driver"]).any():
            return _whom(own, subject)
        return f"the gap changes with {row['top_driver']}"
    for name, no_gap in (("odds_ratio", 1), ("adjusted_gap", 0)):
        low, high = row[f"{name}_low"] - no_gap, row[f"{name}_high"] - no_gap
        if low * high > 0:
            return f"{more_or_less(low)} common for {subject.group}"
    return "no one direction is clear"


def _whom(curve: pd.DataFrame, subject: Subject) -> str:
    """Say where along its top driver the gap is widest, and where it turns round, if it does."""
    feature, values = curve["feature"].iloc[0], curve["value"]
    gaps = (curve["rate_group"] - curve["rate_reference"]).to_numpy()
    low, high = ("early", "late") if feature in subject.dates else ("low", "high")
    halves = np.where(values > values.dropna().median(), high, low)
    whom = np.where(curve["level"].isna(), halves, curve["level"])

    widest = abs(gaps).argmax()
    gap, turned = gaps[widest], (gaps * gaps[widest]).argmin()
    way, where = f"{more_or_less(gap)} common for {subject.group}", f"{feature} is {whom[widest]}"
    if gaps[turned] * gap < -TURNS * gap**2 and whom[turned] != whom[widest]:
        return f"{way} where {where}, and {more_or_less(-gap)} where it is {whom[turned]}"
    return f"{way}{', above all' * bool(gaps[turned] * gap >= 0)} where {where}"


def _pair_verdict(row: Row) -> str:
    if row["hidden"]:
        return "The evidence is hidden, since it would reveal a small count."
    if row["q_value"] < SIGNIFICANT:
        return "The outcome works differently in the two data sets, by more than noise."
    if row["adjusted_gap_low"] * row["adjusted_gap_high"] > 0:
        return (
            "A broader test, of every way in which the outcome could work differently, does not "
            "rule out noise, so the evidence is mixed."
        )
    return "The two data sets don't differ by more than noise in how the outcome works."
