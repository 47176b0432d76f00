"""What the page shows of a scheduled job: its alerts, its changes and its history."""

from typing import NamedTuple

import pandas as pd

from sddist.notices import nightly
from sddist.output import wording
from sddist.output.figures import Measure
from sddist.output.findings import Finding
from sddist.output.report.charts import Axis, Marks, Plot, label_axis, measure_axis
from sddist.output.report.tables import COUNT, Column, Table, address, written
from sddist.output.suppression import KEY, Alert, Shown

MOST_LINES = 25
TOP = 5
MOST_DATES = 4
MOVES = {
    "risen": "clearly risen",
    "fallen": "clearly fallen",
    "new": "newly ranked",
    "gone": "no longer ranked",
    "unchanged": "no clear change",
    "not_comparable": "not comparable",
    "hidden": "hidden for small counts",
}


class Alerted(NamedTuple):
    parts: list[tuple[str, str]]  # of its text, each with its link, if any
    moves: Table | None  # of the locations that it names


class Night(NamedTuple):
    """One group's part. Outside a scheduled job, all of it is empty."""

    tally: str
    moves: Table | None
    history: Plot | None
    changed: dict[str, str]  # this and `pasts` are for each location's sheet
    pasts: dict[str, Plot]


def alerts(shown: Shown, found: list[Finding]) -> list[Alerted]:
    return [Alerted(_linked(alert), _flagged(alert, shown, found[0])) for alert in shown.alerts]


def night(shown: Shown, finding: Finding, rows: pd.DataFrame, most_scores: int) -> Night:
    """`rows` are those that the page holds."""
    history, pasts = _history(shown, finding, rows, most_scores)
    if shown.changes is None:
        return Night("", None, history, {}, pasts)
    changes = shown.changes[shown.changes["group"] == finding.group]
    counts = changes["change"].value_counts()
    tally = "; ".join(
        f"{words}: {counts[change]:,}" for change, words in MOVES.items() if change in counts
    )
    notable = pd.concat(
        [changes[changes["beyond_uncertainty"]], changes[changes["change"].isin(["new", "gone"])]]
    )
    held = changes[changes["location"].isin(rows["location"])]
    return Night(
        f"{wording.capitalised(tally)}." if tally else "Neither run ranked anything.",
        _moves("What moved, before and now", notable, shown, finding),
        history,
        dict(zip(held["location"].tolist(), _in_sentences(held, shown, finding), strict=True)),
        pasts,
    )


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


def _flagged(alert: Alert, shown: Shown, finding: Finding) -> Table | None:
    if shown.changes is None or not alert.flagged:
        return None
    named = pd.DataFrame(alert.flagged[: nightly.NAMED])[KEY]
    return _moves("Before and now", named.merge(shown.changes, on=KEY), shown, finding)


def _moves(title: str, changes: pd.DataFrame, shown: Shown, finding: Finding) -> Table | None:
    if changes.empty:
        return None
    locations, groups = changes["location"].tolist(), changes["group"].tolist()
    links = [
        address(group=group, location=location)
        for group, location in zip(groups, locations, strict=True)
    ]
    names = Column(
        "Location",
        changes["location_name"].tolist(),
        groups if len(shown.summary) > 1 else (),
        links=links,
        kind="name",
    )
    columns = [
        *([names] if finding.subject.study.location else []),
        Column("Change", _words(changes)),
        *_figures(changes, shown, finding),
    ]
    return Table(title, columns, unseen=[Column("Group", groups)], most=MOST_LINES)


def _words(changes: pd.DataFrame) -> list[str]:
    return [wording.capitalised(MOVES[change]) for change in changes["change"].tolist()]


def _figures(changes: pd.DataFrame, shown: Shown, finding: Finding) -> list[Column]:
    study = finding.subject.study
    figures = {"adjusted_gap": study.measures["adjusted_gap"]}
    if shown.score != "adjusted_gap":
        figures["score"] = study.measures[shown.score]
    columns = [
        _before_and_now(changes, name, measure, "no figure") for name, measure in figures.items()
    ]
    if study.location:
        columns.append(_before_and_now(changes, "rank", COUNT._replace(title="Rank"), "unranked"))
    return columns


def _before_and_now(changes: pd.DataFrame, name: str, measure: Measure, missing: str) -> Column:
    before, now = (written(changes[column], measure) for column in (f"{name}_before", name))
    texts = [f"{was or missing} → {text or missing}" for was, text in zip(before, now, strict=True)]
    download = {f"{measure.title}: before": before, f"{measure.title}: now": now}
    return Column(measure.title, texts, kind="number", download=download)


def _in_sentences(changes: pd.DataFrame, shown: Shown, finding: Finding) -> list[str]:
    figures = [
        [f"{column.title}: {text}." for text in column.texts]
        for column in _figures(changes, shown, finding)
    ]
    return [
        " ".join([f"Since the previous run: {words.lower()}.", *told])
        for words, *told in zip(_words(changes), *figures, strict=True)
    ]


def _history(
    shown: Shown, finding: Finding, rows: pd.DataFrame, most_scores: int
) -> tuple[Plot | None, dict[str, Plot]]:
    """Chart the top locations' scores, and each location's own, over as many runs as fit."""
    if shown.history is None:
        return None, {}
    own = shown.history[
        (shown.history["group"] == finding.group) & shown.history["location"].isin(rows["location"])
    ]
    runs = shown.history.drop_duplicates("run").tail(
        most_scores // max(own["location"].nunique(), 1)
    )
    if len(runs) < 2 or own.empty:
        return None, {}
    wide = own.pivot(index="location", columns="run", values="score").reindex(columns=runs["run"])
    scores = dict(zip(wide.index.tolist(), wide.astype(float).to_numpy().tolist(), strict=True))
    measure, x = finding.subject.study.measures[shown.score], _dates(runs["time"].tolist())
    across = x.place(range(len(runs)))

    def plot(lines: dict[tuple[str, str], list[float]]) -> Plot:
        y = measure_axis(measure, [score for line in lines.values() for score in line])
        return Plot(
            x,
            y,
            [
                Marks(f"dots line {style}", name, across, y.place(line))
                for (style, name), line in lines.items()
            ],
        )

    top = finding.ranked.head(TOP)
    names = top["name"].tolist() if finding.subject.study.location else [""] * len(top)
    lines = {
        (f"series-{number}", name): scores[location]
        for number, (location, name) in enumerate(zip(top["location"].tolist(), names, strict=True))
        if location in scores
    }
    pasts = (
        {location: plot({("own", ""): line}) for location, line in scores.items()}
        if finding.subject.study.location
        else {}
    )
    return plot(lines) if lines else None, pasts


def _dates(times: list[pd.Timestamp]) -> Axis:
    days = [f"{time.day} {time:%b}" for time in times]
    if len(set(days)) < len(days):
        days = [f"{day}, {time:%H:%M}" for day, time in zip(days, times, strict=True)]
    return label_axis("Run (UTC)", days, MOST_DATES)
