"""Whether the overall finding survives each objection that a critic would raise."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from sddist.columns import interval
from sddist.output import wording
from sddist.output.figures import Row, tested_way
from sddist.output.findings.gap import GapFinding, clearness, is_told_as_ratio
from sddist.output.findings.subject import Subject

FINDING = "finding"  # the first line of the checks, against which the others are read
BOUND = "unknown_against"
GUESSES = ("unknown_as_group", "unknown_as_reference")
UNKNOWN = "unknown {column}"
COLUMNS = [
    "check",
    "title",
    *interval("gap"),
    *interval("odds_ratio"),
    "rows",
    "way",
    "survives",
    "is_bound",
]


class Check(NamedTuple):
    name: str
    condition: str  # it follows "the gap is unclear"


CHECKS = {
    FINDING: Check("", "as found"),
    "without_place": Check("any one location left out", "without {detail}"),
    "straight_lines": Check("straight lines", "with straight lines for the features"),
    "complete_rows": Check("complete rows", "on the rows that lack no feature"),
    "unweighted": Check("no weights", "without the weights"),
    "unknown_as_group": Check(UNKNOWN, "if all rows of unknown {column} were {group}"),
    "unknown_as_reference": Check(UNKNOWN, "if all rows of unknown {column} were {reference}"),
    BOUND: Check(UNKNOWN, "at the worst for unknown {column} (a bound)"),
}


class RobustnessFinding(NamedTuple):
    lead: str
    checks: pd.DataFrame  # with `COLUMNS`; empty if none is shown


def describe_robustness(
    table: pd.DataFrame, gap: GapFinding, titles: "pd.Series[str]", subject: Subject
) -> RobustnessFinding:
    """`titles` has each location's title, by its code."""
    made = table.dropna(subset="gap")
    if gap.last is None or made.empty:
        return RobustnessFinding("", pd.DataFrame(columns=COLUMNS))

    lines = [{**gap.last, "check": FINDING, "detail": ""}, *made.to_dict("records")]
    found = tested_way(gap.last)
    for line in lines:
        way = tested_way(line)
        # Rounding can put an interval's end at no gap, where only the finding has a p-value.
        if line["gap"] * found > 0 and clearness(line) >= gap.clearness:
            way = way or found
        line |= {"title": _title(line, titles, subject), "way": way, "survives": way == found}
        line |= {"is_bound": line["check"] == BOUND, "size": _size(line, gap, subject)}
    which = "" if len(made) == len(table) else " that can be shown"
    lead = _survival(lines[1:], which, subject) if found else _appearance(lines[1:], which)
    checks = pd.DataFrame(lines)[COLUMNS].astype({"rows": "Int64"})
    return RobustnessFinding(lead, checks.assign(title=checks["title"].map(wording.capitalised)))


def _title(line: Row, titles: "pd.Series[str]", subject: Subject) -> str:
    detail: str = "one location" if pd.isna(line["detail"]) else line["detail"]
    return CHECKS[line["check"]].condition.format(
        detail=titles.get(detail, detail),
        column=subject.study.group,
        group=subject.group,
        reference=subject.reference,
    )


def _size(line: Row, gap: GapFinding, subject: Subject) -> str:
    if is_told_as_ratio(line, subject.study):
        return subject.study.measures["percentage"].text(line["odds_ratio"])
    return gap.points.text(line["gap"]) + gap.points.unit


def _survival(lines: Sequence[Row], which: str, subject: Subject) -> str:
    """Say whether a clear gap stays so."""
    column = subject.study.group
    failed = [line for line in lines if not line["survives"]]
    told = [
        f"{'reversed' if line['way'] else 'unclear'} {line['title']} ({line['size']})"
        for line in failed
        if not line["is_bound"]
    ]
    if told:
        text = f"The gap does not survive every check: it is {wording.listed(told)}."
    elif failed:
        text = f"The gap survives every check{which} but the worst case for unknown {column}."
    else:
        names = dict.fromkeys(CHECKS[line["check"]].name.format(column=column) for line in lines)
        text = f"The gap survives every check{which} ({', '.join(names)})."
    return wording.paragraph(text, _unknown(lines, column))


def _unknown(lines: Sequence[Row], column: str) -> str:
    """Give the bound, after the more adverse of the two plain guesses if that is not yet told."""
    bounds = [line for line in lines if line["is_bound"]]
    if not bounds:
        return ""
    worst = f"could take the gap to {bounds[0]['size']}, which is a bound and no estimate."
    guesses = [line for line in lines if line["check"] in GUESSES]
    if not guesses or not all(line["survives"] for line in guesses):
        return f"At the very worst, the rows of unknown {column} {worst}"
    guess = min(guesses, key=lambda line: line["way"] * line["gap"])
    return f"The gap would be {guess['size']} {guess['title']}, and at the very worst they {worst}"


def _appearance(lines: Sequence[Row], which: str) -> str:
    """Say whether an unclear gap stays so. A bound that is clear is no evidence of a gap."""
    changed = [line for line in lines if not (line["survives"] or line["is_bound"])]
    if not changed:
        return f"No check{which} finds a clear overall gap either."
    told = [f"{line['title']} ({line['size']})" for line in changed]
    return f"The gap would be clear {wording.listed(told)}."
