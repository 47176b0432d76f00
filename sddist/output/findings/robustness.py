"""Whether the overall finding survives each objection that a critic would raise."""

from typing import NamedTuple

import pandas as pd

from sddist.columns import interval
from sddist.output import wording
from sddist.output.figures import Measure, Row, counted
from sddist.output.findings.gap import GapFinding
from sddist.output.findings.subject import Subject

FINDING = "finding"  # the first line of the checks, against which the others are read
BOUND = "unknown_against"
FIGURES = [*interval("gap"), *interval("odds_ratio"), "rows"]
# Each check, in words that follow "the gap is clear".
CHECKS = {
    FINDING: "as found",
    "without_place": "without {detail}",
    "straight_lines": "with straight lines for the features",
    "complete_rows": "on the rows that lack no feature",
    "unweighted": "without the weights",
    "unknown_as_group": "if all rows of unknown {column} were {group}",
    "unknown_as_reference": "if all rows of unknown {column} were {reference}",
    BOUND: "at the worst for unknown {column} (a bound)",
}


class RobustnessFinding(NamedTuple):
    lead: str
    checks: pd.DataFrame  # check, title, FIGURES, survives and is_bound; empty if none is shown


def describe_robustness(
    table: pd.DataFrame, gap: GapFinding, titles: "pd.Series[str]", subject: Subject
) -> RobustnessFinding:
    """`titles` has each location's title, by its code."""
    made = table.dropna(subset="gap")
    if gap.last is None or made.empty:
        columns = ["check", "title", *FIGURES, "survives", "is_bound"]
        return RobustnessFinding("", pd.DataFrame(columns=columns))

    lines = [{**gap.last, "check": FINDING, "detail": ""}, *made.to_dict("records")]
    checks = pd.DataFrame(lines)[["check", *FIGURES]]
    ways = (checks["gap_low"] > 0).astype(int) - (checks["gap_high"] < 0).astype(int)
    checks = checks.assign(
        title=[_title(line, titles, subject) for line in lines],
        survives=ways == ways[0],
        is_bound=checks["check"] == BOUND,
    )
    is_whole = len(made) == len(table)
    lead = wording.paragraph(_survival(checks[1:], is_whole, gap), _bound(checks, gap, subject))
    return RobustnessFinding(lead, checks.assign(title=checks["title"].map(wording.capitalised)))


def _title(line: Row, titles: "pd.Series[str]", subject: Subject) -> str:
    detail: str = "one location" if pd.isna(line["detail"]) else line["detail"]
    return CHECKS[line["check"]].format(
        detail=titles.get(detail, detail),
        column=subject.study.group,
        group=subject.group,
        reference=subject.reference,
    )


def _survival(checks: pd.DataFrame, is_whole: bool, gap: GapFinding) -> str:
    failed = checks[~checks["survives"]]
    estimates = failed[~failed["is_bound"]].to_dict("records")
    which = "" if is_whole else " that can be shown"
    if not gap.is_clear:
        # A bound is the gap at its most adverse, so one that is clear is no evidence of a gap.
        if not estimates:
            return f"No check{which} finds a clear gap either."
        told = [f"{line['title']} ({_size(line, gap.points)})" for line in estimates]
        return f"The gap would be clear {wording.listed(told)}."
    if failed.empty:
        every = f"all {counted(len(checks), 'check')}" if len(checks) > 1 else "the one check"
        return f"The gap survives {every}{which}."
    if not estimates:
        return f"The gap survives every check{which} but the worst case for the unknown rows."
    told = [f"{_fate(line, gap)} {line['title']} ({_size(line, gap.points)})" for line in estimates]
    return f"The gap does not survive every check: it is {wording.listed(told)}."


def _fate(line: Row, gap: GapFinding) -> str:
    is_reversed = line["gap_high"] < 0 if gap.way > 0 else line["gap_low"] > 0
    return "reversed" if is_reversed else "unclear"


def _size(line: Row, points: Measure) -> str:
    return points.text(line["gap"]) + points.unit


def _bound(checks: pd.DataFrame, gap: GapFinding, subject: Subject) -> str:
    """Say what the rows of unknown group could do to a clear gap."""
    bounds = checks[checks["is_bound"]].to_dict("records")
    if not (bounds and gap.is_clear):
        return ""
    return (
        f"At the very worst, the rows of unknown {subject.study.group} could take it to "
        f"{_size(bounds[0], gap.points)}, which is a bound and no estimate."
    )
