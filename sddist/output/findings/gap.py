"""How large the gap is over the whole table: as a difference, as a count, and as a ratio."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT, interval
from sddist.output import wording
from sddist.output.figures import (
    HIDDEN,
    Measure,
    Row,
    bracketed,
    fitted,
    if_bounded,
    rough,
    rows_of,
    sizes,
    stated,
    tested_way,
    way_of,
)
from sddist.output.findings.explanation import Rung, explain, ladder
from sddist.output.findings.subject import Study, Subject

INTERVAL = "95% interval "
AGREEMENT = 0.15  # within which a percentage and a difference are called the same gap


class GapFinding(NamedTuple):
    lead: str
    steps: Mapping[str, Row]  # rows of `overall` by their titles
    points: Measure  # how its gaps are written
    last: Row | None = None  # the figures to quote: the last step's, and never another's
    lacking: str = ""  # why there are none, in a few words
    way: int = 0  # 1 or -1 if the gap is clear
    clearness: float = 0  # see `clearness`
    people: str = ""
    ratios: str = ""  # it ends with the disagreement
    disagreement: str = ""  # between the gap and the ratio
    explanation: str = ""
    unmeasured: str = ""
    ladder: tuple[Rung, ...] = ()

    @property
    def is_clear(self) -> bool:
        return self.way != 0


def describe_gap(
    overall: pd.DataFrame, explained: pd.DataFrame, meet: bool, subject: Subject, level: float
) -> GapFinding:
    """`meet` says whether any location holds both groups."""
    study, titles = subject.study, _titles(subject.study)
    # A hidden step keeps its line. One that could not be computed has none.
    rows = {row["step"]: row for row in rows_of(overall) if _has_line(row, study)}
    steps = {title: rows[step] for step, title in titles.items() if step in rows}
    points, last = study.measures["gap"], rows.get(list(titles)[-1])
    if overall.empty:
        return GapFinding("This result has no overall figure.", {}, points)
    if last is None:
        lead, lacking = _why_none(meet, subject)
        return GapFinding(lead, steps, points, lacking=lacking)
    if last["hidden"]:
        hidden = "The overall gap is hidden, since it would reveal a small count."
        return GapFinding(hidden, steps, points, lacking=HIDDEN)

    points = fitted(points, last, "gap")
    way = tested_way(last, level)
    parts = explained.dropna(subset="gap").sort_values("gap", key=abs, ascending=False)
    rungs = ladder(rows, titles, parts, points, study)
    return GapFinding(
        _lead(last, way, points, subject) if way else _unclear_lead(last, points, subject),
        steps,
        points,
        last,
        way=way,
        clearness=clearness(last),
        people=_people(last, way, points, subject),
        ratios=wording.paragraph(_ratios(last, study), _disagreement(last, study)),
        disagreement=_disagreement(last, study),
        explanation=explain(rungs, points, study),
        unmeasured=_unmeasured(last, study) if way and way == way_of(last, "gap") else "",
        ladder=tuple(rungs),
    )


def is_told_as_ratio(row: Row, study: Study) -> bool:
    """An amount's gap is, since a long tail blurs its difference far more than its ratio."""
    return study.is_amount and _has_bounded_ratio(row)


def clearness(row: Row) -> float:
    """Return the gap's size, in units of its distance to its interval's end that is toward none."""
    if _has_bounded_ratio(row):
        gap, low, high = (math.log(row[name]) for name in interval("odds_ratio"))
    else:
        gap, low, high = (row[name] for name in interval("gap"))
    margin = gap - low if gap > 0 else high - gap
    return float(abs(gap) / margin) if margin > 0 else 0


def _has_bounded_ratio(row: Row) -> bool:
    return all(0 < row[name] < math.inf for name in interval("odds_ratio"))


def beyond_expected(row: Row, name: str, study: Study) -> str:
    """Word an excess: "a search occurred about 79 more times than expected (51 to 107)"."""
    measure = rough(study.measures[name], row, name)
    if way_of(row, name):
        between = sizes(row, name, measure)[1]
    else:
        between = measure.between(row[f"{name}_low"], row[f"{name}_high"])
    size, is_more = measure.size(row[name]) + measure.unit, row[name] > 0
    if study.is_amount:
        text = f"the total is about {size} {'more' if is_more else 'less'}"
    else:
        text = f"{study.event} occurred about {size} {'more' if is_more else 'fewer'} times"
    return f"{text} than expected{', weighted' if study.weight else ''}{bracketed(between)}"


def _titles(study: Study) -> dict[str, str]:
    """Return the steps that say something new in this study. The last is the finding."""
    titles = {"raw": "Raw"}
    if study.location:
        titles["within_location"] = "Same location"
    if study.features or (study.period and not study.location):
        titles["adjusted"] = "Adjusted"
    return titles


def _has_line(row: Row, study: Study) -> bool:
    # Earlier releases could store an expected rate outside 0 to 1, where a fit had failed.
    expected = row["rate_expected"]
    is_impossible = expected < 0 or (expected > 1 and not study.is_amount)
    return bool(row["hidden"] or (pd.notna(row["gap"]) and not is_impossible))


def _why_none(meet: bool, subject: Subject) -> tuple[str, str]:
    opening = (
        f"No like-for-like gap is given for {subject.group} against {subject.reference}, since"
    )
    if subject.study.location and not meet:
        return f"{opening} no {subject.study.location} has both.", "no shared location"
    return f"{opening} too few of their rows are alike, or the fit failed.", "could not be fitted"


def _against(subject: Subject) -> str:
    return f"for {subject.group} than for {subject.reference}{subject.study.held_equal}"


def _spelled_unit(points: Measure) -> str:
    return " percentage points" if points.of_shares and points.unit == " points" else points.unit


def _lead(last: Row, way: int, points: Measure, subject: Subject) -> str:
    study, more = subject.study, subject.study.words.way(way)
    if not is_told_as_ratio(last, study):
        if way_of(last, "gap") != way:
            verdict = f"is {more} {_against(subject)}, going by the {study.words.ratio}"
            return f"{study.overall}, {study.event} {verdict}: {_both(last, points, study)}."
        size, between = sizes(last, "gap", points)
        gap = f"{size}{_spelled_unit(points)} {more}"
        return f"{study.overall}, {study.event} is {gap} {_against(subject)} ({INTERVAL}{between})."
    share, between = sizes(last, "odds_ratio", study.measures["percentage"])
    # The ratio and the difference weigh the rows differently, so one need not be the other.
    implied = (last["odds_ratio"] - 1) * last["rate_expected"]
    is_same = abs(last["gap"] - implied) < AGREEMENT * abs(implied)
    size = f", or about {points.size(last['gap'])}{points.unit}," if is_same else ""
    gap = f"{share} {more} ({INTERVAL}{between}){size}"
    return f"{study.overall}, {study.event} is on average {gap} {_against(subject)}."


def _unclear_lead(last: Row, points: Measure, subject: Subject) -> str:
    study, words = subject.study, subject.study.words
    either = f"{words.more} or {words.less}" if study.is_amount else "more or less common"
    allowing = ", given the number of outcomes" if tested_way(last) else ""
    if _disagreement(last, study):
        figures = _both(last, points, study)
    elif is_told_as_ratio(last, study):
        figures = f"the gap is {_with_interval(last, 'odds_ratio', study.measures['percentage'])}"
    else:
        figures = f"the gap is {_with_interval(last, 'gap', points)}"
    verdict = f"not clearly {either} {_against(subject)}{allowing}"
    return f"{study.overall}, {study.event} is {verdict}: {figures}."


def _with_interval(last: Row, name: str, measure: Measure) -> str:
    between = measure.between(last[f"{name}_low"], last[f"{name}_high"])
    return measure.text(last[name]) + _spelled_unit(measure) + bracketed(between, INTERVAL)


def _both(last: Row, points: Measure, study: Study) -> str:
    """Give the ratio beside a gap whose own interval would gainsay the verdict."""
    gap = f"the gap is {_with_interval(last, 'gap', points)}"
    ratio = if_bounded(last, "odds_ratio", study.measures["odds_ratio"])
    return f"the {study.words.ratio} is {ratio}, and {gap}" if ratio else gap


def _people(last: Row, way: int, points: Measure, subject: Subject) -> str:
    if pd.isna(last["rate_group"]) or pd.isna(last["rate_expected"]):
        return ""
    study = subject.study
    rate = study.measures["rate"]._replace(decimals=points.decimals)
    own, expected = (rate.text(last[name]) + rate.unit for name in ("rate_group", "rate_expected"))
    against = (
        f"an expected {expected}" if study.held_equal else f"{expected} for {subject.reference}"
    )
    text = f"The {study.words.rate} for {subject.group} is {own} against {against}"
    if way and way_of(last, "excess") == way:
        return f"{text}: {beyond_expected(last, 'excess', study)}."
    return f"{text}."


def _ratios(last: Row, study: Study) -> str:
    titles = {} if study.is_amount else {"rate_ratio": "rate ratio"}
    figures = [
        f"the {title} is {figure}"
        for name, title in (titles | {"odds_ratio": study.words.ratio}).items()
        if (figure := if_bounded(last, name, study.measures[name]))
    ]
    if not figures:
        return ""
    test: str = f", with {stated('p', last['p_value'])}" if pd.notna(last["p_value"]) else ""
    return f"{wording.capitalised(' and '.join(figures))}{test}."


def _disagreement(last: Row, study: Study) -> str:
    """Explain a gap and a ratio that do not say the same."""
    is_ratio_clear = last["p_value"] < SIGNIFICANT or way_of(last, "odds_ratio", 1)
    if pd.isna(last["odds_ratio"]) or not (is_ratio_clear or way_of(last, "gap")):
        return ""
    both = f"the {study.words.gap} and the {study.words.ratio}"
    if last["gap"] * (last["odds_ratio"] - 1) < 0:
        return (
            f"{wording.capitalised(both)} go opposite ways, as they can where the gap changes "
            "direction between people or places."
        )
    if way_of(last, "gap") == tested_way(last):
        return ""
    return f"Of {both}, only one is clear, and the verdict follows the {study.words.ratio}."


def _unmeasured(last: Row, study: Study) -> str:
    if pd.isna(last["e_value"]) or pd.isna(last["e_value_limit"]):
        return ""
    measure = study.measures["e_value"]._replace(ratio=True)
    return (
        "To explain the gap away, something unmeasured would have to be tied to both the group and "
        f"the outcome by a factor of {measure.text(last['e_value'])} (the E-value), or "
        f"{measure.text(last['e_value_limit'])} to make it unclear."
    )
