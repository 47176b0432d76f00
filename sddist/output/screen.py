"""A result on one screen, as paragraphs and tables of text, for the terminal and the notebook."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from sddist.output import wording
from sddist.output.figures import HIDDEN, MEASURES, Row, counted, probability, with_interval
from sddist.output.findings import Finding, findings
from sddist.output.findings.sentences import plain
from sddist.output.findings.subject import Study
from sddist.output.record import Run
from sddist.output.suppression import Shown
from sddist.paper.prediction import differences

TOP = 5
TOP_WHEN_CROWDED = 3
MOST_OTHERS = 4
MOST_SPARE = 4
MOST_TERMS = 10
Lines = list[dict[str, str]]  # a table: for each line, its cells by heading
HEADINGS = {"sdd": "sdd", "sdd_calibrated": "Score", "adjusted_gap": "Gap", "excess": "Excess"}
# What each heading means. One that is not here explains itself.
LEGEND = {
    "Expected": "the reference's rate among like rows",
    "Gap": "rate less expected",
    "Score": "the gap's size in log-odds, either way",
    "sdd": "the paper's distance",
    "Excess": "cases beyond expected",
    "Shrunken OR": "the odds ratio, pulled toward similar places",
    "Grade": "1 has the largest gaps",
    "q": "under 0.05 is clear",
    "Clear in": "locations with a clear gap",
    "Truth": "the score planted",
    "Driver": "what the gap varies with, or (level) if it is the same for all",
    "Planted": "the true driver",
}


class Heading(NamedTuple):
    text: str


Block = Heading | str | Lines


def summary(shown: Shown, run: Run) -> list[Block]:
    """Tell the first compared group in full, and give each other group a line."""
    first, *others = findings(shown, run)
    study, blocks = first.subject.study, list(opening(first, shown.used.rows))
    top = first.ranked.head(TOP_WHEN_CROWDED if others or first.trend else TOP)
    if study.location and len(top):
        blocks.append([_location_line(row, shown.score, study) for row in top.to_dict("records")])
    if study.is_pair and len(top):
        blocks.append(_distances(top.iloc[0].to_dict(), resamples=len(run.get("bootstrap", ()))))
        blocks += _differential_features(differences(shown.models, shown.ranking))
    if others:
        lines = [{"Other group": each.subject.group, **each.cells} for each in others]
        blocks.append(lines[:MOST_OTHERS])
    more = len(others[MOST_OTHERS:])
    rest = f"The report has {counted(more, 'more compared group')}." if more else ""
    return [*blocks, _paragraph(rest, legend(blocks, study))]


def opening(finding: Finding, used: int) -> Iterator[Block]:
    gap, places, trend = finding.gap, finding.places, finding.trend
    yield Heading(finding.title)
    yield _paragraph(gap.lead, gap.people, gap.ratios)
    if gap.steps:
        yield _step_lines(finding, used)
    if gap.explanation or gap.robustness:
        yield _paragraph(gap.explanation, gap.robustness)
    if trend:
        yield _paragraph(trend.lead, *map(plain, trend.remarks))
    named = [f"{each.name} ({each.phrase})" for each in places.named]
    largest = f"{places.introduction} {wording.listed(named)}." if named else ""
    yield _paragraph(places.lead, largest, *map(plain, places.remarks))


def legend(blocks: list[Block], study: Study) -> str:
    """Explain each column of these blocks' tables."""
    titles = {title for block in blocks if isinstance(block, list) for title in block[0]}
    meanings = [f"{title}: {meaning}." for title, meaning in LEGEND.items() if title in titles]
    unit = study.measures["rate"].unit
    units = "Rates are in % and gaps in points" if unit == "%" else f"Rates and gaps are{unit}"
    return _paragraph(f"{units}, with 95% intervals.", *meanings, wording.CAVEAT)


def ledger(shown: Shown, run: Run) -> str:
    """Account for the rows, the columns and the comparisons that were left out."""
    statuses = shown.ranking.loc[shown.ranking["status"] != "ok", "status"].value_counts()
    unranked = [f"{count:,} ({str(why).replace('_', ' ')})" for why, count in statuses.items()]
    spare = [f"{column['name']} ({column['reason']})" for column in run["spare_columns"]]
    entries = {
        "Rows used": wording.total(shown.used),
        "Left out": ", ".join(f"{wording.total(n)} ({why})" for why, n in shown.left_out.items()),
        "Columns left out": wording.listed(spare, MOST_SPARE) if spare else "",
        "Not ranked": ", ".join(unranked) if Study.of(shown, run).location else "",
    }
    return _paragraph(*(f"{what}: {text}." for what, text in entries.items() if text))


def _paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _step_lines(finding: Finding, used: int) -> Lines:
    """Give each step's rows only if they are not simply all the rows used."""
    steps, points = finding.gap.steps, finding.gap.points
    rate = finding.subject.study.measures["rate"]._replace(decimals=points.decimals)
    with_rows = any(pd.notna(row["rows"]) and row["rows"] != used for row in steps.values())
    lines = []
    for title, row in steps.items():
        line = {"Compared": title}
        if with_rows:
            line["Rows"] = HIDDEN if pd.isna(row["rows"]) else f"{row['rows']:,}"
        line["Rate"] = rate.text(row["rate_group"])
        line["Expected"] = rate.text(row["rate_expected"])
        line["Gap"] = with_interval(row, "gap", points, ", ")
        has_odds = row["hidden"] or pd.notna(row["odds_ratio"])
        line["Odds ratio"] = with_interval(row, "odds_ratio", between="-") if has_odds else ""
        lines.append(line)
    return lines


def _location_line(row: Row, score: str, study: Study) -> dict[str, str]:
    """Give the figure that makes the order. A shrunken one never stands beside an own gap."""
    # sdd has no interval, for itself or for its ranks.
    rank = str(row["rank"]) if score == "sdd" else with_interval(row, "rank", between="-")
    line = {"Rank": rank, "Location": row["name"]}
    if score == "odds_ratio_shrunk":
        line["Shrunken OR"] = with_interval(row, score, between="-")
        line["Grade"] = str(row["grade"])
    else:
        for name in (score, "adjusted_gap", "excess"):
            line[HEADINGS[name]] = (
                "" if pd.isna(row[name]) else study.measures[name].text(row[name])
            )
    return line | {"q": probability(row["evidence"]), "Verdict": row["verdict"]}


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
