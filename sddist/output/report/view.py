"""A view: all that the page shows of one result, for one compared group."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sddist.design.records import FEWEST_UNITS
from sddist.output.contents import Contents
from sddist.output.figures import Measure
from sddist.output.findings import Finding, findings
from sddist.output.findings.methods import in_brief, methods
from sddist.output.report import estimates, forests, nights, places, plots
from sddist.output.report.charts import Plot
from sddist.output.report.painting import Painting, painted
from sddist.output.report.places import Places
from sddist.output.report.tables import (
    Column,
    Table,
    address,
    number_column,
)
from sddist.output.suppression import Shown
from sddist.output.wording import capitalised, reason
from sddist.paper.prediction import differences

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
LOSS, WEIGHT = Measure("Mean loss", 4), Measure("Weight", 4, signed=True)


@dataclass(frozen=True)
class Source:
    """One result, with what its views have in common."""

    contents: Contents
    shown: Shown
    findings: list[Finding]
    groups: Table | None
    alerts: nights.Alerts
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
        study = self.finding.subject.study
        # Where several results have one event, this says which it is.
        which = self.outcome.removeprefix(study.event)
        return study.question + which


def source(contents: Contents, shown: Shown) -> Source:
    found = findings(shown, contents.run)
    return Source(
        contents,
        shown,
        found,
        groups=forests.groups(found),
        alerts=nights.alerts(shown, found[0]),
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
            ladder=forests.ladder(finding),
            robustness=forests.robustness(finding),
            subgroups=forests.subgroups(finding),
            periods=periods,
            trend=trend,
            map=painted(finding, source.contents.shapes),
            ranking=forests.ranking(finding, shown.score),
            funnel=plots.funnel(finding, rows),
            night=night,
            unranked=_unranked(finding, shown.options),
            methods=methods(finding, shown, source.contents.run),
            in_brief=in_brief(finding),
        )
        made.append(view)
    return made


def _periods(finding: Finding) -> tuple[Table | None, Plot | None]:
    """Return the whole table's periods, as a download and as a chart."""
    if finding.trend is None:
        return None, None
    study, series, last = finding.subject.study, finding.trend.series, finding.gap.last
    levels: dict[str, tuple[float, str]] = {}
    if last and pd.notna(last["odds_ratio"]):
        levels[""] = last["odds_ratio"], study.measures["odds_ratio"].text(last["odds_ratio"])
    rate, periods = study.measures["rate"], series["period"].tolist()
    rates = {"rate_group": f"for {finding.subject.group}", "rate_expected": "expected"}
    columns = [
        Column(capitalised(study.period or ""), [f"{period:.10g}" for period in periods]),
        estimates.ratio_column(finding, estimates.with_own_ratios(series)),
    ]
    for name, whose in rates.items():
        columns.append(number_column(f"{estimates.with_unit(rate)} {whose}", series[name], rate))
    table = Table(f"The {study.words.ratio} in each period", columns)
    return table, plots.period_plots(series, levels, finding.subject).get("")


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
    study, rows = finding.subject.study, shown.exclusions.dropna(subset="rows")
    if rows.empty:
        return None
    rows = rows.sort_values("rows", ascending=False, kind="stable").head(MOST_EXCLUSIONS)
    columns = [
        Column("Data set" if study.is_pair else "Group", rows["group"].tolist()),
        Column("Reason", list(map(reason, rows["reason"].tolist()))),
        number_column("Rows", rows["rows"]),
    ]
    if not study.location:
        return Table("Whose rows were left out", columns)
    names = (
        rows["location"].map(finding.rows.set_index("location")["name"]).fillna(rows["location"])
    )
    return Table(
        "Where most rows were left out", [Column("Location", names.tolist(), kind="name"), *columns]
    )


def _losses(shown: Shown) -> Table | None:
    losses = shown.held_out_loss
    if losses.get("linear") is None:
        return None
    tried = [name for name in ADJUSTMENTS if losses.get(name) is not None]
    used = {shown.options["adjust"]: " (used here)"}
    columns = [
        Column("Adjustment", [ADJUSTMENTS[name] + used.get(name, "") for name in tried]),
        number_column(LOSS.title, [losses[name] for name in tried], LOSS),
    ]
    return Table("How well each adjustment predicts the outcome", columns)


def _terms(shown: Shown) -> Table | None:
    terms = differences(shown.models, shown.ranking)
    if terms.empty:
        return None
    terms = terms.sort_values("difference", key=abs, ascending=False)
    titles = {"reference_weight": "Reference", "weight": "Other", "difference": "Difference"}
    columns = [Column("Term", terms["term"].tolist(), kind="name")]
    columns += [number_column(title, terms[name], WEIGHT) for name, title in titles.items()]
    return Table("Differential features", columns, most=MOST_TERMS)
