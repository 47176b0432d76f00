"""Findings in plain sentences, so that the terminal, the plots and the report agree."""

from typing import NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import HIDDEN, Row, with_interval
from sddist.output.findings.gap import GapFinding, describe_gap
from sddist.output.findings.places import PlacesFinding, describe_one_place, describe_places
from sddist.output.findings.subject import Study, Subject
from sddist.output.findings.trend import TrendFinding, courses, describe_trend
from sddist.output.findings.verdict import judged
from sddist.output.record import Run
from sddist.output.suppression import Shown


class Finding(NamedTuple):
    """All that is said of one compared group."""

    group: str
    subject: Subject
    rows: pd.DataFrame  # its part of the ranking, with each `title`, `evidence` and verdict
    typical: float  # the odds ratio that places are set against
    gap: GapFinding
    places: PlacesFinding
    trend: TrendFinding | None

    @property
    def title(self) -> str:
        return self.subject.title

    @property
    def ranked(self) -> pd.DataFrame:
        """The rows that have a rank, best first."""
        return self.rows[self.rows["rank"].notna()]

    @property
    def cells(self) -> dict[str, str]:
        """The finding as one line of a table of groups."""
        cells = {"Gap": HIDDEN if self.gap.steps else "", "Odds ratio": ""}
        if last := self.gap.last:
            cells["Gap"] = with_interval(last, "gap", self.gap.points)
        if last and pd.notna(last["odds_ratio"]):
            cells["Odds ratio"] = with_interval(last, "odds_ratio")
        if self.subject.study.location:
            cells["Clear in"] = f"{self.rows['clear'].sum():,} of {self.rows['evidence'].count():,}"
        return cells


def findings(shown: Shown, run: Run) -> list[Finding]:
    """Describe each compared group: first those with most ranked locations, then most rows."""
    study, names = Study.of(shown, run), wording.distinct_names(shown.ranking)
    # In a sentence, a bare code needs its column's name: "district 1".
    titles = [wording.spelled(name, study.location or "", " ") for name in names.tolist()]
    # A location's evidence is the test of whatever it is ranked by.
    test = "odds_ratio_q" if shown.options["rank_by"] == "odds_ratio" else "q_value"
    ranking = shown.ranking.assign(name=names, title=titles, evidence=shown.ranking[test])
    found = [
        _finding(ranking, summary, shown, study) for summary in shown.summary.to_dict("records")
    ]
    return sorted(found, key=lambda each: (-len(each.ranked), -each.rows["n_group"].sum()))


def _finding(ranking: pd.DataFrame, summary: Row, shown: Shown, study: Study) -> Finding:
    group, subject = summary["group"], Subject.of(summary, study, shown.options["group"])
    rows, overall, explained, curves, periods = (
        table[table["group"] == group]
        for table in (ranking, shown.overall, shown.explained, shown.curves, shown.periods)
    )
    if shown.options["rank_by"] == "odds_ratio":
        curves = curves[:0]  # an odds ratio's test says nothing of whom a gap touches
    typical = summary["typical_odds_ratio"]
    if pd.isna(typical):
        typical = rows["odds_ratio_shrunk"].dropna().median()
    rows = judged(rows, curves, typical, subject).assign(course=courses(rows, periods))

    gap = describe_gap(overall, explained, subject)
    if study.location:
        places = describe_places(rows, summary, shown.options, subject)
    else:
        places = describe_one_place(rows.to_dict("records")[0], gap.is_clear, subject)
    trend = describe_trend(rows, periods, summary, gap.last, study)
    return Finding(group, subject, rows, typical, gap, places, trend)
