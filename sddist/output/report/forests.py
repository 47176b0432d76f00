"""The tables that draw a figure and its interval in each row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sddist.columns import interval
from sddist.output.figures import HIDDEN, Measure, counted
from sddist.output.findings import Finding
from sddist.output.findings.explanation import Rung
from sddist.output.report import estimates
from sddist.output.report.charts import forest
from sddist.output.report.tables import (
    COUNT,
    Column,
    Table,
    address,
    figure_column,
    floats,
    intervals,
    number_column,
    written,
)
from sddist.output.wording import capitalised

TOP = 15
MOST_GROUPS = 25  # since each group's view draws them again
WAYS = {1: "more", -1: "less", 0: "unclear"}  # the styles of a mark
OVERALL = [*interval("gap"), *interval("odds_ratio"), *interval("rate_ratio")]


def overall_rows(found: list[Finding]) -> pd.DataFrame:
    """Return each finding's overall figures, which are null where it has none to quote."""
    return pd.DataFrame([dict(each.gap.last or {}) for each in found], columns=OVERALL)


def gap_column(found: list[Finding], title: str) -> Column:
    """Write each overall gap with the digits of its own sentence, or say why there is none."""
    cells = [figure_column(overall_rows([each]), "gap", each.gap.points, title) for each in found]
    lacking = [capitalised(each.gap.lacking) for each in found]
    return Column(
        title,
        [cell.texts[0] or why for cell, why in zip(cells, lacking, strict=True)],
        [cell.smalls[0] for cell in cells],
        kind="number",
        download={name: [cell.cells[name][0] for cell in cells] for name in cells[0].cells},
    )


def groups(found: list[Finding]) -> Table | None:
    if len(found) == 1:
        return None
    subject, rows = found[0].subject, overall_rows(found)
    gap = subject.study.measures["gap"]
    links = [address(group=each.group) for each in found]
    columns = [
        Column("Group", [each.subject.group for each in found], links=links, kind="name"),
        gap_column(found, gap.title),
        estimates.ratio_column(found[0], rows),
    ]
    if subject.study.location:
        counts = [each.cells["Clear in"] for each in found]
        columns.append(Column("Locations with a clear gap", counts, kind="number minor"))
    name, measure = _drawn(found[0])
    marks = forest(measure, intervals(rows, name), (WAYS[each.gap.way] for each in found))
    return Table(
        f"Every group, compared with {subject.reference}", columns, marks, most=MOST_GROUPS
    )


def ladder(finding: Finding) -> Table | None:
    """A step's bar runs from zero to its gap. A part's is some of the fall to the next."""
    rungs, points = finding.gap.ladder, finding.gap.points
    if len(rungs) < 2:
        return None
    kinds = ["step" if rung.kind == "step" else "part" for rung in rungs]
    sizes = [counted(rung.rows, "row") if rung.rows else "" for rung in rungs]
    figures = pd.DataFrame(map(_figure_of, rungs), columns=interval("gap"))
    gaps = figure_column(figures, "gap", points)
    columns = [
        Column("Compared", [rung.title for rung in rungs], sizes, kind="name"),
        replace(gaps, texts=[text or HIDDEN for text in gaps.texts]),
    ]
    bars = floats([(rung.end, rung.low, rung.high, rung.start) for rung in rungs]).tolist()
    return Table(
        "From the raw gap to the adjusted one",
        columns,
        forest(points, bars, kinds),
        styles=kinds,
        unseen=[Column("Kind", kinds)],
    )


def _figure_of(rung: Rung) -> tuple[float, float, float]:
    if rung.kind == "step":
        return rung.end, rung.low, rung.high
    return rung.fall, rung.start - rung.high, rung.start - rung.low


def robustness(finding: Finding) -> Table | None:
    checks, points = finding.robustness.checks, finding.gap.points
    if checks.empty:
        return None
    name, measure = _drawn(finding)
    styles = checks["way"].map(WAYS).mask(checks["is_bound"], "bound").tolist()
    fates = np.where(checks["survives"], "", "The verdict changes").tolist()
    figures = [figure_column(checks, "gap", points), estimates.ratio_column(finding, checks)]
    drawn, other = reversed(figures) if measure.ratio else figures
    return Table(
        "The adjusted gap under each objection",
        [Column("Check", checks["title"].tolist(), fates, kind="name"), drawn],
        forest(measure, intervals(checks, name), styles),
        styles=["step", *[""] * (len(checks) - 1)],  # the first row is the finding itself
        unseen=[other, number_column("Rows", checks["rows"])],
    )


def _drawn(finding: Finding) -> tuple[str, Measure]:
    """Return the figure that the overall finding leads with."""
    study = finding.subject.study
    if not study.is_amount:
        return "gap", study.measures["gap"]
    return "odds_ratio", study.measures["odds_ratio"]._replace(title=capitalised(study.words.ratio))


def subgroups(finding: Finding) -> Table | None:
    """The ratio is drawn, since it is what was tested."""
    rows, measures = finding.subgroups.rows, finding.subject.study.measures
    if rows.empty:
        return None
    rows = estimates.with_own_ratios(rows)
    ratios = estimates.ratio_column(finding, rows)
    lacking = np.where(rows["hidden"], HIDDEN, "too few").tolist()
    columns = [
        Column("Level", rows["level"].tolist(), kind="name"),
        replace(
            ratios, texts=[text or why for text, why in zip(ratios.texts, lacking, strict=True)]
        ),
        figure_column(rows, "gap", measures["gap"]),
    ]
    ratio = measures["odds_ratio"]._replace(title=ratios.title)
    return Table(
        "The features by which the gap clearly differs",
        columns,
        forest(ratio, intervals(rows, "odds_ratio"), ["own"] * len(rows)),
        sections=Column("Feature", rows["feature"].tolist()),
    )


def ranking(finding: Finding, score: str) -> Table | None:
    ranked, measure = finding.ranked, finding.subject.study.measures[score]
    if len(ranked) < 2:
        return None
    rows = ranked.head(TOP).assign(sdd_low=np.nan, sdd_high=np.nan)  # which has no interval
    verdicts = estimates.verdict_column(rows)
    links = [address(location=location) for location in rows["location"].tolist()]
    names = Column("Location", rows["name"].tolist(), verdicts.texts, links=links, kind="name")
    grades = Column("Grade", [f"Grade {grade}" for grade in written(rows["grade"], COUNT)])
    extent = "All" if len(rows) == len(ranked) else f"The top {len(rows)} of"
    return Table(
        f"{extent} {len(ranked):,} ranked locations",
        [names, estimates.estimate_column(finding, rows, score, measure.title)],
        forest(measure, intervals(rows, score), verdicts.styles),
        sections=grades if estimates.has_grades(finding) else None,
        unseen=[estimates.rank_column(rows, score), verdicts, estimates.borrowed_column(rows)],
    )
