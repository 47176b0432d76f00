"""How large the gap is over the whole table: in points, in people, and against the unmeasured."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import (
    MEASURES,
    Measure,
    Row,
    excludes_zero,
    fitted,
    sizes,
    stated,
    with_interval,
)
from sddist.output.findings.explanation import Rung, explain, ladder
from sddist.output.findings.subject import Study, Subject

RATES = ("rate_group", "rate_expected")


class GapFinding(NamedTuple):
    lead: str
    steps: Mapping[str, Row]  # rows of `overall` by their titles; the lead rests on the last
    points: Measure  # how its gaps are written
    people: str = ""
    ratios: str = ""
    explanation: str = ""
    robustness: str = ""
    ladder: tuple[Rung, ...] = ()

    @property
    def last(self) -> Row | None:
        """The figures to quote, unless there are none or they are hidden."""
        rows = list(self.steps.values())
        return rows[-1] if rows and not rows[-1]["hidden"] else None

    @property
    def is_clear(self) -> bool:
        return self.last is not None and excludes_zero(self.last, "gap")


def describe_gap(overall: pd.DataFrame, explained: pd.DataFrame, subject: Subject) -> GapFinding:
    # A hidden step keeps its line. One that could not be computed has none.
    known = overall[overall["gap"].notna() | overall["hidden"]]
    rows = {row["step"]: row for row in known.to_dict("records")}
    titles = _titles(subject.study)
    steps = {title: rows[step] for step, title in titles.items() if step in rows}
    points = subject.study.measures["adjusted_gap"]
    if not steps:
        return GapFinding("This result has no overall figure.", {}, points)
    last = list(steps.values())[-1]
    if last["hidden"]:
        hidden = "The overall gap is hidden, since it would reveal a small count."
        return GapFinding(hidden, steps, points)

    points = fitted(points, last, "gap")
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
        _ratios(last),
        explanation,
        _robustness(last, parts, points),
        tuple(rungs),
    )


def cases(row: Row, has_direction: bool, study: Study) -> str:
    """Word a row's excess: "about 79 more cases than expected (51 to 107)"."""
    measure = fitted(MEASURES["excess"], row, "excess")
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
    if study.strata and last["step"] != "raw":
        who += f" in the same {wording.listed(study.strata)}"
    if study.features and last["step"] == "adjusted":
        who += f" with the same {wording.listed(study.features, most=6)}"
    unit = points.unit.replace("points", "percentage points")
    if not excludes_zero(last, "gap"):
        gap, low, high = (points.text(last[name]) for name in ("gap", "gap_low", "gap_high"))
        return (
            f"Overall, {study.event} is not clearly more or less common {who}: the gap is "
            f"{gap}{unit} (95% interval {low} to {high})."
        )
    size, between = sizes(last, "gap", points)
    way = wording.more_or_less(last["gap"])
    return f"Overall, {study.event} is {size}{unit} {way} common {who} (95% interval {between})."


def _people(last: Row, points: Measure, subject: Subject) -> str:
    rate = subject.study.measures["rate"]._replace(decimals=points.decimals)
    rates = " against an expected ".join(rate.text(last[name]) + rate.unit for name in RATES)
    if pd.isna(last["excess"]):
        return f"That is {rates}."
    return f"That is {rates}, or {cases(last, True, subject.study)}."


def _ratios(last: Row) -> str:
    figures: list[str] = []
    if pd.notna(last["rate_ratio"]):
        figures.append(f"the rate ratio is {with_interval(last, 'rate_ratio')}")
    if pd.notna(last["odds_ratio"]):
        figures.append(f"the odds ratio is {with_interval(last, 'odds_ratio')}")
    if not figures:
        return ""
    text = " and ".join(figures).capitalize()
    if pd.notna(last["p_value"]):
        text += f", with {stated('p', last['p_value'])}"
    return f"{text}.{_disagreement(last)}"


def _disagreement(last: Row) -> str:
    """Explain a gap and an odds ratio that do not say the same."""
    if pd.isna(last["odds_ratio"]):
        return ""
    gap_way = int(last["gap_low"] > 0) - int(last["gap_high"] < 0)
    odds_way = int(last["odds_ratio_low"] > 1) - int(last["odds_ratio_high"] < 1)
    if gap_way == odds_way:
        return ""
    if last["gap"] * (last["odds_ratio"] - 1) < 0:
        return f" {wording.OPPOSITE}"
    return " Only one of the gap and the odds ratio is clear, so the evidence is borderline."


def _robustness(last: Row, parts: pd.DataFrame, points: Measure) -> str:
    if pd.isna(last["e_value"]):
        return ""
    e_value, limit = (MEASURES["e_value"].text(last[name]) for name in ("e_value", "e_value_limit"))
    text = f"The E-value is {e_value} ({limit} at the interval's nearer end)"
    if not excludes_zero(last, "gap"):
        return f"{text}: chance alone could explain the gap."
    if parts.empty:
        return f"{text}."
    feature, part = parts.iloc[0][["feature", "gap"]]
    return (
        f"{text}. For scale, {feature}, the strongest measured feature, moves the gap by "
        f"{points.size(part)}{points.unit}, and {points.size(last['gap'])} remain."
    )
