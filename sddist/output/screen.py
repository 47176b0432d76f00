"""A result on one screen, as paragraphs and tables of text, for the terminal and the notebook."""

from collections.abc import Iterator
from typing import NamedTuple

from sddist.output import wording
from sddist.output.figures import MEASURES, Row, counted, probability, with_interval
from sddist.output.findings import Finding
from sddist.output.findings.overall import point_opposite_ways
from sddist.output.suppression import Shown

TOP = 5
TOP_OF_SEVERAL = 3
MOST_OTHERS = 6
Lines = list[dict[str, str]]  # a table: for each line, its cells by heading
LEGEND = {
    "Score": "Score: the gap's size in log-odds, whichever way it goes.",
    "q": "q: the smaller, the surer.",
}
UNITS = "Gaps are in percentage points, and intervals are 95%."


class Heading(NamedTuple):
    text: str


Block = Heading | str | Lines


def summary(shown: Shown, found: list[Finding]) -> Iterator[Block]:
    """Tell the first compared group in full, and give each other group a line."""
    first, *others = found
    yield from opening(first)
    top = first.ordered.head(TOP_OF_SEVERAL if others else TOP).to_dict("records")
    lines = [location_line(row, shown) for row in top]
    if lines:
        yield lines
    if others:
        yield [{"Other group": each.subject.group, **each.cells} for each in others[:MOST_OTHERS]]
    notes = [f"* {wording.OPPOSITE_HERE}"] * any(map(_is_opposite, top))
    notes += [text for title, text in LEGEND.items() if lines and title in lines[0]]
    if more := len(others[MOST_OTHERS:]):
        notes.append(f"The report has {counted(more, 'more compared group')}.")
    yield " ".join([*notes, UNITS, wording.CAVEAT])


def opening(finding: Finding) -> Iterator[Block]:
    overall, places = finding.overall, finding.places
    yield Heading(finding.title)
    yield " ".join([overall.lead, *overall.remarks])
    if overall.steps:
        yield [{"Compared": step.title, **step.cells} for step in overall.steps]
    sentences = [places.lead, *places.remarks]
    if named := [f"{each.name} ({each.direction})" for each in places.largest]:
        sentences.append(f"The gap is largest in {wording.listed(named)}.")
    yield " ".join(sentences)


def location_line(row: Row, shown: Shown) -> dict[str, str]:
    """Give the figure that makes the order its interval, and the others only their values."""
    score = shown.score
    titles = {"sdd": "sdd"} if score == "sdd" else {}
    if score != "odds_ratio_shrunk":
        titles["sdd_calibrated"] = "Score"
    if shown.has_odds_ratios:
        titles["odds_ratio_shrunk"] = "Odds ratio"
    titles["adjusted_gap"] = "Gap"
    figures = {title: MEASURES[name].text(row[name]) for name, title in titles.items()}
    line = {"Rank": str(row["rank"]), "Location": row["name"], **figures}
    if score != "sdd":  # which has no interval, for itself or for its ranks
        line |= {"Rank": with_interval(row, "rank"), titles[score]: with_interval(row, score)}
    line["Gap"] += "*" * _is_opposite(row)
    line["q"] = probability(row["evidence"])
    if score == "odds_ratio_shrunk":
        return line | {"Grade": str(row["grade"]), "Vs typical": row["versus_typical"]}
    return line | {"Driver": row["top_driver"]}


def _is_opposite(row: Row) -> bool:
    gap, odds_ratio = row["adjusted_gap"], row["odds_ratio_shrunk"]
    return point_opposite_ways(gap, odds_ratio, MEASURES["adjusted_gap"])
