"""What may be said of each place. It is decided here alone, and every output words the same.

A gap is *clear* when the place's own rows say so, with false discoveries controlled. Only a clear
gap has a direction, and only if all the place's figures agree on it.
"""

from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, SIGNIFICANT
from sddist.output.findings.subject import Subject

MOSTLY_OWN = 0.5  # the `own_share` below which an estimate rests mostly on other places
REVERSAL_SHARE = 0.25  # a gap the other way is told if it reaches this share of the widest
SLIGHT_ODDS_RATIO = 1.1  # a typical place nearer to 1 than this has no gap to speak of


class Verdict(StrEnum):
    MORE = "more common"
    LESS = "less common"
    MIXED = "mixed"  # the groups clearly differ, but in no one direction
    UNCLEAR = "not clear"
    UNTESTED = "not compared"
    HIDDEN = "hidden"


CLEAR = [Verdict.MORE, Verdict.LESS, Verdict.MIXED]
# The values of `unlike`. They speak of the gap's size, and so cannot contradict its direction.
UNLIKE = {
    "wider": "It is clearly wider than in the typical location.",
    "narrower": "This location clearly has less of the gap that the typical one has.",
    "reversed": "It goes the other way from the typical location's.",
    "different": "Its odds ratio is clearly unlike the typical location's.",
}


def judged(
    rows: pd.DataFrame, curves: pd.DataFrame, typical: float, subject: Subject
) -> pd.DataFrame:
    """Return one group's rows, which have their `evidence`, with the verdict's columns.

    verdict   a `Verdict`
    clear     whether that is one of `CLEAR`
    whom      where along a feature a clear gap is widest, as in "age is high"; else empty
    phrase    the verdict in words that follow "survival is"; empty if nothing was tested
    unlike    a key of `UNLIKE`; else empty
    borrowed  whether the best estimate rests mostly on other places
    """
    clear = rows["evidence"] < SIGNIFICANT
    touched = _touched(rows[clear], curves, subject).reindex(rows.index)
    way = _direction(rows).where(clear, 0)
    way = way.mask(way == -touched["way"], 0)
    conditions = {
        Verdict.HIDDEN: rows["hidden"],
        Verdict.UNTESTED: rows["evidence"].isna(),
        Verdict.UNCLEAR: ~clear,
        Verdict.MORE: way > 0,
        Verdict.LESS: way < 0,
    }
    verdict = pd.Series(_first(conditions, Verdict.MIXED), rows.index)
    return rows.assign(
        verdict=verdict,
        clear=clear,
        whom=touched["whom"].fillna(""),
        phrase=_phrases(verdict, touched, subject),
        unlike=_unlike(rows, way, typical),
        borrowed=rows["own_share"] < MOSTLY_OWN,
    )


def _first(conditions: dict[Any, Any], otherwise: str = "") -> Any:
    """Label each row by the first condition that it meets."""
    return np.select(list(conditions.values()), list(map(str, conditions)), str(otherwise))


def _direction(rows: pd.DataFrame) -> "pd.Series[int]":
    """Return 1 or -1 where the own rows are sure of a direction and no figure goes against it."""
    gap_excludes_zero = rows["adjusted_gap_low"] * rows["adjusted_gap_high"] > 0
    is_sure = (rows["odds_ratio_p"] < SIGNIFICANT) | gap_excludes_zero
    figures = (rows[["odds_ratio", "odds_ratio_shrunk"]] - 1).assign(gap=rows["adjusted_gap"])
    all_above = figures.min(axis="columns") > 0
    all_below = figures.max(axis="columns") < 0
    return (all_above.astype(int) - all_below.astype(int)).where(is_sure, 0)


def _touched(rows: pd.DataFrame, curves: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    """For rows that a feature drives: the widest gap's `way`, `whom` it touches, where it turns."""
    driven = rows.loc[rows["top_driver"] != LEVEL, ["location", "top_driver"]]
    points = curves.merge(driven.reset_index(names="row"), on="location")
    points = points[points["feature"] == points["top_driver"]]
    row, gap = points["row"], points["rate_group"] - points["rate_reference"]

    is_upper = points["value"] > points["value"].groupby(row).transform("median")
    is_date = points["feature"].isin(subject.study.dates)
    halves = _first({"late": is_upper & is_date, "high": is_upper, "early": is_date}, "low")
    points = points.assign(gap=gap, part=points["level"].fillna(pd.Series(halves, points.index)))

    widest = points.loc[gap.abs().groupby(row).idxmax()].set_index("row")
    along_widest = gap * row.map(widest["gap"])
    least = points.loc[along_widest.groupby(row).idxmin()].set_index("row")
    turns = -least["gap"] * widest["gap"] > REVERSAL_SHARE * widest["gap"] ** 2
    return pd.DataFrame(
        {
            "way": np.sign(widest["gap"]),
            "whom": widest["feature"] + " is " + widest["part"],
            "turn": least["part"].where(turns & (least["part"] != widest["part"])),
        }
    )


def _phrases(verdict: "pd.Series[str]", touched: pd.DataFrame, subject: Subject) -> list[str]:
    def phrase(verdict: str, way: float, whom: str, turn: str) -> str:
        if verdict in (Verdict.MORE, Verdict.LESS):
            above_all = f" on the whole, and most of all where {whom}" if whom else ""
            return f"{verdict} for {subject.group}{above_all}"
        if verdict == Verdict.MIXED and whom:
            first, second = ("more", "less") if way > 0 else ("less", "more")
            turned = f", and {second} where it is {turn}" if turn else ""
            return f"{first} common for {subject.group} where {whom}{turned}"
        if verdict == Verdict.MIXED:
            return "not alike for the two groups, though in no one direction"
        if verdict == Verdict.UNCLEAR:
            return f"not clearly different for {subject.group} and {subject.reference}"
        return ""

    parts = (verdict, touched["way"], touched["whom"].fillna(""), touched["turn"].fillna(""))
    return list(map(phrase, *(part.tolist() for part in parts)))


def _unlike(rows: pd.DataFrame, way: "pd.Series[int]", typical: float) -> Any:
    side = rows["versus_typical"].map({"higher": 1.0, "lower": -1.0}).astype(float)
    typical_way = int(typical > SLIGHT_ODDS_RATIO) - int(typical < 1 / SLIGHT_ODDS_RATIO)
    is_toward_no_gap = side == -typical_way
    # An unclear gap far on the other side of 1 is no narrower, and may not be called reversed.
    overshoots = (way == 0) & (np.log(rows["odds_ratio"]) * side > abs(np.log(typical)))
    return _first(
        {
            "different": is_toward_no_gap & overshoots,
            "reversed": (side == way) & is_toward_no_gap,
            "wider": side == way,
            "narrower": (side == -way) | is_toward_no_gap,
        }
    )
