"""The opening view of several results: each outcome's gap, and the places by outcomes.

Its verdicts allow for the number of outcomes by Bonferroni's rule: each outcome has an equal part
of the 5% of false discoveries. So none is bolder than the verdict in that outcome's own view.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.errors import InputError
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import counted
from sddist.output.findings import Finding, findings
from sddist.output.findings.verdict import Verdict
from sddist.output.report import places
from sddist.output.report.charts import forest
from sddist.output.report.places import Filter, Places
from sddist.output.report.tables import (
    Column,
    Table,
    address,
    bracketed_texts,
    intervals,
    number_column,
)
from sddist.output.report.view import WAYS, Source, gap_column, overall_rows
from sddist.output.wording import Sentence, capitalised, listed
from sddist.spec import PAIR

FEWEST_AGREEING = 2
ALONE = "clear only if taken alone"


class Outcome(NamedTuple):
    """One result's finding for one group."""

    name: str
    finding: Finding  # which allows for the other outcomes
    alone: Finding


@dataclass(frozen=True)
class Overview:
    template = "overview.html"
    outcome = ""
    map = None

    finding: Finding  # the first outcome's, for the group's names
    sources: dict[str, Source]
    gaps: Table
    lead: str
    agreement: list[Sentence]
    places: Places | None
    shortened: str
    matching: str
    in_brief: str

    @property
    def title(self) -> str:
        return f"{capitalised(listed(list(self.sources)))}, by {self.finding.subject.study.group}"


def refuse_unlike(results: dict[str, Contents]) -> None:
    """Refuse results that could not be read side by side. They are keyed by their folders."""
    (first, one), *others = results.items()
    for label, result in results.items():
        if result.run["options"]["group"] == PAIR["group"]:
            raise InputError(
                f"{label} compares two data sets, so it has no groups or places to share a report. Draw it alone."
            )
    for label, result in others:
        ours, theirs = (each.summary["reference"].iloc[0] for each in (one, result))
        if ours != theirs:
            raise InputError(
                f"{first} compares groups with {ours!r} and {label} with {theirs!r}, so their gaps "
                "cannot be set side by side. Run both with one --reference."
            )
        columns = [
            wording.columns(each.run["options"]["location"] or "no column")
            for each in (one, result)
        ]
        is_one_table = one.run["input"]["fingerprint"] == result.run["input"]["fingerprint"]
        # Two columns of one table are different places, even if both have a 1 and a 2.
        if not one.ranking["location"].isin(result.ranking["location"]).any() or (
            is_one_table and columns[0] != columns[1]
        ):
            raise InputError(
                f"{first} and {label} have no place in common: their locations are from "
                f"{columns[0]}, such as {one.ranking['location'].iloc[0]!r}, and from {columns[1]}, "
                f"such as {result.ranking['location'].iloc[0]!r}. Run both with one --location."
            )


def outcome_names(sources: Sequence[Source], labels: Sequence[str]) -> list[str]:
    """Name each result by its event, and where two share that, by its folder's name too."""
    names = [source.findings[0].subject.study.event for source in sources]
    for marks in (labels, [str(number + 1) for number in range(len(names))]):
        counts = Counter(names)
        names = [
            f"{name} ({mark})" if counts[name] > 1 else name
            for name, mark in zip(names, marks, strict=True)
        ]
    return names


def overviews(sources: dict[str, Source], share: float) -> list[Overview]:
    by_group: dict[str, list[Outcome]] = {}
    for name, source in sources.items():
        alone = {finding.group: finding for finding in source.findings}
        strict = {
            each.group: each
            for each in findings(source.shown, source.contents.run, SIGNIFICANT / len(sources))
        }
        for group in alone:
            by_group.setdefault(group, []).append(Outcome(name, strict[group], alone[group]))
    gaps = _gaps([outcome for outcomes in by_group.values() for outcome in outcomes])
    return [
        _overview(outcomes, sources, gaps, share / len(by_group)) for outcomes in by_group.values()
    ]


def _overview(
    outcomes: list[Outcome], sources: dict[str, Source], gaps: Table, share: float
) -> Overview:
    finding = outcomes[0].finding
    everywhere = _agreement(outcomes)
    held = everywhere.head(max(1, int(2 * share * places.MOST_ROWS)))
    has_places = bool(finding.subject.study.location)
    shortened = (
        f"To stay small, this list holds the first {len(held):,} of {len(everywhere):,} locations."
    )
    return Overview(
        finding,
        sources,
        gaps,
        _lead(outcomes),
        _agreeing(everywhere, outcomes) if has_places else [],
        _places(held, outcomes) if has_places else None,
        shortened if len(held) < len(everywhere) else "",
        _matching(sources),
        _in_brief(outcomes, len(sources)),
    )


def _gaps(outcomes: list[Outcome]) -> Table:
    """Outcomes have units of their own, so what is drawn is each one's ratio to the expected."""
    found = [outcome.finding for outcome in outcomes]
    rows, gaps = overall_rows(found), gap_column(found, "Adjusted gap")
    units = [finding.gap.points.unit * (finding.gap.last is not None) for finding in found]
    verdicts = [_overall_verdict(outcome) for outcome in outcomes]
    links = [address(outcome=each.name, group=each.finding.group) for each in outcomes]
    rates = [_rates(finding) for finding in found]
    ratio = found[0].subject.study.measures["rate_ratio"]._replace(title="Times that expected")
    return Table(
        "Each outcome's gap, for each group",
        [
            Column(
                "Outcome",
                [capitalised(each.name) for each in outcomes],
                verdicts,
                links=links,
                kind="name",
            ),
            replace(
                gaps, texts=[text + unit for text, unit in zip(gaps.texts, units, strict=True)]
            ),
            Column("Against expected", rates, kind="number minor"),
        ],
        forest(ratio, intervals(rows, "rate_ratio"), (WAYS[finding.gap.way] for finding in found)),
        sections=Column("Comparison", [finding.title for finding in found]),
        unseen=[Column("Unit", [unit.strip() for unit in units]), Column("Verdict", verdicts)],
    )


def _rates(finding: Finding) -> str:
    if not (last := finding.gap.last):
        return ""
    rate = finding.subject.study.measures["rate"]._replace(decimals=finding.gap.points.decimals)
    return f"{rate.text(last['rate_group'])} against {rate.text(last['rate_expected'])}{rate.unit}"


def _overall_verdict(outcome: Outcome) -> str:
    gap = outcome.finding.gap
    if gap.is_clear:
        return capitalised(outcome.finding.subject.study.words.way(gap.way))
    if gap.last is None:
        return ""
    return capitalised(ALONE) if outcome.alone.gap.is_clear else "Not clear"


def _lead(outcomes: list[Outcome]) -> str:
    subject = outcomes[0].finding.subject
    clear = [
        f"{each.name} is {each.finding.subject.study.words.way(each.finding.gap.way)}"
        for each in outcomes
        if each.finding.gap.is_clear
    ]
    unclear = [
        each.name for each in outcomes if each.finding.gap.last and not each.finding.gap.is_clear
    ]
    lacking = [each.name for each in outcomes if each.finding.gap.last is None]
    who = f"for {subject.group} than for {subject.reference}"
    return wording.paragraph(
        f"Overall, {listed(clear)} {who}, after adjustment." if clear else "",
        f"Allowing for the number of outcomes, the gap for {subject.group} is not clear in {listed(unclear, last='or')}."
        if unclear
        else "",
        f"No overall gap is given for {listed(lacking, last='or')}." if lacking else "",
    )


def _agreement(outcomes: list[Outcome]) -> pd.DataFrame:
    """Return a row for each location, first those where most outcomes clearly point one way.

    `up` and `down` count the clear outcomes, and `tested` all that are compared there.
    """
    rows = pd.concat([outcome.finding.rows for outcome in outcomes], ignore_index=True)
    is_tested = ~rows["verdict"].isin([Verdict.UNTESTED, Verdict.HIDDEN])
    rows = rows.assign(
        up=rows["way"] > 0,
        down=rows["way"] < 0,
        tested=is_tested,
        weakest=rows["evidence"].where(rows["clear"]),
    )
    # A result that has the locations' names gives them to those that have only their codes.
    names = rows.sort_values(
        "location_name", key=lambda name: name == rows["location"], kind="stable"
    )
    names = names.drop_duplicates("location").set_index("location")[
        ["name", "title", "location_name"]
    ]
    by_location = rows.groupby("location", sort=False)
    counts = by_location[["up", "down", "clear", "tested"]].sum().join(names)
    counts = counts.assign(
        agreeing=counts[["up", "down"]].max(axis="columns"), weakest=by_location["weakest"].max()
    )
    return counts.sort_values(
        ["agreeing", "clear", "weakest"], ascending=[False, False, True], kind="stable"
    ).reset_index()


def _agreeing(rows: pd.DataFrame, outcomes: list[Outcome]) -> list[Sentence]:
    group, compared = outcomes[0].finding.subject.group, (rows["tested"] >= FEWEST_AGREEING).sum()
    if not compared:
        return [[f"No location has a verdict for {group} on more than one outcome."]]
    sentences: list[Sentence] = []
    for count, way in (("up", "higher"), ("down", "lower")):
        agreeing = rows[rows[count] >= FEWEST_AGREEING]
        if len(agreeing):
            agreeing = agreeing.sort_values(count, ascending=False, kind="stable")
            told = agreeing[count].astype(str) + f" of {len(outcomes)}"
            opening = (
                f"Two or more outcomes are clearly {way} for {group} in {len(agreeing):,} of the "
                f"{counted(compared, 'location')} where several are compared: "
            )
            sentences.append(
                [opening, *wording.naming(agreeing.assign(told=told), remark="told"), "."]
            )
    if not sentences:
        return [[f"In no location do two outcomes clearly point the same way for {group}."]]
    return [
        *sentences,
        [
            "These come first for their evidence, which favours large places. They need not have the largest gaps."
        ],
    ]


def _places(rows: pd.DataFrame, outcomes: list[Outcome]) -> Places:
    first = outcomes[0].finding
    ways = [
        ", ".join(f"{count} {way}" for count, way in ((up, "higher"), (down, "lower")) if count)
        for up, down in zip(rows["up"].tolist(), rows["down"].tolist(), strict=True)
    ]
    agreement = Column(
        "Clear outcomes",
        ways,
        [f"of {tested} compared" for tested in rows["tested"].tolist()],
        styles=np.where(rows["agreeing"] >= FEWEST_AGREEING, "agreeing", "").tolist(),
        key="agreement",
        order=pd.Series(np.arange(len(rows))),
    )
    counts = {"clearly higher": "up", "clearly lower": "down", "compared": "tested"}
    download = [
        *places.identifying(first, rows),
        *(number_column(f"Outcomes {title}", rows[name]) for title, name in counts.items()),
    ]
    columns, figures = (
        [Column("Location", rows["name"].tolist(), kind="name", key="location"), agreement],
        [],
    )
    for number, outcome in enumerate(outcomes, start=1):
        cell, line, cells = _outcome_columns(outcome, rows["location"])
        columns.append(replace(cell, key=f"outcome-{number}"))
        figures.append(line)
        download += cells
    filters = {
        "agreeing": Filter(
            "Where several outcomes point the same way", rows["agreeing"] >= FEWEST_AGREEING
        ),
        "clear": Filter("With a clear gap in any outcome", rows["clear"] > 0),
    }
    told = [
        f"For {first.subject.group} here, the outcomes with a clear direction are {way}, of {tested} compared."
        if way
        else f"For {first.subject.group} here, no outcome is clearly higher or lower, of {tested} compared."
        for way, tested in zip(ways, rows["tested"].tolist(), strict=True)
    ]
    sentences = {"described": places.described(first, rows), "verdict": told}
    return Places(
        rows["location"].tolist(),
        rows["title"].tolist(),
        columns,
        figures,
        download,
        filters,
        sentences,
    )


def _outcome_columns(
    outcome: Outcome, locations: "pd.Series[str]"
) -> tuple[Column, Column, list[Column]]:
    """Return an outcome's column of the list, its line of a sheet, and its columns of a download."""
    finding, title = outcome.finding, capitalised(outcome.name)
    rows, study = finding.rows, finding.subject.study
    name = places.best_gap(rows)
    unit = study.measures[name].unit
    gaps = places.estimate_column(finding, rows, name, f"{title}: {study.words.gap}")
    verdicts = places.verdict_column(rows)
    alone = (outcome.alone.rows["clear"] & ~rows["clear"]).tolist()
    words = [
        capitalised(ALONE) if is_alone else text
        for text, is_alone in zip(verdicts.texts, alone, strict=True)
    ]
    with_unit = [
        text.replace(figure, figure + unit, 1)
        if (figure := plain.removesuffix(places.BORROWED))
        else ""
        for text, plain in zip(bracketed_texts(gaps), gaps.texts, strict=True)
    ]
    own, theirs = places.counts(finding, rows, weighted="")
    tallies = [
        f"{gap}\n{finding.subject.group}: {rate} ({tally})\n{finding.subject.reference}: {other} ({others})".strip()
        for gap, rate, tally, other, others in zip(
            with_unit, own.texts, own.smalls, theirs.texts, theirs.smalls, strict=True
        )
    ]

    at = pd.Index(rows["location"]).get_indexer(pd.Index(locations)).tolist()

    def of_locations(texts: Sequence[str], absent: str = "") -> list[str]:
        return [texts[row] if row >= 0 else absent for row in at]

    assert verdicts.order is not None
    cell = Column(
        title,
        of_locations(words, "Not in this result"),
        of_locations(with_unit),
        of_locations(verdicts.styles, "untested"),
        kind="verdict",
        order=verdicts.order.reindex(at),
    )
    typical = [
        f"{label}: {side.typical}"
        for label, side in ((finding.subject.group, own), (finding.subject.reference, theirs))
        if side.typical
    ]
    line = replace(
        cell,
        smalls=of_locations(tallies),
        links=[address(outcome=outcome.name)] * len(at),
        typical="\n".join([gaps.typical + unit if gaps.typical else "", *typical]).strip(),
        order=None,
    )
    borrowed = places.borrowed_column(rows)
    downloads = [
        Column(f"{title}: verdict", cell.texts),
        Column(
            "", (), download={heading: of_locations(texts) for heading, texts in gaps.cells.items()}
        ),
        Column(f"{title}: {borrowed.title.lower()}", of_locations(borrowed.texts)),
    ]
    return cell, line, downloads


def _matching(sources: dict[str, Source]) -> str:
    columns = {name: source.findings[0].subject.study.location for name, source in sources.items()}
    if len(set(columns.values())) == 1:
        return ""
    told = [f"{column} for {name}" for name, column in columns.items()]
    return f"Locations are matched by their codes, which come from {listed(told)}."


def _in_brief(outcomes: list[Outcome], count: int) -> str:
    subject = outcomes[0].finding.subject
    held = {each.finding.subject.study.held_equal for each in outcomes}
    equal = (
        held.pop() if len(held) == 1 else ", holding equal the features of that outcome's own study"
    )
    return (
        f"Each outcome for {subject.group} is compared with that for {subject.reference}{equal}. "
        "A verdict rests on the location's own rows and allows for the number of locations and for "
        f"the {count} outcomes, while a gap's best estimate is pulled toward those of similar "
        f"locations, since a few rows can mislead. {wording.CAVEAT}"
    )
