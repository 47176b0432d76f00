"""Places by outcomes, and where several of them point the same way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sddist.output.figures import counted
from sddist.output.findings import Finding
from sddist.output.findings.verdict import Verdict
from sddist.output.report import estimates
from sddist.output.report.places import Filter, Places
from sddist.output.report.tables import Column, address, bracketed_texts, number_column
from sddist.output.wording import Sentence, capitalised, listed, naming

SEVERAL = 2
WAYS = ("higher", "lower")
ALONE = "Clear only if taken alone"
BY_EVIDENCE = "A large place shows a clear gap more easily, so these need not have the widest."


class Outcome(NamedTuple):
    """One result's finding for one group."""

    name: str
    finding: Finding  # which allows for the other outcomes
    alone: Finding


def tallied(outcomes: list[Outcome]) -> pd.DataFrame:
    """Count each location's outcomes that are `compared`, `clear`, `higher` and `lower`.

    First come those with most outcomes `agreeing`, and among equals those with the best evidence.
    """
    rows = pd.concat([outcome.finding.rows for outcome in outcomes], ignore_index=True)
    rows = rows.assign(
        higher=rows["way"] > 0,
        lower=rows["way"] < 0,
        compared=~rows["verdict"].isin([Verdict.UNTESTED, Verdict.HIDDEN]),
        evidence=rows["evidence"].where(rows["clear"]),
        is_unnamed=rows["location_name"] == rows["location"],
    )
    # A result that has the locations' names lends them to those that have only their codes.
    by_location = rows.sort_values("is_unnamed", kind="stable").groupby("location", sort=False)
    tally = by_location[[*WAYS, "clear", "compared"]].sum()
    tally = tally.join(by_location[["name", "title", "location_name"]].first())
    tally["agreeing"] = tally[list(WAYS)].max(axis="columns")
    tally["weakest"] = by_location["evidence"].max()
    order = {"agreeing": False, "clear": False, "weakest": True}
    return tally.sort_values(list(order), ascending=list(order.values())).reset_index()


def sentences(tally: pd.DataFrame, outcomes: list[Outcome]) -> list[Sentence]:
    group, compared = outcomes[0].finding.subject.group, (tally["compared"] >= SEVERAL).sum()
    if not compared:
        return [[f"No location has a verdict for {group} on more than one outcome."]]
    told: list[Sentence] = []
    for way in WAYS:
        rows = tally[tally[way] >= SEVERAL].sort_values(way, ascending=False, kind="stable")
        if rows.empty:
            continue
        opening = (
            f"Two or more outcomes are clearly {way} for {group} in {len(rows):,} of the "
            f"{counted(compared, 'location')} where several are compared: "
        )
        rows = rows.assign(share=rows[way].astype(str) + f" of {len(outcomes)}")
        told.append([opening, *naming(rows, remark="share"), "."])
    if not told:
        return [[f"In no location do two outcomes clearly point the same way for {group}."]]
    told.append([BY_EVIDENCE])
    if noisy := [outcome.name for outcome in outcomes if outcome.alone.places.order_is_noise]:
        told.append([f"For {listed(noisy)}, the order of the locations could be chance."])
    return told


def by_outcomes(tally: pd.DataFrame, outcomes: list[Outcome]) -> Places:
    first, agrees = outcomes[0].finding, tally["agreeing"] >= SEVERAL
    counts = tally[[*WAYS, "compared"]].to_numpy().tolist()
    agreement = Column(
        "Clear outcomes",
        [_ways(*each[:2]) for each in counts],
        [f"of {compared} compared" for *_, compared in counts],
        styles=np.where(agrees, "agreeing", "").tolist(),
        key="agreement",
        order=np.arange(len(tally), dtype=float),
    )
    columns = [estimates.name_column(tally), agreement]
    figures: list[Column] = []
    download = estimates.identifying(first, tally)
    download += [number_column(f"Outcomes {name}", tally[name]) for name in (*WAYS, "compared")]
    for number, outcome in enumerate(outcomes, start=1):
        cell, lines, cells = _of_outcome(outcome, tally["location"])
        columns.append(replace(cell, key=f"outcome-{number}"))
        figures += lines
        download += cells

    filters = {
        "agreeing": Filter("Where several outcomes point the same way", agrees),
        "clear": Filter("With a clear gap in any outcome", tally["clear"] > 0),
    }
    told = {
        "described": estimates.described(first, tally),
        "verdict": [_verdict(first.subject.group, *each) for each in counts],
    }
    locations, titles = tally["location"].tolist(), tally["title"].tolist()
    return Places(locations, titles, columns, figures, download, filters, told)


def _ways(*counts: int) -> str:
    ways = [f"{count} {way}" for count, way in zip(counts, WAYS, strict=True) if count]
    return " and ".join(ways) or "None"


def _verdict(group: str, higher: int, lower: int, compared: int) -> str:
    if not compared:
        return "No outcome has a verdict here."
    opening = f"Of {counted(compared, 'outcome')} compared here,"
    if not (higher or lower):
        return f"{opening} none is clearly higher or lower for {group}."
    clauses = [
        f"{count} {'is' if count == 1 else 'are'} clearly {way}"
        for count, way in zip((higher, lower), WAYS, strict=True)
        if count
    ]
    return f"{opening} {' and '.join(clauses)} for {group}."


def _of_outcome(
    outcome: Outcome, locations: "pd.Series[str]"
) -> tuple[Column, list[Column], list[Column]]:
    """Return an outcome's column of the list, its lines of a sheet, and those of a download."""
    finding, rows, title = outcome.finding, outcome.finding.rows, capitalised(outcome.name)
    study, name = finding.subject.study, estimates.best(finding, "gap_shrunk")
    gaps = estimates.estimate_column(finding, rows, name, f"{title}: {study.words.gap}")
    unit = study.measures[name].unit

    verdicts = estimates.verdict_column(rows)
    is_clear_alone = outcome.alone.rows["clear"] & ~rows["clear"]
    cell = replace(
        verdicts,
        title=title,
        texts=np.where(is_clear_alone, ALONE, verdicts.texts).tolist(),
        smalls=bracketed_texts(gaps, unit),
        typical=gaps.typical and gaps.typical + unit,
    )
    borrowed = replace(estimates.borrowed_column(rows), title=f"{title}: mostly borrowed")

    at = pd.Index(rows["location"]).get_indexer(pd.Index(locations)).tolist()
    cell = cell.take(at, absent="Not in this result")
    heading = replace(cell, links=[address(outcome=outcome.name)] * len(at), order=None)
    rates = [column.take(at) for column in estimates.rate_columns(finding, rows)]
    return cell, [heading, *rates], [cell, gaps.take(at), borrowed.take(at)]
