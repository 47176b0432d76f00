"""A view: all that the page shows of one result, for one compared group."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import interval
from sddist.design.records import FEWEST_UNITS
from sddist.output.contents import Contents
from sddist.output.figures import HIDDEN, Measure, counted
from sddist.output.findings import Finding, findings
from sddist.output.findings.methods import in_brief, methods
from sddist.output.report import estimates, nights, places, plots
from sddist.output.report.charts import Plot, forest
from sddist.output.report.map import Painting, painted
from sddist.output.report.places import Places
from sddist.output.report.tables import (
    COUNT,
    Column,
    Table,
    address,
    figure_column,
    intervals,
    number_column,
    written,
)
from sddist.output.suppression import Shown
from sddist.output.wording import capitalised, reason
from sddist.paper.prediction import differences

TOP = 15
MOST_TERMS = 25
MOST_EXCLUSIONS = 10
MOST_ODD = 25
REASONS = {
    "group_absent": "One of the two groups has no usable rows",
    "too_few_rows": "A group has fewer than {min_rows} rows",
    "too_few_events": "The outcome is too rare there, or too nearly universal",
    "too_few_units": f"There are fewer than {FEWEST_UNITS} independent units",
    "odd_records": "Its records stand apart",
    "failed": "The calculation failed",
    "hidden": "Small counts are hidden",
}
ADJUSTMENTS = {"none": "No features", "linear": "Straight lines", "flexible": "Any shape"}
WAYS = {1: "more", -1: "less", 0: "unclear"}  # the styles of a mark


@dataclass(frozen=True)
class Source:
    """One result, with what its views have in common."""

    contents: Contents
    shown: Shown
    findings: list[Finding]
    groups: Table | None
    alerts: list[nights.Alerted]
    odd: Table | None
    exclusions: Table | None
    losses: Table | None
    terms: Table | None


@dataclass(frozen=True)
class View:
    template = "result.html"

    outcome: str  # its name in the page's address; empty if the page has one result
    source: Source
    finding: Finding
    places: Places
    shortened: str
    ladder: Table | None
    robustness: Table | None
    subgroups: Table | None
    periods: Table | None
    trend: Plot | None
    map: Painting | None
    ranking: Table | None
    funnel: Plot | None
    night: nights.Night
    unranked: dict[str, list[str]]  # the locations' names, by the reason
    methods: str
    in_brief: str

    @property
    def title(self) -> str:
        return self.finding.subject.study.question


def source(contents: Contents, shown: Shown) -> Source:
    found = findings(shown, contents.run)
    return Source(
        contents,
        shown,
        found,
        groups=_groups(found),
        alerts=nights.alerts(shown, found),
        odd=_odd(found[0]),
        exclusions=_exclusions(shown, found[0]),
        losses=_losses(shown) if found[0].subject.study.features else None,
        terms=_terms(shown) if found[0].subject.study.is_pair else None,
    )


def views(source: Source, outcome: str = "", share: float = 1) -> list[View]:
    """`share` is this result's part of the room that a page has for locations."""
    shown, total = source.shown, len(source.shown.ranking)
    made = []
    for finding in source.findings:
        own_share = share * len(finding.rows) / total
        rows = places.kept(finding.rows, own_share)
        night = nights.night(shown, finding, rows, int(own_share * places.MOST_HISTORY))
        periods, trend = _periods(finding)
        view = View(
            outcome,
            source,
            finding,
            places=places.places(finding, rows, shown.score, own_share, night),
            shortened=_shortened(finding, rows),
            ladder=_ladder(finding),
            robustness=_robustness(finding),
            subgroups=_subgroups(finding),
            periods=periods,
            trend=trend,
            map=painted(finding, source.contents.shapes),
            ranking=_ranking(finding, shown),
            funnel=plots.funnel(finding, rows),
            night=night,
            unranked=_unranked(finding, shown.options),
            methods=methods(finding, shown, source.contents.run),
            in_brief=in_brief(finding),
        )
        made.append(view)
    return made


def overall_rows(found: list[Finding]) -> pd.DataFrame:
    """Return each finding's overall figures, which are null where it has none to quote."""
    names = [
        *interval("gap"),
        *interval("odds_ratio"),
        *interval("rate_ratio"),
        "rate_group",
        "rate_expected",
    ]
    return pd.DataFrame(
        [[(each.gap.last or {}).get(name, np.nan) for name in names] for each in found],
        columns=names,
    )


def gap_column(found: list[Finding], title: str) -> Column:
    """Write each overall gap with the digits of its own sentence, or say why there is none."""
    rows = overall_rows(found)
    cells = [
        figure_column(rows[at : at + 1], "gap", each.gap.points, title)
        for at, each in enumerate(found)
    ]
    return Column(
        title,
        [
            cell.texts[0] or capitalised(each.gap.lacking)
            for cell, each in zip(cells, found, strict=True)
        ],
        [cell.smalls[0] for cell in cells],
        kind="number",
        download={name: [cell.cells[name][0] for cell in cells] for name in cells[0].cells},
    )


def _groups(found: list[Finding]) -> Table | None:
    if len(found) == 1:
        return None
    study, rows = found[0].subject.study, overall_rows(found)
    names = [each.subject.group for each in found]
    columns = [
        Column("Group", names, links=[address(group=each.group) for each in found], kind="name"),
        gap_column(found, study.measures["gap"].title),
        figure_column(
            rows, "odds_ratio", study.measures["odds_ratio"], capitalised(study.words.ratio)
        ),
    ]
    if study.location:
        counts = [each.cells["Clear in"] for each in found]
        columns.append(Column("Locations with a clear gap", counts, kind="number"))
    marks = forest(
        study.measures["gap"], intervals(rows, "gap"), (WAYS[each.gap.way] for each in found)
    )
    return Table(f"Every group, compared with {found[0].subject.reference}", columns, marks)


def _ladder(finding: Finding) -> Table | None:
    """A step's bar runs from zero to its gap. A part's is some of the fall to the next."""
    rungs, points = finding.gap.ladder, finding.gap.points
    if len(rungs) < 2:
        return None
    styles = ["step" if rung.kind == "step" else "part" for rung in rungs]
    figures = [
        (rung.end, rung.low, rung.high)
        if rung.kind == "step"
        else (rung.fall, rung.start - rung.high, rung.start - rung.low)
        for rung in rungs
    ]
    gaps = figure_column(pd.DataFrame(figures, columns=interval("gap"), dtype=float), "gap", points)
    sizes = [counted(rung.rows, "row") if rung.rows else "" for rung in rungs]
    columns = [
        Column("Compared", [rung.title for rung in rungs], sizes, kind="name"),
        replace(gaps, texts=[text or HIDDEN for text in gaps.texts]),
    ]
    bars = [
        [np.nan if pd.isna(end) else end for end in (rung.end, rung.low, rung.high, rung.start)]
        for rung in rungs
    ]
    title = "From the raw gap to the adjusted one"
    return Table(
        title, columns, forest(points, bars, styles), styles=styles, unseen=[Column("Kind", styles)]
    )


def _robustness(finding: Finding) -> Table | None:
    checks = finding.robustness.checks
    if checks.empty:
        return None
    fates = ["" if survives else "The verdict changes" for survives in checks["survives"].tolist()]
    ways = (checks["gap_low"] > 0).astype(int) - (checks["gap_high"] < 0).astype(int)
    styles = [
        "bound" if is_bound else WAYS[way]
        for is_bound, way in zip(checks["is_bound"], ways, strict=True)
    ]
    return Table(
        "The adjusted gap under each objection",
        [
            Column("Check", checks["title"].tolist(), fates, kind="name"),
            figure_column(checks, "gap", finding.gap.points),
        ],
        forest(finding.gap.points, intervals(checks, "gap"), styles),
        styles=["step"] + [""] * (len(checks) - 1),
        unseen=[_ratio_column(finding, checks), number_column("Rows", checks["rows"])],
    )


def _subgroups(finding: Finding) -> Table | None:
    """The ratio is drawn, since it is what was tested."""
    rows, measures = finding.subgroups.rows, finding.subject.study.measures
    if rows.empty:
        return None
    rows = estimates.with_own_ratios(rows)
    ratios = _ratio_column(finding, rows)
    ratios = replace(
        ratios,
        texts=[
            text or HIDDEN * hidden
            for text, hidden in zip(ratios.texts, rows["hidden"].tolist(), strict=True)
        ],
    )
    marks = forest(
        measures["odds_ratio"]._replace(title=ratios.title),
        intervals(rows, "odds_ratio"),
        ["own"] * len(rows),
    )
    return Table(
        "The gap within each feature along which it clearly differs",
        [
            Column("Level", rows["level"].tolist(), kind="name"),
            ratios,
            figure_column(rows, "gap", measures["gap"]),
        ],
        marks,
        sections=Column("Feature", rows["feature"].tolist()),
    )


def _ratio_column(finding: Finding, rows: pd.DataFrame) -> Column:
    study = finding.subject.study
    return figure_column(
        rows, "odds_ratio", study.measures["odds_ratio"], capitalised(study.words.ratio)
    )


def _periods(finding: Finding) -> tuple[Table | None, Plot | None]:
    if finding.trend is None:
        return None, None
    study, series, last = finding.subject.study, finding.trend.series, finding.gap.last
    levels: dict[str, tuple[float, str]] = {}
    if last and pd.notna(last["odds_ratio"]):
        levels[""] = last["odds_ratio"], study.measures["odds_ratio"].text(last["odds_ratio"])
    rate = study.measures["rate"]
    columns = [
        Column(
            capitalised(study.period or ""),
            [f"{period:.10g}" for period in series["period"].tolist()],
        ),
        _ratio_column(finding, estimates.with_own_ratios(series)),
        number_column(
            f"{estimates.with_unit(rate)} for {finding.subject.group}", series["rate_group"], rate
        ),
        number_column(f"{estimates.with_unit(rate)} expected", series["rate_expected"], rate),
    ]
    table = Table(f"The {study.words.ratio} in each period", columns)
    return table, plots.period_plots(series, levels, finding.subject).get("")


def _ranking(finding: Finding, shown: Shown) -> Table | None:
    ranked, measure = finding.ranked, finding.subject.study.measures[shown.score]
    rows = ranked.head(TOP)
    if len(rows) < 2:
        return None
    if shown.score == "sdd":
        rows = rows.assign(sdd_low=np.nan, sdd_high=np.nan)
    verdicts = estimates.verdict_column(rows)
    links = [address(location=location) for location in rows["location"].tolist()]
    names = Column("Location", rows["name"].tolist(), verdicts.texts, links=links, kind="name")
    grades = Column("Grade", [f"Grade {grade}" for grade in written(rows["grade"], COUNT)])
    extent = "all" if len(rows) == len(ranked) else f"the top {len(rows)} of"
    return Table(
        f"{capitalised(extent)} {len(ranked):,} ranked locations",
        [names, estimates.estimate_column(finding, rows, shown.score, measure.title)],
        forest(measure, intervals(rows, shown.score), verdicts.styles),
        sections=grades if estimates.has_grades(finding) else None,
        unseen=[
            estimates.rank_column(rows, shown.score),
            verdicts,
            estimates.borrowed_column(rows),
        ],
    )


def _shortened(finding: Finding, rows: pd.DataFrame) -> str:
    if len(rows) == len(finding.rows):
        return ""
    ranked, held = len(finding.ranked), rows["rank"].count()
    unranked = len(finding.rows) - ranked
    others = f", and {len(rows) - held:,} of {unranked:,} unranked ones" if unranked else ""
    return (
        f"To stay small, this page's list and funnel hold the top {held:,} of {ranked:,} ranked "
        f"locations{others}. The findings and any map use them all, and ranking.csv lists them all."
    )


def _unranked(finding: Finding, options: dict[str, Any]) -> dict[str, list[str]]:
    rows = finding.rows[finding.rows["status"] != "ok"]
    by_status = rows.groupby("status")["title"]
    return {REASONS[str(status)].format(**options): names.tolist() for status, names in by_status}


def _odd(finding: Finding) -> Table | None:
    rows = finding.rows[finding.rows["status"] == "odd_records"]
    if rows.empty:
        return None
    links = [address(location=location) for location in rows["location"].tolist()]
    columns = [
        Column("Location", rows["title"].tolist(), links=links, kind="name"),
        Column("The evidence", rows["note"].fillna("").tolist()),
    ]
    return Table("Locations whose records stand apart", columns, most=MOST_ODD)


def _exclusions(shown: Shown, finding: Finding) -> Table | None:
    study = finding.subject.study
    rows = shown.exclusions.dropna(subset="rows")
    if rows.empty:
        return None
    rows = rows.sort_values("rows", ascending=False, kind="stable").head(MOST_EXCLUSIONS)
    names = dict(zip(finding.rows["location"].tolist(), finding.rows["name"].tolist(), strict=True))
    columns = [
        Column(
            "Location", [names.get(each, each) for each in rows["location"].tolist()], kind="name"
        ),
        Column("Data set" if study.is_pair else "Group", rows["group"].tolist()),
        Column("Reason", list(map(reason, rows["reason"].tolist()))),
        number_column("Rows", rows["rows"]),
    ]
    if study.location:
        return Table("Where most rows were left out", columns)
    return Table("Whose rows were left out", columns[1:])


def _losses(shown: Shown) -> Table | None:
    losses = {
        name: loss for name in ADJUSTMENTS if (loss := shown.held_out_loss.get(name)) is not None
    }
    if "linear" not in losses:
        return None
    titles = [
        ADJUSTMENTS[name] + " (used here)" * (name == shown.options["adjust"]) for name in losses
    ]
    columns = [
        Column("Adjustment", titles),
        number_column("Mean loss", list(losses.values()), Measure("", 4)),
    ]
    return Table("How well each adjustment predicts the outcome", columns)


def _terms(shown: Shown) -> Table | None:
    terms = differences(shown.models, shown.ranking).sort_values(
        "difference", key=abs, ascending=False
    )
    if terms.empty:
        return None
    titles = {"reference_weight": "Reference", "weight": "Other", "difference": "Difference"}
    weights = [
        number_column(title, terms[name], Measure("", 4, signed=True))
        for name, title in titles.items()
    ]
    return Table(
        "Differential features",
        [Column("Term", terms["term"].tolist(), kind="name"), *weights],
        most=MOST_TERMS,
    )
