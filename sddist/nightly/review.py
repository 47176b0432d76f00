"""A night set against those before it: what moved, how to read that, and which alerts fire."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from sddist.columns import interval
from sddist.nightly import alerts, changes
from sddist.nightly.changes import Snapshot
from sddist.nightly.runs import Runs, time_of
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.contents import Contents
from sddist.output.record import Nightly
from sddist.output.suppression import KEY, worded
from sddist.output.suppression.nights import shown_changes
from sddist.spec.sections import Alerts

MOVES = {
    "risen": "risen",
    "fallen": "fallen",
    "new": "new",
    "gone": "gone",
    "unchanged": "unchanged, or within noise",
    "hidden": "hidden, since their counts are small",
}


class Review(NamedTuple):
    record: Nightly
    summary: list[str]  # lines for the terminal
    changes: pd.DataFrame | None  # exact, as is the history: `render` passes both through the gate
    history: pd.DataFrame


def review(
    rules: Alerts,
    now: Snapshot,
    latest: str | None,
    previous: Snapshot | None,
    earlier: Iterable[Snapshot | None],
) -> Review:
    """`latest` names the run before, if any, and `previous` is that run, unless it is unreadable.

    `earlier` are the kept runs before this one, oldest first.
    """
    below = now.options["suppress_below"]
    fired = alerts.on_ranking(rules, now)
    notes: list[Notice] = []
    moves, lines = None, []
    if previous is not None:
        reasons = changes.differences(previous, now)
        notes = _notes(reasons, previous, now)
        moves = changes.compare(previous, now, comparable=not reasons)
        fired += alerts.on_changes(rules, None if reasons else moves)
        lines = [] if reasons else _moves_summary(moves, previous.id, now)
    elif latest is not None:
        notes = [notices.previous_unreadable(latest)]
        fired += alerts.on_changes(rules, None)

    record: Nightly = {
        "id": now.id,
        "previous": latest,
        "notes": [worded(note, below) for note in notes],
        "alerts": [worded(alert, below) for alert in fired],
        "notices": {
            "notes": [note.coded for note in notes],
            "alerts": [alert.coded for alert in fired],
        },
        "rules": asdict(rules),
    }
    return Review(record, record["notes"] + lines, moves, _history(earlier, now))


def revisit(runs: Runs, result: Contents) -> Review:
    """Set a stored night against the earlier ones that are still kept. No rule is applied."""
    now = Snapshot(result.run["nightly"]["id"], result.run, result.ranking)
    earlier = {run_id: runs.snapshot(run_id) for run_id in runs.whole() if run_id < now.id}
    latest = result.run["nightly"]["previous"]
    return review(Alerts(), now, latest, earlier.get(latest) if latest else None, earlier.values())


def _notes(reasons: list[Notice], previous: Snapshot, now: Snapshot) -> list[Notice]:
    notes = list(reasons)
    if reasons:
        notes.append(notices.not_comparable(previous.id))
    elif now.options["rank_by"] == "sdd":
        notes.append(notices.sdd_has_no_interval())
    if not reasons and previous.version != now.version:
        notes.append(notices.version_changed(previous.version, now.version))
    return notes


def _moves_summary(exact: pd.DataFrame, previous: str, now: Snapshot) -> list[str]:
    moves = shown_changes(exact, now.options)
    if (moves["change"] == "unchanged").all():
        subject = "No location" if now.options["location"] else "Nothing"
        shown = " that is shown" if now.options["suppress_below"] else ""
        return [f"{subject}{shown} has moved by more than noise since run {previous}."]
    lines = [f"Since run {previous}:"]
    for change, words in MOVES.items():
        rows = moves[moves["change"] == change]
        if len(rows):
            is_named = change not in ("unchanged", "hidden")
            names = f": {notices.listed(alerts.flagged(rows))}" if is_named else ""
            lines.append(f"  {len(rows):,} {words}{names}")
    return lines


def _history(earlier: Iterable[Snapshot | None], now: Snapshot) -> pd.DataFrame:
    def scores(night: Snapshot) -> pd.DataFrame:
        ranked = night.ranked[[*KEY, *interval("score"), "fewest"]]
        return ranked.assign(run=night.id, time=time_of(night.id))

    past = [scores(each) for each in earlier if each and not changes.differences(each, now)]
    return pd.concat([*past, scores(now)], ignore_index=True)
