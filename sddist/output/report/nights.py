"""What the page shows of a scheduled job: its alerts, its changes and its history."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sddist.notices import nightly
from sddist.output.figures import HIDDEN, Measure
from sddist.output.findings import Finding
from sddist.output.findings.verdict import BARELY_OWN, MOSTLY_OWN
from sddist.output.report import estimates
from sddist.output.report.charts import Axis, Marks, Plot, label_axis, measure_axis
from sddist.output.report.tables import BORROWED, Column, Table, address, bare, floats, written
from sddist.output.suppression import KEY, Alert, Shown
from sddist.output.wording import capitalised, listed, paragraph

MOST_LINES = 25
TOP = 5
MOST_DATES = 4
LACKING = {"rank": "unranked", "n_group": "none", "events_group": "none"}


class Alerts(NamedTuple):
    texts: list[list[tuple[str, str]]]  # each in parts, with each part's link, if any
    places: list[tuple[str, str, str]]  # the label, the link and the story of each that they name


class Night(NamedTuple):
    """One group's part. Outside a scheduled job, all of it is empty."""

    tally: str
    moves: Table | None
    history: Plot | None
    changed: dict[str, str]  # this and `pasts` are for each location's sheet
    pasts: dict[str, Plot]


def alerts(shown: Shown, finding: Finding) -> Alerts:
    """The alerts are of all groups, so `finding` gives only the words."""
    texts = list(map(_linked, shown.alerts))
    flagged = [each for alert in shown.alerts for each in alert.flagged[: nightly.NAMED]]
    if shown.changes is None or not flagged:
        return Alerts(texts, [])
    named = pd.DataFrame(flagged)[KEY].assign(label=list(map(nightly.label, flagged)))
    changes = named.drop_duplicates().merge(shown.changes, on=KEY)
    stories = _in_sentences(changes, shown, finding)
    return Alerts(texts, list(zip(changes["label"], _links(changes), stories, strict=True)))


def night(shown: Shown, finding: Finding, rows: pd.DataFrame, most_scores: int) -> Night:
    """`rows` are those that the page holds."""
    history, pasts = _history(shown, finding, rows, most_scores)
    if shown.changes is None:
        return Night("", None, history, {}, pasts)
    changes = shown.changes[shown.changes["group"] == finding.group]
    has_entered_or_left = changes["change"].isin(["new", "gone"])
    notable = pd.concat([changes[changes["beyond_uncertainty"]], changes[has_entered_or_left]])
    moves = _moves(notable, shown, finding)
    held = changes[changes["location"].isin(rows["location"])]
    changed = dict(zip(held["location"].tolist(), _in_sentences(held, shown, finding), strict=True))
    return Night(_tally(changes, shown, finding), moves, history, changed, pasts)


def _tally(changes: pd.DataFrame, shown: Shown, finding: Finding) -> str:
    if changes.empty:
        return f"Neither run ranked anything for {finding.subject.group}."
    if not finding.subject.study.location:
        return _in_sentences(changes, shown, finding)[0]
    counts, moves = changes["change"].value_counts(), nightly.moves(shown.options)
    told = [f"{counts[change]:,} {moves[change]}" for change in moves if change in counts]
    return f"Of the locations ranked for {finding.subject.group} in either run: {listed(told)}."


def _linked(alert: Alert) -> list[tuple[str, str]]:
    """Cut an alert's text into parts, and give each comparison that it names its link."""
    parts, rest = [], alert.text
    for each in alert.flagged[: nightly.NAMED]:
        before, label, after = rest.partition(nightly.label(each))
        if label:
            parts += [
                (before, ""),
                (label, address(group=each["group"], location=each["location"])),
            ]
            rest = after
    return [*parts, (rest, "")]


def _links(changes: pd.DataFrame) -> list[str]:
    pairs = zip(changes["group"].tolist(), changes["location"].tolist(), strict=True)
    return [address(group=group, location=location) for group, location in pairs]


def _moves(changes: pd.DataFrame, shown: Shown, finding: Finding) -> Table | None:
    if changes.empty:
        return None
    words, reasons = list(map(capitalised, changes["move"].tolist())), changes["reason"].tolist()
    columns = [Column("Change", words, reasons, kind="prose"), *_figures(changes, shown, finding)]
    if finding.subject.study.location:
        names = changes["location_name"].tolist()
        columns.insert(0, Column("Location", names, links=_links(changes), kind="name"))
    unseen = [Column("Reason", reasons)]
    return Table("What moved, before and now", columns, unseen=unseen, most=MOST_LINES)


def _figures(changes: pd.DataFrame, shown: Shown, finding: Finding) -> list[Column]:
    """Write each figure before and now, whether or not the location was ranked."""
    study = finding.subject.study
    gap = estimates.best(finding, "gap_shrunk")
    measures = {gap: study.measures[gap]}
    if shown.score != gap:
        measures["score"] = study.measures[shown.score]
    if not shown.below:  # which hides the earlier night's counts
        measures["n_group"] = Measure("The group's rows", 0)
    if not (shown.below or study.is_amount):
        measures["events_group"] = Measure("Its events", 0)
    if study.location:
        measures["rank"] = study.measures["rank"]
    shrunken = {"gap_shrunk", "score"} if shown.score in estimates.SHRUNKEN else {"gap_shrunk"}
    return [_before_and_now(changes, name, measures[name], name in shrunken) for name in measures]


def _before_and_now(
    changes: pd.DataFrame, name: str, measure: Measure, is_shrunken: bool
) -> Column:
    download, told = {}, []
    for night, when in (("_before", "before"), ("", "now")):
        own_share = floats(changes[f"own_share{night}"]) if is_shrunken else np.ones(len(changes))
        is_wholly_borrowed = (own_share < BARELY_OWN) & changes[f"rank{night}"].isna()
        texts = written(changes[name + night].mask(is_wholly_borrowed), measure)
        marks = np.where(own_share < MOSTLY_OWN, BORROWED, "").tolist()
        is_hidden = changes[f"status{night}"] == HIDDEN
        lacking = np.where(is_hidden, HIDDEN, LACKING.get(name, "no figure")).tolist()
        parts = zip(texts, marks, lacking, strict=True)
        told.append([text + mark if text else why for text, mark, why in parts])
        download[f"{measure.title}: {when}"] = bare(texts)
        if is_shrunken:
            download[f"Mostly borrowed: {when}"] = [mark and "yes" for mark in marks]
    arrows = list(map(" → ".join, zip(*told, strict=True)))
    return Column(measure.title, arrows, kind="number", download=download)


def _in_sentences(changes: pd.DataFrame, shown: Shown, finding: Finding) -> list[str]:
    moves = [f"Since the previous run: {move}." for move in changes["move"].tolist()]
    if (changes["change"] == "not_comparable").any():  # as all then are
        return moves
    columns = _figures(changes, shown, finding)
    figures = [[f"{column.title}: {text}." for text in column.texts] for column in columns]
    rows = zip(moves, changes["reason"].tolist(), *figures, strict=True)
    return [paragraph(*sentences) for sentences in rows]


def _history(
    shown: Shown, finding: Finding, rows: pd.DataFrame, most_scores: int
) -> tuple[Plot | None, dict[str, Plot]]:
    """Chart the top locations' scores, and each location's own, over as many runs as fit."""
    study, history = finding.subject.study, shown.history
    if history is None:
        return None, {}
    own = history[(history["group"] == finding.group) & history["location"].isin(rows["location"])]
    runs = history.drop_duplicates("run").tail(most_scores // max(own["location"].nunique(), 1))
    if len(runs) < 2 or own.empty:
        return None, {}
    wide = own.pivot(index="location", columns="run", values="score").reindex(columns=runs["run"])
    scores = dict(zip(wide.index.tolist(), floats(wide).tolist(), strict=True))
    measure, x = study.measures[shown.score], _dates(runs["time"].tolist())
    across = x.place(range(len(runs)))

    def plot(names: dict[str, str]) -> Plot:
        y = measure_axis(measure, [score for location in names for score in scores[location]])
        marks = [
            Marks(f"dots line series-{number}", name, across, y.place(scores[location]))
            for number, (location, name) in enumerate(names.items())
        ]
        return Plot(x, y, marks)

    pasts = {location: plot({location: ""}) for location in scores}
    if not study.location:
        return pasts.popitem()[1], {}
    top = finding.ranked.head(TOP)
    marks = np.where(top["borrowed"] & (shown.score in estimates.SHRUNKEN), BORROWED, "")
    marked = zip(top["location"].tolist(), (top["name"] + marks).tolist(), strict=True)
    names = {location: name for location, name in marked if location in scores}
    return plot(names) if names else None, pasts


def _dates(times: list[pd.Timestamp]) -> Axis:
    days = [f"{time.day} {time:%b}" for time in times]
    if len(set(days)) < len(days):
        days = [f"{day}, {time:%H:%M}" for day, time in zip(days, times, strict=True)]
    return label_axis("Run (UTC)", days, MOST_DATES)
