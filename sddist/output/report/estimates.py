"""The locations' verdicts, counts and figures, as columns of text. Every table of them uses these.

Each function takes a finding, and those of its `rows` that are to be written.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from sddist.columns import interval
from sddist.output.figures import HIDDEN, Measure, bracketed
from sddist.output.findings import Finding
from sddist.output.findings.verdict import VERDICT_ORDER
from sddist.output.report.tables import (
    BORROWED,
    COUNT,
    Column,
    each_distinct,
    figure_column,
    floats,
    number_column,
)
from sddist.output.wording import capitalised

FEWEST_FOR_TYPICAL = 3  # ranked locations
OWN = {"gap_shrunk": "adjusted_gap", "excess_shrunk": "excess"}
# The figures that are pulled toward similar places', and those that a typical place can have.
SHRUNKEN = {*OWN, "odds_ratio_shrunk", "rate_ratio_shrunk", "sdd_calibrated", "trend"}
COMPARABLE = {*SHRUNKEN, "adjusted_gap"} - {"excess_shrunk", "trend"}


def best(finding: Finding, shrunken: str) -> str:
    """Name the column of the best estimate. Earlier releases stored only a location's own."""
    return shrunken if finding.rows[shrunken].count() else OWN[shrunken]


def with_unit(measure: Measure) -> str:
    return measure.title + bracketed(measure.unit.strip())


def with_own_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    """Blank a ratio on its own rows where a side has no event, since it then has no size."""
    lacks_events = (floats(rows["events_group"]) == 0) | (floats(rows["events_reference"]) == 0)
    if not lacks_events.any():
        return rows
    return rows.assign(odds_ratio=rows["odds_ratio"].mask(lacks_events))


def has_grades(finding: Finding) -> bool:
    return bool((floats(finding.rows["grade"]) > 1).any())


def identifying(finding: Finding, rows: pd.DataFrame) -> list[Column]:
    """Return the columns that say what each line of a download is about."""
    sides = {"Group": finding.subject.group, "Reference": finding.subject.reference}
    return [
        Column("Location", rows["location"].tolist()),
        Column("Name", rows["location_name"].tolist()),
        *(Column(title, [text] * len(rows)) for title, text in sides.items()),
    ]


def described(finding: Finding, rows: pd.DataFrame) -> list[str]:
    """Give a named location's own columns, such as its state and its code."""
    columns = capitalised(finding.subject.study.location or "")
    pairs = zip(rows["location"].tolist(), rows["location_name"].tolist(), strict=True)
    return [f"{columns}: {code}" if code != name else "" for code, name in pairs]


def name_column(rows: pd.DataFrame) -> Column:
    return Column("Location", rows["name"].tolist(), kind="name", key="location")


def verdict_column(rows: pd.DataFrame) -> Column:
    """Like verdicts sort together, and within them the surest first."""
    numbers = {verdict.value: number for number, verdict in enumerate(VERDICT_ORDER)}
    verdicts = [numbers[verdict] for verdict in rows["verdict"].tolist()]
    styles = [verdict.name.lower() for verdict in VERDICT_ORDER]
    doubt = np.nan_to_num(floats(rows["evidence"]))  # at most 1, so it never outweighs a verdict
    return Column(
        "Verdict",
        each_distinct(capitalised, rows["verdict_text"].tolist()),
        rows["evidence_text"].tolist(),
        styles=[styles[verdict] for verdict in verdicts],
        kind="verdict",
        key="evidence",
        order=2 * np.array(verdicts) + doubt,
    )


def borrowed_column(rows: pd.DataFrame) -> Column:
    return Column("Mostly borrowed", np.where(rows["borrowed"], "yes", "").tolist())


def rank_column(rows: pd.DataFrame, score: str) -> Column:
    if score == "sdd":  # the rank's interval is still that of the disparity score
        rows = rows.assign(**dict.fromkeys(interval("rank")[1:], np.nan))
    column = figure_column(rows, "rank", COUNT, "Rank")
    return replace(column, key="rank", order=floats(rows["rank"]))


def ratio_column(finding: Finding, rows: pd.DataFrame) -> Column:
    study = finding.subject.study
    title = capitalised(study.words.ratio)
    return figure_column(rows, "odds_ratio", study.measures["odds_ratio"], title)


def estimate_column(finding: Finding, rows: pd.DataFrame, name: str, title: str) -> Column:
    """Write a figure beside the typical location's, and mark each one that is mostly borrowed."""
    measure = finding.subject.study.measures[name]
    column = figure_column(rows, name, measure, title)
    texts = column.texts
    if name in SHRUNKEN:
        marks = np.where(rows["borrowed"], BORROWED, "").tolist()
        texts = [text and text + mark for text, mark in zip(texts, marks, strict=True)]
    typical = _typical(finding, name, measure) if name in COMPARABLE else ""
    return replace(column, texts=texts, key=name, order=floats(rows[name]), typical=typical)


def rate_columns(finding: Finding, rows: pd.DataFrame) -> list[Column]:
    """Write each side's rate, over the counts that it rests on."""
    subject, study = finding.subject, finding.subject.study
    rate, weighted = study.measures["rate"], ", weighted" if study.weight else ""
    noun = " rows" if study.is_amount else ""
    columns = []
    for side, label in (("group", subject.group), ("reference", subject.reference)):
        rates = number_column(f"{with_unit(rate)} for {label}", rows[f"rate_{side}"], rate, "")
        counts = [number_column(f"Rows of {label}", rows[f"n_{side}"])]
        if not study.is_amount:
            counts.insert(0, number_column(f"Events for {label}", rows[f"events_{side}"]))
        tallies = map(" of ".join, zip(*(count.texts for count in counts), strict=True))
        typical = _typical(finding, f"rate_{side}", rate)
        column = Column(
            f"{rate.title} for {label}{weighted}",
            [text + rate.unit if text else "\N{EN DASH}" for text in rates.texts],
            [tally.replace(HIDDEN, "a hidden number") + noun for tally in tallies],
            download={
                title: texts for each in (*counts, rates) for title, texts in each.cells.items()
            },
            typical=typical and typical + rate.unit,
        )
        columns.append(column)
    return columns


def _typical(finding: Finding, name: str, measure: Measure) -> str:
    """Write the median of the ranked locations; or for the ratio, what they are tested against."""
    values = floats(finding.rows[name])
    ranked = values[~np.isnan(values + floats(finding.rows["rank"]))]
    if len(ranked) < FEWEST_FOR_TYPICAL:
        return ""
    return measure.text(finding.typical if name == "odds_ratio_shrunk" else np.median(ranked))
