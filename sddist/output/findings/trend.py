"""Whether the gap changes over the periods, overall and in each place.

A trend is a factor on the ratio, and alone it cannot say "widening" or "narrowing": a falling ratio
narrows a gap above 1, and widens one below. So the words come from the two ends of the fitted line,
which stay true when it crosses 1. The difference has a trend of its own, which goes the other way
when both groups' rates move, so "the gap" is said to widen or narrow only where the two agree.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval
from sddist.output import wording
from sddist.output.figures import VAST, Row, bracketed, fitted, sizes, stated, way_of
from sddist.output.findings.gap import INTERVAL
from sddist.output.findings.subject import Study

YEARS = range(1800, 2200)
# Each course, in words that follow "the gap".
COURSES = {
    "widening": "is widening",
    "narrowing": "is narrowing",
    "reversed": "has reversed",
    "newly clear": "has become clear",
    "no longer clear": "is no longer clear",  # which is not to say that it has gone
    "shifting": "is shifting",
}
TWO_PERIODS = "with two periods a trend cannot be told from a good or bad {period}"


class TrendFinding(NamedTuple):
    lead: str
    remarks: list[wording.Sentence]
    series: pd.DataFrame  # the rows of `periods` for the whole table, in time order
    pace: str  # as in "a year"
    is_straight: bool  # if not, no slope is quoted


class _Time(NamedTuple):
    """How a study's periods are spoken of."""

    pace: str
    when: str  # the word before a period
    doubt: str  # what two periods cannot tell; empty with more

    @classmethod
    def of(cls, periods: pd.DataFrame, study: Study) -> "_Time":
        are_years = periods["period"].isin(YEARS).all() and not periods.empty
        doubt = TWO_PERIODS.format(period="year" if are_years else "period")
        doubt = doubt if periods["period"].nunique() == 2 else ""
        if are_years:
            return cls("a year", "in", doubt)
        return cls(f"per unit of {study.period}", f"at {study.period}", doubt)


def with_courses(rows: pd.DataFrame, periods: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Add `course`, a key of `COURSES` where a place's own rows clearly move, and `course_text`."""
    if study.period is None:
        return rows.assign(course="", course_text="")
    moving = rows[rows["trend_q"] < SIGNIFICANT]
    spans = _spans(periods, periods["location"]).reindex(moving["location"]).set_axis(moving.index)
    course = _course(_ends(moving, "odds_ratio_shrunk", spans)).reindex(rows.index, fill_value="")

    doubt = _Time.of(periods, study).doubt
    opening, ending = (
        f"By the {study.words.ratio}, the gap here",
        f", but {doubt}." if doubt else ".",
    )
    texts = {key: f"{opening} {words}{ending}" for key, words in COURSES.items()}
    texts[""] = "There is no clear change over time in the gap here."
    return rows.assign(
        course=course, course_text=course.map(texts).mask(rows["trend_q"].isna(), "")
    )


def describe_trend(
    rows: pd.DataFrame, periods: pd.DataFrame, summary: Row, level: Row | None, study: Study
) -> TrendFinding | None:
    """`level` is the row of `overall` that has the gap over all periods."""
    if study.period is None:
        return None
    series = periods[periods["location"].isna()].sort_values("period")
    time = _Time.of(series, study)
    is_straight = not summary["trend_misfit_p"] < SIGNIFICANT
    has_trend = 1 / VAST < summary["trend"] < VAST
    if not has_trend and (summary["hidden"] or series["hidden"].any()):
        lead = "No trend is given, since some periods have small counts."
    elif not has_trend:
        lead = "No trend is given: that takes two periods with enough rows of both groups."
    elif not is_straight:
        lead = _crooked(series, summary, time, study)
    else:
        lead = _straight(series, summary, level, time, study)
    has_places = has_trend and rows["trend_q"].count() > 1
    remarks = [_moving(rows, summary, time, study)] if has_places else []
    return TrendFinding(lead, remarks, series, time.pace, is_straight)


def _spans(periods: pd.DataFrame, key: Any) -> pd.DataFrame:
    """Return each series' `first` and `last` period, and its precision-weighted `middle`."""
    precision = (_half_width(periods, "odds_ratio") ** -2).fillna(0)
    by_series = periods["period"].groupby(key)
    middle = (precision * periods["period"]).groupby(key).sum() / precision.groupby(key).sum()
    middle = middle.fillna(by_series.mean())
    return pd.DataFrame({"first": by_series.min(), "last": by_series.max(), "middle": middle})


def _half_width(rows: pd.DataFrame, ratio: str) -> Any:
    _, low, high = interval(ratio)
    return (_log(rows[high]) - _log(rows[low])) / 2


def _log(ratios: "pd.Series[float]") -> Any:
    return np.log(ratios.where(ratios > 0))


def _ends(rows: pd.DataFrame, level: str, spans: pd.DataFrame) -> pd.DataFrame:
    """Return the line's log odds ratio at its `first` and `last` period, and if each is clear."""
    ends = {}
    for end in ("first", "last"):
        distance = spans[end] - spans["middle"]
        ends[end] = _log(rows[level]) + distance * _log(rows["trend"])
        # At the middle, the level and the slope are uncorrelated.
        margin = np.hypot(_half_width(rows, level), distance * _half_width(rows, "trend"))
        ends[f"{end}_is_clear"] = ends[end].abs() > margin
    return pd.DataFrame(ends)


def _course(ends: pd.DataFrame) -> "pd.Series[str]":
    crosses = ends["first"] * ends["last"] < 0
    grows = ends["last"].abs() > ends["first"].abs()
    was_clear, is_clear = ends["first_is_clear"], ends["last_is_clear"]
    conditions = {
        "shifting": ~was_clear & ~is_clear,
        "reversed": crosses & was_clear & is_clear,
        "no longer clear": crosses & was_clear,
        "newly clear": crosses,
        "widening": grows,
    }
    return pd.Series(
        np.select(list(conditions.values()), list(conditions), "narrowing"), ends.index
    )


def _straight(
    series: pd.DataFrame, summary: Row, level: Row | None, time: _Time, study: Study
) -> str:
    ratio, change = study.words.ratio, fitted(study.measures["trend"], summary, "trend")
    way = way_of(summary, "trend", 1) if summary["trend_p"] < SIGNIFICANT else 0
    difference = _of_difference(series, summary, level, time, study)
    if not way:
        between = change.between(summary["trend_low"], summary["trend_high"])
        trend = f"{change.text(summary['trend'])} {time.pace}{bracketed(between, INTERVAL)}"
        text = f"There is no clear change over time in the {ratio}, whose trend is {trend}"
        if not way_of(summary, "gap_trend"):
            return f"{text}."
        return f"{text}, but {difference}{f', though {time.doubt}' if time.doubt else ''}."

    size, between = sizes(summary, "trend", change)
    course, from_to = _line(series, summary, level, time, study)
    verb = "rises" if way > 0 else "falls"
    slope = f"{verb} by {size} {time.pace}{bracketed(between, INTERVAL)}{from_to}"
    if summary["gap_trend"] * way < 0:
        text = f"The two measures of the gap part ways: the {ratio} {slope}, but {difference}"
        return f"{text}; and {time.doubt}." if time.doubt else f"{text}."
    if time.doubt:
        return f"The {ratio} {slope}, but {time.doubt}."
    if way_of(summary, "gap_trend") == way:
        return f"The gap {COURSES[course]}: the {ratio} {slope}."
    return f"By the {ratio}, the gap {COURSES[course]}: that {slope}."


def _line(
    series: pd.DataFrame, summary: Row, level: Row | None, time: _Time, study: Study
) -> tuple[str, str]:
    """Return the whole table's course, and the line's two ends in words."""
    if level is None or series.empty or not level["odds_ratio"] > 0:
        return "shifting", ""
    figures = {name: level[name] for name in interval("odds_ratio")}
    figures |= {name: summary[name] for name in interval("trend")}
    spans = _spans(series, np.zeros(len(series), int))
    ends = _ends(pd.DataFrame([figures]), "odds_ratio", spans)
    logs = ends[["first", "last"]].iloc[0].clip(-2 * np.log(VAST), 2 * np.log(VAST))
    first, last = (_at(np.exp(log), spans[end].item(), time, study) for end, log in logs.items())
    return _course(ends).item(), f", from about {first} to {last}"


def _of_difference(
    series: pd.DataFrame, summary: Row, level: Row | None, time: _Time, study: Study
) -> str:
    """Word the trend of the difference: "the gap in points narrows by 1.0 a year (0.6 to 1.4)"."""
    subject, slope = f"the {study.words.gap}", summary["gap_trend"]
    if not way_of(summary, "gap_trend"):
        return f"{subject} does not clearly change"
    size, between = sizes(summary, "gap_trend", fitted(study.measures["gap"], summary, "gap_trend"))
    verb = "rises" if slope > 0 else "falls"
    half_span = (series["period"].max() - series["period"].min()) / 2
    # A gap that crosses zero on its way both narrows and widens.
    if level is not None and abs(slope) * half_span < abs(level["gap"]):
        verb = "widens" if slope * level["gap"] > 0 else "narrows"
    return f"{subject} {verb} by {size} {time.pace} ({between})"


def _crooked(series: pd.DataFrame, summary: Row, time: _Time, study: Study) -> str:
    text = (
        f"The {study.words.ratio} changes over time, but not along a straight line "
        f"({stated('p', summary['trend_misfit_p'])})"
    )
    known = series.dropna(subset="odds_ratio")
    if known.empty:
        return f"{text}."
    ratios, periods = known["odds_ratio"].to_numpy(), known["period"].to_numpy()
    ends_and_extremes = np.unique([0, ratios.argmin(), ratios.argmax(), len(ratios) - 1])
    told = [_at(ratios[line], periods[line], time, study) for line in ends_and_extremes.tolist()]
    return f"{text}: it was {wording.listed(told)}."


def _at(ratio: float, period: float, time: _Time, study: Study) -> str:
    return f"{study.measures['odds_ratio'].text(ratio)} {time.when} {period:.10g}"


def _moving(rows: pd.DataFrame, summary: Row, time: _Time, study: Study) -> wording.Sentence:
    surest_first = rows[rows["course"] != ""].sort_values("trend_p", kind="stable")
    differ = summary["trends_differ"] is True  # it is null with too few locations
    if surest_first.empty and differ:
        return ["Trends differ between locations, but none has enough rows to be singled out."]
    if surest_first.empty:
        return ["No single location clearly changes on its own rows."]
    if time.doubt:
        names = wording.naming(surest_first)
        return [f"The {study.words.ratio} differs between the two periods in ", *names, "."]
    names = wording.naming(surest_first, remark="course")
    moves = f"by the {study.words.ratio} the gap clearly changes in "
    if differ:
        return [f"Trends differ between locations, and {moves}", *names, "."]
    alike = ", though there is no evidence that locations' trends differ."
    return [wording.capitalised(moves), *names, alike]
