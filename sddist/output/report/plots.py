"""The charts that have two axes: periods, a location's two curves, and the funnel."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import RISK, interval
from sddist.output.findings import Finding
from sddist.output.findings.subject import Study, Subject
from sddist.output.report.charts import (
    Axis,
    Marks,
    Plot,
    Positions,
    label_axis,
    measure_axis,
    number_axis,
    reach,
)
from sddist.output.report.estimates import with_own_ratios, with_unit
from sddist.output.report.tables import bracketed_texts, figure_column, floats, intervals
from sddist.output.wording import capitalised

EPOCH = date(1970, 1, 1)
FEWEST_IN_FUNNEL = 3
FUNNEL_STEPS = 60
MOST_LABELS = 5
LABEL_HEIGHT = 6  # in percent of the chart's
UNLIKE_MARKS = {
    "Not clearly unlike": ("unclear", [""]),
    "Wider gap": ("wider", ["wider"]),
    "Narrower or different gap": ("narrower", ["narrower", "different"]),
    "Reversed gap": ("reversed", ["reversed"]),
}


class Absence(NamedTuple):
    """A way in which a period can lack a ratio, and its mark."""

    name: str
    style: str
    height: int


class Period(NamedTuple):
    when: float
    figure: tuple[float, ...]  # the ratio, and the ends of its interval
    text: str
    absence: Absence | None


def period_plots(
    periods: pd.DataFrame, levels: Mapping[str, tuple[float, str]], subject: Subject
) -> dict[str, Plot]:
    """Chart each location's ratios by period, against its ratio over them all.

    `levels` has that ratio and its text. The whole table's location is the empty text.
    """
    study = subject.study
    rows = with_own_ratios(periods[~periods["hidden"]].sort_values("period", kind="stable"))
    texts = bracketed_texts(figure_column(rows, "odds_ratio", study.measures["odds_ratio"]))
    parts = rows["period"].tolist(), intervals(rows, "odds_ratio"), texts, _absences(rows, subject)
    series: dict[str, list[Period]] = {}
    for location, period in zip(rows["location"].fillna(""), map(Period, *parts), strict=True):
        series.setdefault(location, []).append(period)

    @cache
    def time_axis(times: tuple[float, ...]) -> Axis:
        return number_axis(study.period or "", times, grouping="")

    plots = {}
    for location, own in series.items():
        if len(own) > 1:
            x = time_axis(tuple(period.when for period in own))
            plots[location] = _period_plot(own, x, *levels.get(location, (math.nan, "")), study)
    return plots


def _period_plot(periods: list[Period], x: Axis, level: float, text: str, study: Study) -> Plot:
    measure, figures = study.measures["odds_ratio"], [period.figure for period in periods]
    ends = [end for figure in figures for end in reach(measure, *figure)]
    y = measure_axis(measure, [level, *ends], capitalised(study.words.ratio))
    ratios, lows, highs = map(y.place, zip(*figures, strict=True))
    times = x.place(period.when for period in periods)
    tips = tuple(period.text and f"{period.when:.10g}: {period.text}" for period in periods)

    marks = [Marks("dots line own", "", times, ratios, tips, lows, highs)]
    if text:
        marks.append(_level(f"All periods: {text}", y, level))
    for absence in sorted({period.absence for period in periods if period.absence}):
        at = x.place(period.when for period in periods if period.absence == absence)
        marks.append(Marks(f"dots {absence.style}", absence.name, at, (absence.height,) * len(at)))
    return Plot(x, y, marks)


def _level(name: str, y: Axis, value: float) -> Marks:
    return Marks("line dashed", name, (0, 100), y.place([value, value]))


def _absences(periods: pd.DataFrame, subject: Subject) -> list[Absence | None]:
    """Mark each period without a ratio at the edge toward which it points.

    To leave it out would show only the periods that happened to have events.
    """
    own, theirs = (floats(periods[f"events_{side}"]) for side in ("group", "reference"))
    has_both = (floats(periods["n_group"]) > 0) & (floats(periods["n_reference"]) > 0)
    none = "Only zeros" if subject.study.is_amount else "No events"
    kinds = {
        Absence(f"{none} for either", "absent", 0): has_both & (own == 0) & (theirs == 0),
        Absence(f"{none} for {subject.group}", "floor", 0): has_both & (own == 0),
        Absence(f"{none} for {subject.reference}", "ceiling", 100): has_both & (theirs == 0),
        Absence("No figure", "sparse", 0): np.isnan(floats(periods["odds_ratio"])),
        None: np.ones(len(periods), bool),
    }
    absences, first_that_holds = list(kinds), np.argmax(list(kinds.values()), axis=0)
    return [absences[kind] for kind in first_that_holds.tolist()]


def curve_plots(curves: pd.DataFrame, subject: Subject) -> dict[str, Plot]:
    """Chart each location's two fitted rates, along the feature that its gap varies with most."""
    rate, curves = (
        subject.study.measures["rate"],
        curves.dropna(subset=["value", "level"], how="all"),
    )
    names = ("location", "feature", "level", "value", "rate_group", "rate_reference")
    points: dict[str, list[Any]] = {}
    for location, *point in zip(*(curves[name].tolist() for name in names), strict=True):
        points.setdefault(location, []).append(point)

    @cache
    def feature_axis(feature: str, along: tuple[Any, ...]) -> tuple[Axis, Positions]:
        return _feature_axis(feature, along, subject.study)

    plots = {}
    for location, own in points.items():
        if len(own) < 2:
            continue
        (feature, *_), levels, values, rates, references = zip(*own, strict=True)
        has_levels = any(isinstance(level, str) for level in levels)
        along = tuple(map(_label, levels, values)) if has_levels else values
        x, across = feature_axis(feature, along)
        y = measure_axis(rate, rates + references, with_unit(rate))
        style = "dots" if has_levels else "dots line"
        marks = [
            Marks(f"{style} own", subject.group, across, y.place(rates)),
            Marks(f"{style} reference", subject.reference, across, y.place(references)),
        ]
        plots[location] = Plot(x, y, marks)
    return plots


def _label(level: str | float, value: float) -> str:
    return level if isinstance(level, str) else f"{value:,.10g}"


def _feature_axis(feature: str, along: tuple[Any, ...], study: Study) -> tuple[Axis, Positions]:
    """Return the axis of a feature's levels or values, and their positions on it."""
    if isinstance(along[0], str):
        axis = label_axis(feature, along)
        return axis, axis.place(range(len(along)))
    if feature == RISK:
        rate = study.measures["rate"]
        feature = f"{with_unit(rate)} predicted from the features"
        along = tuple(rate.scale * value for value in along)
    axis = number_axis(feature, along)
    if feature in study.dates:
        days = [(day, str(EPOCH + timedelta(day))) for day, _ in axis.ticks[::2]]
        axis = axis._replace(ticks=tuple(days))
    return axis, axis.place(along)


class Dot(NamedTuple):
    x: float | None
    y: float | None
    name: str
    text: str
    location: str
    unlike: str


def funnel(finding: Finding, rows: pd.DataFrame) -> Plot | None:
    """Set each ranked location's own ratio against its precision.

    Precision is 1 / the half-width of the log ratio's interval, so a dot lies outside the funnel
    when its interval misses the typical ratio.
    """
    measure, typical = finding.subject.study.measures["odds_ratio"], finding.typical
    ratios, low, high = (floats(with_own_ratios(rows)[name]) for name in interval("odds_ratio"))
    is_drawn = (
        rows["rank"].notna().to_numpy() & (ratios > 0) & (low > 0) & (high > low) & (high < np.inf)
    )
    if is_drawn.sum() < FEWEST_IN_FUNNEL or not typical > 0:
        return None
    rows, ratios = rows[is_drawn], ratios[is_drawn]
    precision = 2 / np.log(high[is_drawn] / low[is_drawn])
    x = Axis("Precision: more data to the right", 0, precision.max(), ())
    y = measure_axis(measure, [typical, *ratios.tolist()])

    texts = bracketed_texts(figure_column(rows, "odds_ratio", measure))
    names, locations, unlike = (rows[name].tolist() for name in ("name", "location", "unlike"))
    positions = x.place(precision.tolist()), y.place(ratios.tolist())
    dots = list(map(Dot, *positions, names, texts, locations, unlike))
    marks = [_band(x, y, typical), _level(f"Typical: {measure.text(typical)}", y, typical)]
    for name, (style, kinds) in UNLIKE_MARKS.items():
        if own := [dot for dot in dots if dot.unlike in kinds]:
            across, up, *_, places, _ = zip(*own, strict=True)
            tips = tuple(f"{dot.name}: {dot.text}" for dot in own)
            marks.append(Marks(f"dots {style}", name, across, up, tips, locations=places))

    farthest_first = np.argsort(-np.abs(np.log(ratios / typical)) * precision).tolist()
    if labelled := _spaced([dots[dot] for dot in farthest_first if unlike[dot]]):
        across, up, labels, *_ = zip(*labelled, strict=True)
        marks.append(Marks("labels", "", across, up, labels))
    return Plot(x, y, marks)


def _band(x: Axis, y: Axis, typical: float) -> Marks:
    """Outline the funnel, in steps that are closest where it bends most."""
    precision = x.most * np.linspace(0.02, 1.03, FUNNEL_STEPS) ** 2
    beyond_the_axis = y.most - y.least + 1  # which keeps the exponential finite
    spread = np.exp(np.minimum(1 / precision, beyond_the_axis))
    there_and_back = np.concatenate([precision, precision[::-1]])
    edges = typical * np.concatenate([spread, 1 / spread[::-1]])
    return Marks("band", "", x.place(there_and_back.tolist()), y.place(edges.tolist()))


def _spaced(dots: list[Dot]) -> list[Dot]:
    """Keep the first few whose labels would not share a line."""
    kept: list[Dot] = []
    for dot in dots:
        distances = (abs((dot.y or 0) - (other.y or 0)) for other in kept)
        if len(kept) < MOST_LABELS and all(distance > LABEL_HEIGHT for distance in distances):
            kept.append(dot)
    return kept
