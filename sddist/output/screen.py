"""A result on one screen, as paragraphs and tables of text, for the terminal and the notebook."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import (
    COUNT,
    HIDDEN,
    MEASURES,
    Measure,
    Row,
    counted,
    if_bounded,
    probability,
    rows_of,
    with_interval,
)
from sddist.output.findings import Finding, findings
from sddist.output.findings.subject import Study
from sddist.output.record import Run
from sddist.output.suppression import Shown
from sddist.output.wording import paragraph, plain
from sddist.paper.prediction import differences

TOP = 5
TOP_WHEN_CROWDED = 3
MOST_OTHERS = 8  # groups; but one with a clear gap always has its line
MOST_SPARE = 4
MOST_TERMS = 10
BORROWED = "*"
Lines = list[dict[str, str]]  # a table: for each line, its cells by heading
SHRUNKEN = {"Gap", "Excess", "Odds ratio", "Ratio of means"}  # in the table of locations
SCORES = {"sdd": "SDD", "sdd_calibrated": "Score", "adjusted_gap": "Own gap"}


class Heading(NamedTuple):
    text: str


Block = Heading | str | Lines


def summary(shown: Shown, run: Run) -> list[Block]:
    """Tell the clearest group's finding in full, and give each other group a line."""
    first, *others = findings(shown, run)
    study = first.subject.study
    blocks = [*opening(first, shown.used.rows, others)]
    # A table of the first few would name them as the worst, whatever the words above it said.
    if first.places.named:
        top = first.ranked.head(TOP_WHEN_CROWDED if others or first.trend else TOP)
        blocks.append([_location_line(row, shown.score, study) for row in rows_of(top)])
    if study.is_pair and len(first.ranked):
        resamples = len(run.get("bootstrap", ()))
        blocks.append(_distances(rows_of(first.ranked)[0], resamples))
        blocks += _differential_features(differences(shown.models, shown.ranking))
    return [*blocks, *_set_aside(first.rows), legend(blocks, study)]


def opening(finding: Finding, used: int, others: list[Finding]) -> Iterator[Block]:
    """Give the answer, and then the way to it, whom it touches, and when and where."""
    gap, trend = finding.gap, finding.trend
    subgroups = finding.subgroups.lead if len(finding.subgroups.rows) else ""
    answer = [gap.lead, gap.people, gap.disagreement, finding.robustness.lead]
    blocks: list[Block] = [
        Heading(finding.title),
        paragraph(*answer, finding.subgroups.masked),
        *_other_groups(others),
        paragraph(gap.explanation, gap.unmeasured),
        [] if all(row["hidden"] for row in gap.steps.values()) else _step_lines(finding, used),
        paragraph(subgroups, *([trend.lead, *map(plain, trend.remarks)] if trend else [])),
        _places(finding),
    ]
    return filter(None, blocks)


def legend(blocks: list[Block], study: Study) -> str:
    """Explain what these blocks' tables hold, where their headings do not."""
    tables = [block for block in blocks if isinstance(block, list)]
    titles = {title for table in tables for title in table[0]}
    has_mark = any(_is_marked(line) for table in tables for line in table)
    unit = study.measures["rate"].unit
    units = "Rates are in % and gaps in points." if unit == "%" else f"Rates and gaps are{unit}."
    meanings = {
        "Compared": "" if study.is_amount else units,
        "Score": "Score: the gap's relative size, whichever way it goes.",
        "Grade": "Grade 1 is the top tier.",
        "q": "A q under 0.05 is clear.",
        "Truth": "Truth and Planted are the true score and driver.",
        "Excess": "A location's gap and excess (its total over the expected) are best estimates.",
    }
    return paragraph(
        "Brackets hold 95% intervals." if tables else "",
        *(meaning for title, meaning in meanings.items() if title in titles),
        f"A {BORROWED} marks an estimate borrowed mostly from others." if has_mark else "",
        study.caveat,
    )


def ledger(shown: Shown, run: Run) -> str:
    """Account for the rows, the columns and the comparisons that were left out."""
    statuses = shown.ranking.loc[shown.ranking["status"] != "ok", "status"].value_counts()
    unranked = [f"{count:,} ({wording.reason(str(why))})" for why, count in statuses.items()]
    spare = [f"{column['name']} ({column['reason']})" for column in run["spare_columns"]]
    not_ranked = "Comparisons not ranked" if len(shown.summary) > 1 else "Not ranked"
    entries = {
        "Rows used": wording.total(shown.used),
        "Left out": ", ".join(wording.left_out(shown.left_out)),
        "Columns left out": wording.listed(spare, MOST_SPARE) if spare else "",
        not_ranked: ", ".join(unranked) if Study.of(shown, run).location else "",
    }
    return paragraph(*(f"{what}: {text}." for what, text in entries.items() if text))


def _other_groups(others: list[Finding]) -> list[Block]:
    told = [each for at, each in enumerate(others) if at < MOST_OTHERS or each.gap.is_clear]
    rest = len(others) - len(told)
    return [
        [{"Other group": each.subject.group, **each.cells} for each in told],
        f"The report has {counted(rest, 'more compared group')}." if rest else "",
    ]


def _step_lines(finding: Finding, used: int) -> Lines:
    """Give each step's rows only if they are not simply all the rows used."""
    steps, points, study = finding.gap.steps, finding.gap.points, finding.subject.study
    rate = study.measures["rate"]._replace(decimals=points.decimals)
    ratio, heading = study.measures["odds_ratio"], wording.capitalised(study.words.ratio)
    with_rows = any(pd.notna(row["rows"]) and row["rows"] != used for row in steps.values())
    lines = []
    for title, row in steps.items():
        figures = {
            rate.title: _figure(row, "rate_group", rate),
            "Expected": _figure(row, "rate_expected", rate),
            "Gap": with_interval(row, "gap", points, ", "),
            heading: if_bounded(row, "odds_ratio", ratio, "-"),
        }
        rows = {"Rows": COUNT.text(row["rows"])} if with_rows else {}
        figures = dict.fromkeys(figures, HIDDEN) if row["hidden"] else figures
        lines.append({"Compared": title, **rows, **figures})
    return lines


def _places(finding: Finding) -> str:
    places = finding.places
    named = [f"{each.name} ({each.score}: {each.phrase})" for each in places.named]
    largest = f"{places.introduction} {wording.listed(named)}." if named else ""
    return paragraph(places.lead, largest, *map(plain, places.remarks))


def _location_line(row: Row, score: str, study: Study) -> dict[str, str]:
    """Give the figure that makes the order, and the shrunken gap, which does not overstate."""
    measures = study.measures
    # sdd has no interval, for itself or for its ranks.
    rank = str(row["rank"]) if score == "sdd" else with_interval(row, "rank", to="-")
    line = {"Rank": rank, "Location": row["name"]}
    if score == "odds_ratio_shrunk":
        ratio = if_bounded(row, score, measures[score], "-")
        line |= {wording.capitalised(study.words.ratio): ratio, "Grade": _figure(row, "grade")}
    else:
        line[SCORES[score]] = _figure(row, score, measures[score])
    if study.is_doubly_robust:
        line["Gap"] = _figure(row, "gap_shrunk", measures["gap_shrunk"])
        line["Excess"] = _figure(row, "excess_shrunk", measures["excess_shrunk"])
    for title in line.keys() & SHRUNKEN:
        line[title] += BORROWED if row["borrowed"] and line[title] else " "
    evidence: str = "" if pd.isna(row["evidence"]) else probability(row["evidence"])
    return line | {"q": evidence, "Verdict": row["verdict_text"]}


def _is_marked(line: dict[str, str]) -> bool:
    return any(line[title].endswith(BORROWED) for title in line.keys() & SHRUNKEN)


def _figure(row: Row, name: str, measure: Measure = COUNT) -> str:
    return "" if pd.isna(row[name]) else measure.text(row[name])


def _set_aside(rows: pd.DataFrame) -> list[Block]:
    """List the locations whose records stand apart, each with the evidence."""
    odd = rows[rows["status"] == "odd_records"]
    if odd.empty:
        return []
    lines = [{"Location": row["name"], "Why": row["note"]} for row in rows_of(odd)]
    rest = f" The first {TOP} are below, and the report has all." if len(odd) > TOP else ""
    whose = f"{counted(len(odd), 'location')}, whose records stand apart"
    return [f"Every estimate leaves out {whose}.{rest}", lines[:TOP]]


def _distances(row: Row, resamples: int) -> Lines:
    score = MEASURES["sdd_calibrated"]._replace(decimals=3)
    figures = {
        "The paper's distance (sdd)": "none" if pd.isna(row["sdd"]) else f"{row['sdd']:.6f}",
        "Calibrated score (95% interval)": with_interval(row, "sdd_calibrated", score, "-"),
        "p-value of no difference": probability(row["p_value"]),
    }
    if resamples:
        figures[f"p-value of sdd, by {resamples} resamples"] = probability(row["sdd_p_value"])
    return [{"Figure": title, "Value": text} for title, text in figures.items()]


def _differential_features(terms: pd.DataFrame) -> list[Block]:
    if terms.empty:
        return []
    largest = terms.sort_values("difference", key=abs, ascending=False).head(MOST_TERMS)
    weights = {"Reference": "reference_weight", "Other": "weight", "Difference": "difference"}
    lines = [
        {"Term": row["term"], **{title: f"{row[name]:+.4f}" for title, name in weights.items()}}
        for row in largest.to_dict("records")
    ]
    title = f"Differential features, in log-odds: the largest {len(lines)} of {len(terms)} terms"
    return [Heading(title), lines]
