"""Whether the gap changes over the periods, overall and in each place.

A trend is a factor on the odds ratio, and alone it cannot say "widening" or "narrowing": a falling
odds ratio narrows a gap above 1, and widens one below. So the words come from the two ends of the
fitted line, which stay true when it crosses 1.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT, interval
from sddist.output import wording
from sddist.output.figures import MEASURES, Row, stated
from sddist.output.findings.sentences import Sentence, naming
from sddist.output.findings.subject import Study

YEARS = range(1800, 2200)
# Each course, in words that follow "the gap".
COURSES = {
    "widening": "is widening",
    "narrowing": "is narrowing",
    "reversed": "has reversed",
    "appeared": "has appeared",
    "disappeared": "has disappeared",
    "shifting": "is shifting",
}


class TrendFinding(NamedTuple):
    lead: str
    remarks: list[Sentence]
    series: pd.DataFrame  # the rows of `periods` for the whole table, in time order
    pace: str  # as in "a year"
    is_straight: bool  # if not, no slope is quoted


def courses(rows: pd.DataFrame, periods: pd.DataFrame) -> "pd.Series[str]":
    """Return a key of `COURSES` for each place whose own rows clearly move, and else nothing."""
    moving = rows[rows["trend_q"] < SIGNIFICANT]
    spans = _spans(periods, periods["location"]).reindex(moving["location"]).set_axis(moving.index)
    course = _course(_ends(moving, "odds_ratio_shrunk", spans))
    return course.reindex(rows.index, fill_value="")


def describe_trend(
    rows: pd.DataFrame, periods: pd.DataFrame, summary: Row, level: Row | None, study: Study
) -> TrendFinding | None:
    """`level` is the row of `overall` that has the odds ratio over all periods."""
    if study.period is None:
        return None
    series = periods[periods["location"].isna()].sort_values("period")
    are_years = series["period"].isin(YEARS).all() and not series.empty
    pace = "a year" if are_years else f"per unit of {study.period}"
    when = "in" if are_years else f"at {study.period}"
    is_straight = not summary["trend_misfit_p"] < SIGNIFICANT
    if pd.isna(summary["trend"]):
        lead = "No trend is given: that takes two periods with enough cases in both groups."
    elif not is_straight:
        lead = _crooked(series, summary, when)
    else:
        lead = _straight(series, summary, level, pace, when)
    remarks = _moving(rows, summary) if study.location and pd.notna(summary["trend"]) else []
    return TrendFinding(lead, remarks, series, pace, is_straight)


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
        "disappeared": crosses & was_clear,
        "appeared": crosses,
        "widening": grows,
    }
    return pd.Series(
        np.select(list(conditions.values()), list(conditions), "narrowing"), ends.index
    )


def _straight(series: pd.DataFrame, summary: Row, level: Row | None, pace: str, when: str) -> str:
    change, low, high = (100 * (summary[name] - 1) for name in interval("trend"))
    decimals = 1 if high - low > 0.5 else 2
    if not summary["trend_p"] < SIGNIFICANT:
        change, low, high = (f"{value:+.{decimals}f}%" for value in (change, low, high))
        return (
            f"There is no clear change over time: the odds ratio's trend is {change} {pace} "
            f"(95% interval {low} to {high})."
        )
    way = 1 if change > 0 else -1
    near, far = (f"{value:.{decimals}f}%" for value in sorted((way * low, way * high)))
    verb = "rises" if change > 0 else "falls"
    size = f"{abs(change):.{decimals}f}%"
    rate = f"the odds ratio {verb} by {size} {pace} (95% interval {near} to {far})"
    if level is None or series.empty or not level["odds_ratio"] > 0:
        return f"The gap is shifting: {rate}."

    figures = {name: level[name] for name in interval("odds_ratio")}
    figures |= {name: summary[name] for name in interval("trend")}
    spans = _spans(series, np.zeros(len(series), int))
    ends = _ends(pd.DataFrame([figures]), "odds_ratio", spans)
    first, last = (
        _at(np.exp(ends[end].item()), when, spans[end].item()) for end in ("first", "last")
    )
    return f"The gap {COURSES[_course(ends).item()]}: {rate}, from about {first} to {last}."


def _crooked(series: pd.DataFrame, summary: Row, when: str) -> str:
    text = (
        f"The gap changes over time, but not along a straight line "
        f"({stated('p', summary['trend_misfit_p'])}), so no rate of change is given."
    )
    known = series.dropna(subset="odds_ratio")
    if known.empty:
        return text
    ratios, periods = known["odds_ratio"].to_numpy(), known["period"].to_numpy()
    ends_and_extremes = np.unique([0, ratios.argmin(), ratios.argmax(), len(ratios) - 1])
    told = [_at(ratios[line], when, periods[line]) for line in ends_and_extremes.tolist()]
    return f"{text} The odds ratio was {wording.listed(told)}."


def _at(odds_ratio: float, when: str, period: float) -> str:
    return f"{MEASURES['odds_ratio'].text(odds_ratio)} {when} {period:.10g}"


def _moving(rows: pd.DataFrame, summary: Row) -> list[Sentence]:
    surest_first = rows[rows["course"] != ""].sort_values("trend_p", kind="stable")
    differ = summary["trends_differ"] is True  # it is null with too few locations
    if surest_first.empty:
        trends = "Trends differ between locations, but none" if differ else "No single location"
        return [[f"{trends} clearly moves on its own rows."]]
    names = naming(surest_first, remark="course")
    if differ:
        return [["Trends differ between locations, and the gap clearly moves in ", *names, "."]]
    return [
        ["It clearly moves in ", *names, ". There is no evidence that locations' trends differ."]
    ]
