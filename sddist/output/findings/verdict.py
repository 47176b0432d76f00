"""What may be said of each place. It is decided here alone, and every output words the same.

A gap is *clear* when the place's own rows say so, with false discoveries controlled. Only a clear
gap has a direction, and that too rests on the place's own rows alone.
"""

from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import LEVEL, SIGNIFICANT, interval
from sddist.output import wording
from sddist.output.figures import Row, bracketed, stated
from sddist.output.findings.gap import GapFinding
from sddist.output.findings.subject import Study, Subject

MOSTLY_OWN = 0.5  # the `own_share` below which an estimate rests mostly on other places
BARELY_OWN = 0.01  # and below which an unranked place's is theirs altogether
REVERSAL_SHARE = 0.25  # a gap the other way is told if it reaches this share of the widest
SLIGHT_RATIO = 1.1  # a typical place nearer to 1 than this has no gap to speak of
# Each figure that is pulled toward similar places, and the overall one that it is for a lone place.
SHRUNKEN = {
    "odds_ratio_shrunk": "odds_ratio",
    "gap_shrunk": "gap",
    "excess_shrunk": "excess",
    "rate_ratio_shrunk": "rate_ratio",
}
OWN = {"odds_ratio": "odds_ratio", "adjusted_gap": "gap", "excess": "excess"}
NOT_COMPARED = ["group_absent", "odd_records"]  # statuses


class Verdict(StrEnum):
    MORE = "more common"
    LESS = "less common"
    MIXED = "mixed"  # the groups clearly differ, but in no clear direction
    UNCLEAR = "not clear"
    UNTESTED = "not compared"
    HIDDEN = "hidden"


VERDICT_ORDER = list(Verdict)
CLEAR = [Verdict.MORE, Verdict.LESS, Verdict.MIXED]
WAYS = {Verdict.MORE: 1, Verdict.LESS: -1}
# The values of `unlike`. They speak of the gap's size, and so cannot contradict its direction.
UNLIKE = {
    "wider": "The gap is clearly wider here than in the typical location.",
    "narrower": "This location clearly has less of the gap that the typical one has.",
    "reversed": "The gap here goes the other way from the typical location's.",
    "different": "The gap here is clearly unlike the typical location's.",
}


def verdict_texts(study: Study) -> dict[Verdict, str]:
    texts = {verdict: verdict.value for verdict in Verdict}
    return texts | {verdict: study.words.way(way) for verdict, way in WAYS.items()}


def judged(
    rows: pd.DataFrame, curves: pd.DataFrame, typical: float, subject: Subject, level: float
) -> pd.DataFrame:
    """Return one group's rows, which have their `evidence`, with the verdict's columns.

    verdict    a `Verdict`, which `verdict_text` words
    clear      whether that is one of `CLEAR`
    way        1 or -1 if it has a direction, and else 0
    whom       where along a feature a clear gap is widest, as in "age is high"; else empty
    phrase     the verdict in words that follow "survival is"; empty if nothing was tested
    unlike     a key of `UNLIKE`; else empty
    estimated  whether it has a best estimate. One that is wholly borrowed is made null
    borrowed   whether that rests mostly on other places
    """
    clear = rows["evidence"] < level
    way = _own_direction(rows, subject.study).where(clear, 0)
    rows = _without_wholly_borrowed(rows, subject.study)
    return _worded(rows.assign(clear=clear, way=way), curves, typical, subject)


def is_lone(rows: pd.DataFrame) -> bool:
    """Tell whether the groups are compared in just one place, which is then the whole table."""
    return bool((~rows["status"].isin(NOT_COMPARED)).sum() == 1)


def judged_alone(rows: pd.DataFrame, gap: GapFinding, last: Row, subject: Subject) -> pd.DataFrame:
    """Do the same for a lone place, whose figures and verdict are the overall ones, `last`."""
    is_it = ~rows["status"].isin(NOT_COMPARED) & ~rows["hidden"]
    figures = {"rate_expected": last["rate_expected"], "own_share": 1, "evidence": last["p_value"]}
    for own, overall in (OWN | SHRUNKEN).items():
        figures |= {a: last[b] for a, b in zip(interval(own), interval(overall), strict=True)}
    rows = rows.assign(**{name: rows[name].mask(is_it, value) for name, value in figures.items()})
    rows = rows.assign(clear=is_it & gap.is_clear, way=is_it * gap.way)
    return _worded(rows, None, np.nan, subject, tested=is_it)


def told(row: Row) -> list[str]:
    """Return all that a place's panel says in sentences."""
    parts = ("verdict_sentence", "unlike_text", "course_text", "borrowed_text")
    return [row[part] for part in parts if row[part]]


def _worded(
    rows: pd.DataFrame,
    curves: pd.DataFrame | None,
    typical: float,
    subject: Subject,
    tested: "pd.Series[bool] | None" = None,
) -> pd.DataFrame:
    """Word rows that have their `clear` and their `way`."""
    study, way = subject.study, rows["way"]
    conditions = {
        Verdict.HIDDEN: rows["hidden"],
        Verdict.UNTESTED: rows["evidence"].isna() if tested is None else ~tested,
        Verdict.UNCLEAR: ~rows["clear"],
        Verdict.MORE: way > 0,
        Verdict.LESS: way < 0,
    }
    verdict = pd.Series(_first(conditions, Verdict.MIXED), rows.index)
    touched = _touched(rows, curves, study).reindex(rows.index)
    # The curves are shrunken, so they may not gainsay a direction.
    whom = touched["whom"].mask(touched["way"] == -way).fillna("")
    parts = (verdict, touched["way"], whom, touched["turn"].fillna(""))
    phrases = list(map(partial(_phrase, subject=subject), *(part.tolist() for part in parts)))

    symbol = "q" if study.location and tested is None else "p"
    tests = {value: stated(symbol, value) for value in rows["evidence"].dropna().unique()}
    evidence = [tests.get(value, "") for value in rows["evidence"].tolist()]
    unlike = _unlike(rows, typical)
    estimated = rows["odds_ratio_shrunk"].notna()
    borrowed = estimated & (rows["own_share"] < MOSTLY_OWN)
    return rows.assign(
        verdict=verdict,
        verdict_text=verdict.map(verdict_texts(study)),
        whom=whom,
        phrase=phrases,
        evidence_text=evidence,
        verdict_sentence=[
            _sentence(*each, study)
            for each in zip(verdict.tolist(), phrases, evidence, strict=True)
        ],
        unlike=unlike,
        unlike_text=[UNLIKE.get(kind, "") for kind in unlike.tolist()],
        estimated=estimated,
        borrowed=borrowed,
        borrowed_text=np.where(borrowed, wording.BORROWED, ""),
    )


def _first(conditions: dict[Any, Any], otherwise: str = "") -> Any:
    """Label each row by the first condition that it meets."""
    return np.select(list(conditions.values()), list(map(str, conditions)), str(otherwise))


def _own_direction(rows: pd.DataFrame, study: Study) -> "pd.Series[int]":
    """Return 1 or -1 where the own rows are sure of a direction and no own figure is against it."""
    gap_excludes_zero = rows["adjusted_gap_low"] * rows["adjusted_gap_high"] > 0
    # Without features, a gap has no way to differ between people.
    is_sure = (rows["odds_ratio_p"] < SIGNIFICANT) | gap_excludes_zero | (not study.features)
    figures = np.column_stack([rows["odds_ratio"] - 1, rows["adjusted_gap"]])
    agreed = (np.fmin(*figures.T) > 0).astype(int) - (np.fmax(*figures.T) < 0).astype(int)

    # Where only one side has events, the gap can go but one way, for anyone.
    group, reference = (rows[f"events_{side}"].astype(float) for side in ("group", "reference"))
    one_sided = ((group > 0) & (reference == 0)).astype(int) - ((group == 0) & (reference > 0))
    return one_sided.where(one_sided != 0, agreed * is_sure)


def _without_wholly_borrowed(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Blank the estimates of places whose own rows say nothing: no events, or nothing else."""
    events = (rows["events_group"] + rows["events_reference"]).astype(float)
    size = (rows["n_group"] + rows["n_reference"]).astype(float)
    is_constant = (events == 0) | ((events == size) & (not study.is_amount))
    is_mute = is_constant | ((rows["own_share"] < BARELY_OWN) & rows["rank"].isna())
    if not is_mute.any():
        return rows
    borrowed = [column for name in (*SHRUNKEN, "trend") for column in interval(name)]
    return rows.assign(**{name: rows[name].mask(is_mute) for name in borrowed})


def _touched(rows: pd.DataFrame, curves: pd.DataFrame | None, study: Study) -> pd.DataFrame:
    """For clear gaps that a feature drives: the widest's `way`, `whom` it touches, its `turn`."""
    driven = rows.loc[rows["clear"] & (rows["top_driver"] != LEVEL), ["location", "top_driver"]]
    if curves is None or curves.empty or driven.empty:
        return pd.DataFrame({"way": [], "whom": [], "turn": []}).astype({"whom": str, "turn": str})
    points = curves.merge(driven.reset_index(names="row"), on="location")
    points = points[points["feature"] == points["top_driver"]]
    points = points.dropna(subset=["rate_group", "rate_reference"])
    row, gap = points["row"], points["rate_group"] - points["rate_reference"]

    is_upper = points["value"] > points["value"].groupby(row).transform("median")
    is_date = points["feature"].isin(study.dates)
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


def _phrase(verdict: Verdict, widest_way: float, whom: str, turn: str, subject: Subject) -> str:
    words, group = subject.study.words, subject.group
    if verdict in WAYS:
        above_all = f" on the whole, and most of all where {whom}" if whom else ""
        return f"{words.way(WAYS[verdict])} for {group}{above_all}"
    if verdict == Verdict.MIXED and whom:
        turned = f", and {words.way(-widest_way)} where it is {turn}" if turn else ""
        return f"{words.way(widest_way)} for {group} where {whom}{turned}"
    if verdict == Verdict.MIXED:
        return "not alike for the two groups, though in no clear direction"
    if verdict == Verdict.UNCLEAR:
        return f"not clearly different for {group} and {subject.reference}"
    return ""


def _sentence(verdict: Verdict, phrase: str, evidence: str, study: Study) -> str:
    if verdict == Verdict.HIDDEN:
        return "The figures here are hidden, since they would reveal a small count."
    if verdict == Verdict.UNTESTED:
        return "The groups are not compared here."
    clearly = "" if verdict == Verdict.UNCLEAR else "The gap is clear: "
    return wording.capitalised(f"{clearly}here, {study.event} is {phrase}{bracketed(evidence)}.")


def _unlike(rows: pd.DataFrame, typical: float) -> Any:
    side = rows["versus_typical"].map({"higher": 1.0, "lower": -1.0}).astype(float)
    way, own = rows["way"], np.log(rows["odds_ratio"].where(rows["odds_ratio"] > 0))
    typical_way = int(typical > SLIGHT_RATIO) - int(typical < 1 / SLIGHT_RATIO)
    is_toward_no_gap = side == -typical_way
    # An unclear gap far on the other side of 1 is no narrower, and may not be called reversed.
    overshoots = (way == 0) & (own * side > abs(np.log(typical)))
    return _first(
        {
            "different": is_toward_no_gap & overshoots,
            "reversed": (side == way) & is_toward_no_gap,
            "wider": side == way,
            "narrower": (side == -way) | is_toward_no_gap,
        }
    )
