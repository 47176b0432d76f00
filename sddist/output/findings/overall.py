"""How large the gap is over all locations, and how much of it location and case mix explain."""

import math
from typing import NamedTuple

import pandas as pd

from sddist.columns import interval
from sddist.output import wording
from sddist.output.figures import MEASURES, Measure, Row, points_for, with_interval
from sddist.output.findings.subject import Subject, more_or_less


class Step(NamedTuple):
    title: str
    figures: Row  # a row of `overall`
    points: Measure

    @property
    def cells(self) -> dict[str, str]:
        rate = MEASURES["rate"]._replace(decimals=self.points.decimals)
        group, expected = (self.figures[name] for name in ("rate_group", "rate_expected"))
        has_odds = self.figures["hidden"] or not math.isnan(self.figures["odds_ratio"])
        return {
            "Rate %": rate.text(group),
            "Expected %": rate.text(expected),
            "Gap": with_interval(self.figures, "gap", self.points),
            "Odds ratio": with_interval(self.figures, "odds_ratio") if has_odds else "",
        }


class Overall(NamedTuple):
    lead: str
    remarks: list[str]
    steps: list[Step]
    cells: dict[str, str]  # the figures that the lead rests on


def describe_overall(overall: pd.DataFrame, summary: Row, subject: Subject) -> Overall:
    if overall.empty:
        return _from_summary(summary, subject)
    # A hidden step keeps its line. One that could not be computed has none.
    known = overall[overall["gap"].notna() | overall["hidden"]]
    rows = {row["step"]: row for row in known.to_dict("records")}
    titles = {"raw": "Raw"}
    if not subject.is_pair:
        titles["within_location"] = "Same location"
    if subject.has_features:
        titles["adjusted"] = "Same features" if subject.is_pair else "Same features too"
    if not (kept := [step for step in titles if step in rows]):
        return Overall("There are no usable rows to compare.", [], [], {})
    last = rows[kept[-1]]
    points = points_for(last["gap_low"], last["gap_high"])
    steps = [Step(titles[step], rows[step], points) for step in kept]
    remarks = _explained([rows[step] for step in kept], points)
    if last["step"] == "raw" and len(titles) > 1:
        remarks.append("That is the raw gap: too few rows are alike to adjust it.")
    if point_opposite_ways(last["gap"], last["odds_ratio"], points):
        remarks.append(wording.OPPOSITE)
    gap = [last[name] for name in interval("gap")]
    return Overall(_lead(gap, subject, _alike(kept)), remarks, steps, steps[-1].cells)


def point_opposite_ways(gap: float, odds_ratio: float, points: Measure) -> bool:
    """Judge by the figures as they are written."""
    ratio = round(odds_ratio, MEASURES["odds_ratio"].decimals)
    return round(points.scale * gap, points.decimals) * (ratio - 1) < 0


def _from_summary(summary: Row, subject: Subject) -> Overall:
    """Word what a result without `overall` has: the gap in its larger locations."""
    if not summary["ranked"]:
        return Overall("There is no overall figure.", [], [], {})
    steps = ["within_location"] * (not subject.is_pair) + ["adjusted"] * subject.has_features
    lead = _lead([summary[name] for name in interval("adjusted_gap")], subject, _alike(steps))
    remarks = ["The smallest locations are not counted in that."] * (not subject.is_pair)
    return Overall(lead, remarks, [], {"Gap": with_interval(summary, "adjusted_gap")})


def _alike(steps: list[str]) -> str:
    held = {"within_location": " in the same location", "adjusted": " with the same features"}
    return "".join(held.get(step, "") for step in steps)


def _lead(figures: list[float], subject: Subject, alike: str) -> str:
    gap, low, high = figures
    if math.isnan(gap):
        return "The overall gap is hidden, since it would reveal a small count."
    points = points_for(low, high)
    who = f"for {subject.group} than for {subject.reference}{alike}"
    if low <= 0 <= high:
        return (
            f"Overall, {subject.event} is not clearly more or less common {who}: the gap is "
            f"{points.text(gap)} percentage points (95% interval {points.text(low)} to "
            f"{points.text(high)})."
        )
    size, near, far = (_size(value, points) for value in (gap, *sorted((low, high), key=abs)))
    return (
        f"Overall, {subject.event} is {size} percentage points {more_or_less(gap)} common {who} "
        f"(95% interval {near} to {far})."
    )


def _explained(steps: list[Row], points: Measure) -> list[str]:
    """Split the gap in points, and never the odds ratio, which moves even without confounding."""
    raw, last = steps[0], steps[-1]
    if raw is last or any(step["hidden"] for step in steps) or raw["step"] != "raw":
        return []
    if raw["gap_low"] <= 0 <= raw["gap_high"]:
        return [f"The raw gap, {points.text(raw['gap'])} points, is within noise."]
    size = _size(raw["gap"], points)
    if raw["gap"] * last["gap"] < 0 < last["gap_low"] * last["gap_high"]:
        return [f"The raw gap, {size} points, goes the other way: it compares unlike people."]
    # Differences of the figures as they are written, so that the reader's sums agree.
    gaps = [round(step["gap"], points.decimals + 2) for step in steps]
    parts = []
    for step, before, after in zip(steps[1:], gaps, gaps[1:], strict=False):
        cause = "location" if step["step"] == "within_location" else "case mix"
        part = (before - after) * math.copysign(1, raw["gap"])
        verb = "explains" if part >= 0 else "masks"
        parts.append(f"{cause} {verb} {_size(part, points) if part else 'none'}")
    return [f"The raw gap is {size} points: {wording.listed(parts)}."]


def _size(gap: float, points: Measure) -> str:
    return points._replace(signed=False).text(abs(gap))
