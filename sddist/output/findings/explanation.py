"""The way from the raw gap to the adjusted one, and what accounts for each part of it.

Only the difference is split, and never the odds ratio, which moves even without confounding.
"""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import Measure, Row, counted, tested_way, with_interval
from sddist.output.findings.subject import Study

STEPS = ("raw", "within_location", "adjusted")
DRAWN_FEATURES = 5
TOLD_FEATURES = 3


class Rung(NamedTuple):
    """A step, which runs from zero to its gap, or a part of the fall between two steps."""

    kind: Literal["step", "rows", "strata", "feature", "rest"]
    title: str
    start: float
    end: float
    text: str
    low: float = math.nan  # the interval of `end`
    high: float = math.nan
    rows: int | None = None  # what a step rests on, if the steps differ in that
    is_clear: bool = False  # a step's verdict

    @property
    def fall(self) -> float:
        return self.start - self.end


def ladder(
    rows: Mapping[str, Row],
    titles: Mapping[str, str],
    parts: pd.DataFrame,
    points: Measure,
    study: Study,
) -> list[Rung]:
    """Lay out the steps in `titles`, with the parts between them. `parts` has the largest first."""
    counts = {row["rows"] for row in rows.values() if pd.notna(row["rows"])}
    steps = {
        step: [_step(title, rows[step], points, len(counts) > 1)]
        for step, title in titles.items()
        if step in rows
    }
    if len(rows) < len(STEPS) or any(row["hidden"] for row in rows.values()):
        return [rung for rungs in steps.values() for rung in rungs]

    # Parts are differences of the figures as they are written, so that the reader's sums agree.
    raw, within, adjusted = (_written(rows[step]["gap"], points) for step in STEPS)
    raw_of_kept = _written(rows["within_location"]["raw_gap"], points)
    rungs = steps["raw"]
    # Where the counts of rows are hidden, only the gaps can tell that some dropped out.
    rows_drop_out = len(counts) > 1 if counts else raw_of_kept != raw
    if rows_drop_out and pd.notna(raw_of_kept):
        rungs += [_part("rows", "rows left out", raw, raw_of_kept, points)]
        raw = raw_of_kept
    if study.strata:
        rungs += [_part("strata", " with ".join(study.strata), raw, within, points)]
    rungs += steps.get("within_location", [])
    if study.features:
        rungs += _features(parts, within, adjusted, points)
    return rungs + steps.get("adjusted", [])


def explain(rungs: list[Rung], points: Measure, study: Study) -> str:
    steps = [rung for rung in rungs if rung.kind == "step"]
    if len(steps) in (1, len(rungs)):
        return ""
    raw, last = steps[0], steps[-1]
    # A part "explains" if it goes the way of the gap, and "masks" if it goes against it.
    way = math.copysign(1, raw.end if raw.is_clear and not last.is_clear else last.end)
    # What is set aside is no fair sample, so this need not be the whole table's raw gap.
    opening = "Among the rows that are kept, the" if study.omitted else "The"
    sentences = [f"{opening} {_fall(rungs, steps, way, points)}"]
    if not (raw.is_clear or last.is_clear):
        return sentences[0]
    for dropped in (rung for rung in rungs if rung.kind == "rows" and _written(rung.fall, points)):
        sentences.append(_dropped(dropped, raw, last, way, points))
    drawn = [rung for rung in rungs if rung.kind == "feature"]
    features = [rung for rung in drawn if _written(rung.fall, points)]
    is_told = len(drawn) == 1 and drawn[0].title in sentences[0]
    if features and not is_told:
        told = [_clause(rung.title, way * rung.fall, points) for rung in features[:TOLD_FEATURES]]
        told[0] += points.unit
        sentences.append(f"Of the features, {wording.listed(told)}.")
    falls = [rung.fall for rung in rungs if rung.kind not in ("step", "rows")]
    if raw.is_clear and any(way * _written(fall, points) > 0 for fall in falls):
        sentences.append(wording.NOT_JUSTIFIED)
    return " ".join(sentences)


def _step(title: str, row: Row, points: Measure, with_rows: bool) -> Rung:
    text = with_interval(row, "gap", points)
    rows = int(row["rows"]) if with_rows and pd.notna(row["rows"]) else None
    ends = row["gap_low"], row["gap_high"]
    return Rung("step", title, 0, row["gap"], text, *ends, rows, is_clear=tested_way(row) != 0)


def _part(
    kind: Literal["rows", "strata", "rest"], title: str, start: float, end: float, points: Measure
) -> Rung:
    return Rung(kind, title, start, end, points.text(start - end))


def _features(parts: pd.DataFrame, start: float, end: float, points: Measure) -> list[Rung]:
    rungs = []
    if len(parts) == 1:  # it is the whole fall, and so is rounded as that is
        parts = parts.assign(gap=start - end)
    for part in parts.head(DRAWN_FEATURES).to_dict("records"):
        text = with_interval(part, "gap", points)
        low, high = start - part["gap_high"], start - part["gap_low"]
        rungs.append(Rung("feature", part["feature"], start, start - part["gap"], text, low, high))
        start -= part["gap"]
    if parts.empty or len(parts) > DRAWN_FEATURES:
        rungs.append(_part("rest", "other features" if rungs else "features", start, end, points))
    return rungs


def _fall(rungs: list[Rung], steps: list[Rung], way: float, points: Measure) -> str:
    raw, last = steps[0], steps[-1]
    if not raw.is_clear:
        return f"raw gap, {points.text(raw.end)}{points.unit}, could be chance."
    size = points.size(raw.end) + points.unit
    if last.is_clear and raw.end * last.end < 0:
        return f"raw gap, {size}, goes the other way, but it does not compare like with like."

    falls = {rung.title: rung.fall for rung in rungs if rung.kind == "strata"}
    if features := [rung for rung in rungs if rung.kind in ("feature", "rest")]:
        is_one = len(features) == 1 and features[0].kind == "feature"
        cause = features[0].title if is_one else "the mix of features"
        falls[cause] = features[0].start - _written(last.end, points)
    if not falls:
        return f"raw gap is {size}."
    if not last.is_clear:
        cause = max(falls, key=lambda cause: way * falls[cause])
        has_fallen = way * last.end < way * raw.end and way * falls[cause] > 0
        fate = f"falls, above all through {cause}, and" if has_fallen else "is clear, but"
        return f"raw gap of {size} {fate} what remains is unclear{_range(last, points)}."
    clauses = [
        f"{cause} explains all of it"
        if way * fall > abs(raw.end)
        else _clause(cause, way * fall, points)
        for cause, fall in falls.items()
    ]
    return f"raw gap is {size}: {wording.listed(clauses)}."


def _range(unclear: Rung, points: Measure) -> str:
    if not -math.inf < unclear.low <= 0 <= unclear.high < math.inf:
        return ""
    low, high = points.size(unclear.low), points.size(unclear.high)
    return f": from {low}{points.unit} lower to {high} higher"


def _dropped(dropped: Rung, raw: Rung, last: Rung, way: float, points: Measure) -> str:
    rows = counted(raw.rows - last.rows, "row") if raw.rows and last.rows else "rows"
    cause = f"Leaving out {rows} with no one to compare"
    return f"{_clause(cause, way * dropped.fall, points)}{points.unit}."


def _clause(cause: str, fall: float, points: Measure) -> str:
    if not _written(fall, points):
        return f"{cause} explains none"
    return f"{cause} {'explains' if fall > 0 else 'masks'} {points.size(fall)}"


def _written(gap: float, points: Measure) -> float:
    return round(points.scale * gap, points.decimals) / points.scale
