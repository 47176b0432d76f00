"""The charts that have two axes: periods, a location's two curves, and the funnel."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import RISK
from sddist.output.findings import Finding
from sddist.output.findings.subject import Study, Subject
from sddist.output.report.charts import (
    Axis,
    Marks,
    Plot,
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


def period_plots(
    periods: pd.DataFrame, levels: Mapping[str, tuple[float, str]], subject: Subject
) -> dict[str, Plot]:
    """Chart each location's ratios by period, against its ratio over them all.

    `levels` has that ratio and its text. The whole table's location is the empty text. A period
    without a ratio is marked at the edge toward which it points: to leave it out would show only
    the periods that happened to have events.
    """
    study, measure = subject.study, subject.study.measures["odds_ratio"]
    periods = with_own_ratios(periods[~periods["hidden"]].sort_values("period", kind="stable"))
    when, figures = periods["period"].tolist(), intervals(periods, "odds_ratio")
    texts = bracketed_texts(figure_column(periods, "odds_ratio", measure))
    tips = [f"{at:.10g}: {text}" for at, text in zip(when, texts, strict=True)]
    absences, absence = _absences(periods, subject)

    plots = {}
    x_axes: dict[tuple[float, ...], Axis] = {}
    for location, lines in periods.groupby(
        periods["location"].fillna("").to_numpy()
    ).indices.items():
        own = list(map(int, lines))
        if len(own) < 2:
            continue
        times = tuple(when[line] for line in own)
        if times not in x_axes:
            x_axes[times] = number_axis(study.period or "", times, grouping="")
        level, level_text = levels.get(str(location), (math.nan, ""))
        ends = [end for line in own for end in reach(measure, *figures[line])]
        x, y = x_axes[times], measure_axis(measure, [level, *ends], capitalised(study.words.ratio))
        values, lows, highs = map(y.place, zip(*(figures[line] for line in own), strict=True))
        told = tuple(tips[line] if not absence[line] else "" for line in own)
        marks = [Marks("dots line own", "", x.place(times), values, told, lows, highs)]
        if level_text:
            marks.append(
                Marks("line dashed", f"All periods: {level_text}", (0, 100), y.place([level] * 2))
            )
        for name in sorted({absence[line] for line in own} - {""}):
            style, height = absences[name]
            at = x.place(when[line] for line in own if absence[line] == name)
            marks.append(Marks(style, name, at, (height,) * len(at)))
        plots[str(location)] = Plot(x, y, marks)
    return plots


def _absences(
    periods: pd.DataFrame, subject: Subject
) -> tuple[dict[str, tuple[str, int]], list[str]]:
    """Return the ways in which a period can lack a ratio, with their marks, and each period's."""
    own, theirs = (floats(periods[f"events_{side}"]) for side in ("group", "reference"))
    has_both = (floats(periods["n_group"]) > 0) & (floats(periods["n_reference"]) > 0)
    none = "Only zeros" if subject.study.is_amount else "No cases"
    kinds = {
        f"{none} for {subject.group}": (has_both & (own == 0) & (theirs > 0), "dots floor", 3),
        f"{none} for {subject.reference}": (
            has_both & (own > 0) & (theirs == 0),
            "dots ceiling",
            97,
        ),
        f"{none} for either": (has_both & (own == 0) & (theirs == 0), "dots absent", 3),
        "Too few rows to compare": (periods["odds_ratio"].isna().to_numpy(), "dots sparse", 3),
    }
    each = np.select([holds for holds, _, _ in kinds.values()], list(kinds), "")
    return {name: (style, height) for name, (_, style, height) in kinds.items()}, each.tolist()


def curve_plots(curves: pd.DataFrame, subject: Subject) -> dict[str, Plot]:
    """Chart each location's two fitted rates, along the feature that its gap varies with most."""
    rate = subject.study.measures["rate"]
    title = with_unit(rate)
    features, levels = curves["feature"].tolist(), curves["level"].fillna("").tolist()
    values, own, theirs = (
        floats(curves[name]) for name in ("value", "rate_group", "rate_reference")
    )
    plots = {}
    x_axes: dict[Any, tuple[Axis, Any]] = {}
    for location, points in curves.groupby("location").indices.items():
        if len(points) < 2:
            continue
        labels = tuple(levels[point] for point in points)
        along = features[points[0]], labels if any(labels) else tuple(values[points].tolist())
        if along not in x_axes:
            x_axes[along] = _feature_axis(*along, subject.study)
        x, across = x_axes[along]
        sides = {"own": own[points].tolist(), "reference": theirs[points].tolist()}
        y = measure_axis(rate, sides["own"] + sides["reference"], title)
        style = "dots" if any(labels) else "dots line"
        names = {"own": subject.group, "reference": subject.reference}
        marks = [
            Marks(f"{style} {side}", names[side], across, y.place(sides[side])) for side in sides
        ]
        plots[str(location)] = Plot(x, y, marks)
    return plots


def _feature_axis(feature: str, along: tuple[Any, ...], study: Study) -> tuple[Axis, Any]:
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


def funnel(finding: Finding, rows: pd.DataFrame) -> Plot | None:
    """Set each ranked location's own ratio against its precision.

    Precision is 1 / the half-width of the log ratio's interval, so a dot lies outside the funnel
    when its interval misses the typical ratio.
    """
    measure, typical = finding.subject.study.measures["odds_ratio"], finding.typical
    rows = with_own_ratios(rows[rows["rank"].notna()])
    low, high = rows["odds_ratio_low"], rows["odds_ratio_high"]
    rows = rows[(rows["odds_ratio"] > 0) & (low > 0) & (high > low) & np.isfinite(high)]
    if len(rows) < FEWEST_IN_FUNNEL or not typical > 0:
        return None
    ratios = floats(rows["odds_ratio"])
    precision = 2 / np.log(floats(rows["odds_ratio_high"] / rows["odds_ratio_low"]))
    x = Axis("Precision: more data to the right", 0, precision.max(), ())
    y = measure_axis(measure, [typical, *ratios.tolist()])

    steps = x.most * np.linspace(0.02, 1.03, FUNNEL_STEPS) ** 2
    spread = np.exp(np.minimum(1 / steps, y.most - y.least + 1))
    outline = (
        x.place([*steps, *steps[::-1]]),
        y.place([*(typical * spread), *(typical / spread)[::-1]]),
    )
    marks = [
        Marks("band", "", *outline),
        Marks("line dashed", f"Typical: {measure.text(typical)}", (0, 100), y.place([typical] * 2)),
    ]

    texts = bracketed_texts(figure_column(rows, "odds_ratio", measure))
    names, locations, unlike = (rows[name].tolist() for name in ("name", "location", "unlike"))
    tips = [f"{name}: {text}" for name, text in zip(names, texts, strict=True)]
    xs, ys = x.place(precision.tolist()), y.place(ratios.tolist())
    for name, (style, kinds) in UNLIKE_MARKS.items():
        dots = [
            dot for dot in zip(xs, ys, tips, locations, unlike, strict=True) if dot[-1] in kinds
        ]
        if dots:
            across, up, told, places, _ = zip(*dots, strict=True)
            marks.append(Marks(f"dots {style}", name, across, up, told, locations=places))

    farthest_first = np.argsort(-np.abs(np.log(ratios / typical)) * precision).tolist()
    if labels := _spaced([(xs[dot], ys[dot], names[dot]) for dot in farthest_first if unlike[dot]]):
        marks.append(Marks("labels", "", *zip(*labels, strict=True)))
    return Plot(x, y, marks)


def _spaced(labels: list[tuple[Any, Any, str]]) -> list[tuple[Any, Any, str]]:
    """Keep the first few labels that would not share a line."""
    kept: list[tuple[Any, Any, str]] = []
    for label in labels:
        if len(kept) < MOST_LABELS and all(
            abs(label[1] - other[1]) > LABEL_HEIGHT for other in kept
        ):
            kept.append(label)
    return kept
