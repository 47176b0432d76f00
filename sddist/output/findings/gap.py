"""How large the gap is over the whole table: in points, in people, and against the unmeasured."""

from typing import NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import (
    MEASURES,
    Measure,
    Row,
    cases_for,
    excludes_zero,
    points_for,
    sizes,
    stated,
    with_interval,
)
from sddist.output.findings.explanation import Rung, explain, ladder
from sddist.output.findings.subject import Study, Subject


class GapFinding(NamedTuple):
    lead: str
    steps: dict[str, Row]  # rows of `overall` by their titles; the lead rests on the last
    points: Measure = MEASURES["adjusted_gap"]
    people: str = ""
    ratios: str = ""
    explanation: str = ""
    robustness: str = ""
    ladder: tuple[Rung, ...] = ()

    @property
    def last(self) -> Row | None:
        """The figures to quote, unless there are none or they are hidden."""
        row = next(reversed(self.steps.values()), None)
        return None if row is None or row["hidden"] else row

    @property
    def is_clear(self) -> bool:
        return self.last is not None and excludes_zero(self.last, "gap")


def describe_gap(overall: pd.DataFrame, explained: pd.DataFrame, subject: Subject) -> GapFinding:
    # A hidden step keeps its line. One that could not be computed has none.
    known = overall[overall["gap"].notna() | overall["hidden"]]
    rows = {row["step"]: row for row in known.to_dict("records")}
    titles = _titles(subject.study)
    steps = {title: rows[step] for step, title in titles.items() if step in rows}
    if not steps:
        return GapFinding("This result has no overall figure.", {})
    last = list(steps.values())[-1]
    if last["hidden"]:
        return GapFinding("The overall gap is hidden, since it would reveal a small count.", steps)

    points = points_for(last["gap_low"], last["gap_high"])
    parts = explained.dropna(subset="gap").sort_values("gap", key=abs, ascending=False)
    rungs = ladder(rows, titles, parts, points, subject.study)
    explanation = explain(rungs, points)
    if last["step"] == "raw" and len(titles) > 1:
        explanation = "That is the raw gap: too few rows are alike to adjust it."
    return GapFinding(
        _lead(last, points, subject),
        steps,
        points,
        _people(last, points, subject),
        _ratios(last, points),
        explanation,
        _robustness(last, parts, points),
        tuple(rungs),
    )


def cases(row: Row, has_direction: bool, study: Study) -> str:
    """Word a row's excess: "about 79 more cases than expected (51 to 107)"."""
    measure = cases_for(row["excess_low"], row["excess_high"])
    noun = "weighted cases" if study.weight else "cases"
    if not (has_direction and excludes_zero(row, "excess")):
        return f"{with_interval(row, 'excess', measure)} {noun} against those expected"
    size, between = sizes(row, "excess", measure)
    way = "more" if row["excess"] > 0 else "fewer"
    return f"about {size} {way} {noun} than expected ({between})"


def _titles(study: Study) -> dict[str, str]:
    """Return the steps that say something new in this study."""
    titles = {"raw": "Raw"}
    if study.location:
        titles["within_location"] = "Same location"
    if study.features or (study.period and not study.location):
        titles["adjusted"] = "Adjusted"
    return titles


def _lead(last: Row, points: Measure, subject: Subject) -> str:
    study, who = subject.study, f"for {subject.group} than for {subject.reference}"
    within = ["location"] * bool(study.location) + ["period"] * bool(study.period)
    if within and last["step"] != "raw":
        who += f" in the same {wording.listed(within)}"
    if study.features and last["step"] == "adjusted":
        who += f" with the same {wording.listed(study.features, most=6)}"
    if not excludes_zero(last, "gap"):
        gap, low, high = (points.text(last[name]) for name in ("gap", "gap_low", "gap_high"))
        return (
            f"Overall, {study.event} is not clearly more or less common {who}: the gap is "
            f"{gap} percentage points (95% interval {low} to {high})."
        )
    size, between = sizes(last, "gap", points)
    way = wording.more_or_less(last["gap"])
    return (
        f"Overall, {study.event} is {size} percentage points {way} common {who} "
        f"(95% interval {between})."
    )


def _people(last: Row, points: Measure, subject: Subject) -> str:
    rate = MEASURES["rate"]._replace(decimals=points.decimals)
    rates = f"{rate.text(last['rate_group'])}% against {rate.text(last['rate_expected'])}%"
    if pd.isna(last["excess"]):
        return f"That is {rates} expected."
    return f"That is {rates}, or {cases(last, True, subject.study)}."


def _ratios(last: Row, points: Measure) -> str:
    figures = []
    if pd.notna(last["rate_ratio"]):
        figures.append(f"the rate ratio is {with_interval(last, 'rate_ratio')}")
    if pd.notna(last["odds_ratio"]):
        figures.append(f"the odds ratio is {with_interval(last, 'odds_ratio')}")
    if not figures:
        return ""
    text = " and ".join(figures).capitalize()
    if pd.notna(last["p_value"]):
        text += f", with {stated('p', last['p_value'])}"
    return f"{text}. {wording.OPPOSITE}" if _point_opposite_ways(last, points) else f"{text}."


def _point_opposite_ways(last: Row, points: Measure) -> bool:
    """Judge by the figures as they are written. Around no gap, their signs mean nothing."""
    ratio = round(last["odds_ratio"], MEASURES["odds_ratio"].decimals)
    gap = round(points.scale * last["gap"], points.decimals)
    is_ratio_clear = last["odds_ratio_low"] > 1 or last["odds_ratio_high"] < 1
    return bool(gap * (ratio - 1) < 0 and (is_ratio_clear or excludes_zero(last, "gap")))


def _robustness(last: Row, parts: pd.DataFrame, points: Measure) -> str:
    if pd.isna(last["e_value"]):
        return ""
    e_value, limit = (MEASURES["e_value"].text(last[name]) for name in ("e_value", "e_value_limit"))
    stated_value = f"The E-value is {e_value} ({limit} at the interval's nearer end)"
    if not excludes_zero(last, "gap"):
        return f"{stated_value}: chance alone could explain the gap."
    text = (
        f"{stated_value}: to explain the gap away, something unmeasured must be that many times "
        "as common in one group, and multiply the risk as much."
    )
    if parts.empty:
        return text
    feature, part = parts.iloc[0][["feature", "gap"]]
    return (
        f"{text} The {points.size(last['gap'])} points that remain compare with "
        f"{points.size(part)} for {feature}, the strongest measured feature."
    )
