"""Findings in plain sentences, so that the terminal, the plots and the report agree.

Each sentence must be true when it is quoted alone, and whichever figures are null or hidden.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.output import wording
from sddist.output.figures import Row, if_bounded, rows_of, with_interval
from sddist.output.findings import places, verdict
from sddist.output.findings.gap import GapFinding, describe_gap
from sddist.output.findings.places import PlacesFinding
from sddist.output.findings.robustness import RobustnessFinding, describe_robustness
from sddist.output.findings.subgroups import SubgroupsFinding, describe_subgroups
from sddist.output.findings.subject import Study, Subject
from sddist.output.findings.trend import TrendFinding, describe_trend, with_courses
from sddist.output.record import Run
from sddist.output.suppression import Shown


class Finding(NamedTuple):
    """All that is said of one compared group, with its part of the tables, in `Study`'s terms."""

    group: str
    subject: Subject
    rows: pd.DataFrame  # the ranking, with each `title`, `evidence`, verdict and course
    periods: pd.DataFrame
    curves: pd.DataFrame
    drivers: pd.DataFrame
    explained: pd.DataFrame
    typical: float  # the ratio that places are set against
    gap: GapFinding
    robustness: RobustnessFinding
    subgroups: SubgroupsFinding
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
        study, last = self.subject.study, self.gap.last
        gap, ratio = self.gap.lacking, ""
        if last:
            gap = with_interval(last, "gap", self.gap.points)
            ratio = if_bounded(last, "odds_ratio", study.measures["odds_ratio"])
        cells = {"Gap": gap, wording.capitalised(study.words.ratio): ratio}
        if study.location:
            tested = ~self.rows["verdict"].isin([verdict.Verdict.UNTESTED, verdict.Verdict.HIDDEN])
            count = f"{self.rows['clear'].sum():,} of {tested.sum():,}"
            cells["Clear in"] = count if tested.any() else ""
        return cells


# The report and the screen both ask for the findings of one `Shown`, which never changes.
_KNOWN: WeakKeyDictionary[Shown, dict[float, list[Finding]]] = WeakKeyDictionary()


def findings(shown: Shown, run: Run, level: float = SIGNIFICANT) -> list[Finding]:
    """Describe each compared group, the clearest gap first, and labels that mean unknown last.

    A verdict is clear at `level`, which a report of several outcomes lowers.
    """
    by_level = _KNOWN.setdefault(shown, {})
    if level not in by_level:
        by_level[level] = _findings(shown, run, level)
    return list(by_level[level])


def _findings(shown: Shown, run: Run, level: float) -> list[Finding]:
    study, names = Study.of(shown, run), wording.distinct_names(shown.ranking)
    # In a sentence, a bare code needs its column's name: "district 1".
    titles = [wording.spelled(name, study.location or "", " ") for name in names.tolist()]
    ranking = study.with_ratios(shown.ranking)
    # A location's evidence is the test of whatever it is ranked by.
    test = "odds_ratio_q" if shown.options["rank_by"] == "odds_ratio" else "q_value"
    ranking = ranking.assign(name=names, title=titles, evidence=ranking[test])
    summaries = rows_of(study.with_ratios(shown.summary))
    found = [_finding(ranking, summary, shown, study, level) for summary in summaries]
    return sorted(found, key=_precedence)


def _precedence(finding: Finding) -> tuple[bool, bool, float, int]:
    gap, rows = finding.gap, finding.rows["n_group"].sum()
    return finding.subject.is_unknown, gap.last is None, -gap.clearness, -rows


def _finding(
    ranking: pd.DataFrame, summary: Row, shown: Shown, study: Study, level: float
) -> Finding:
    group, subject = summary["group"], Subject.of(summary, study)

    def own(table: pd.DataFrame) -> pd.DataFrame:
        part = table if len(shown.summary) == 1 else table[table["group"] == group]
        return study.with_names(study.with_ratios(part))

    rows, explained, curves = own(ranking), own(shown.explained), own(shown.curves)
    periods = own(shown.periods)
    meet = not rows["status"].isin(verdict.NOT_COMPARED).all()
    gap = describe_gap(own(shown.overall), explained, meet, subject, level)

    typical = summary["typical_odds_ratio"]
    if not typical > 0:
        typical = rows["odds_ratio_shrunk"].dropna().median()
    is_lone = verdict.is_lone(rows) and not study.is_pair
    if is_lone and gap.last is not None:
        rows = verdict.judged_alone(rows, gap, gap.last, subject)
    else:
        # A ratio's test says nothing of whom a gap touches.
        tested_curves = curves[:0] if shown.options["rank_by"] == "odds_ratio" else curves
        rows = verdict.judged(rows, tested_curves, typical, subject, level)
    # A copy joins the added columns into a few blocks, which makes every later selection quick.
    rows = with_courses(rows, periods, study).copy()

    if study.is_pair:
        where = places.describe_pair(rows_of(rows)[0], gap, study)
    elif not study.location or (is_lone and gap.last is not None):
        where = places.describe_lone_place(rows, study)
    else:
        where = places.describe_places(rows, summary, shown.options, subject)
    titles = rows.set_index("location")["title"]
    return Finding(
        group=group,
        subject=subject,
        rows=rows,
        periods=periods,
        curves=curves,
        drivers=own(shown.drivers),
        explained=explained,
        typical=typical,
        gap=gap,
        robustness=describe_robustness(own(shown.robustness), gap, titles, subject),
        subgroups=describe_subgroups(own(shown.subgroups), gap, study),
        places=where,
        trend=describe_trend(rows, periods, summary, gap.last, study),
    )
