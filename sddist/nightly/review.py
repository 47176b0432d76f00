"""A night set against those before it: what moved, how to read that, and which alerts fire."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from sddist.nightly import alerts, changes
from sddist.nightly.changes import Snapshot
from sddist.nightly.runs import Runs, time_of
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.contents import Contents
from sddist.output.suppression import KEY, shown_changes, worded
from sddist.spec.sections import Alerts


class Review(NamedTuple):
    record: dict[str, Any]  # for run.json's "nightly"; only its "notices" are exact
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
    fired = alerts.on_ranking(rules, now.ranked, now.options["rank_by"])
    notes: list[Notice] = []
    moves, lines = None, []
    if previous is not None:
        reasons = changes.differences(previous, now)
        notes = _notes(reasons, previous, now)
        moves = changes.compare(previous.ranked, now.ranked, comparable=not reasons)
        fired += alerts.on_changes(rules, None if reasons else moves)
        lines = _moves_summary(shown_changes(moves, below), previous.id)
    elif latest is not None:
        notes = [notices.previous_unreadable(latest)]
        fired += alerts.on_changes(rules, None)

    said = {"notes": notes, "alerts": fired}
    texts = {kind: [worded(notice, below) for notice in each] for kind, each in said.items()}
    codes = {kind: [notice._asdict() for notice in each] for kind, each in said.items()}
    record = {"id": now.id, "previous": latest, **texts, "notices": codes}
    return Review(record, texts["notes"] + lines, moves, _history(earlier, now))


def revisit(runs: Runs, result: Contents) -> Review:
    """Set a stored night against the earlier ones that are still kept. No rule is applied."""
    now = Snapshot(result.run["nightly"]["id"], result.run, result.ranking)
    earlier = {run_id: runs.snapshot(run_id) for run_id in runs.whole() if run_id < now.id}
    latest = result.run["nightly"]["previous"]
    return review(Alerts(), now, latest, earlier.get(latest), earlier.values())


def _notes(reasons: list[Notice], previous: Snapshot, now: Snapshot) -> list[Notice]:
    notes = list(reasons)
    if reasons:
        notes.append(notices.not_comparable(previous.id))
    elif now.options["rank_by"] == "sdd":
        notes.append(notices.sdd_has_no_interval())
    was, version = (each.run["versions"]["sddist"] for each in (previous, now))
    if was != version:
        notes.append(notices.version_changed(was, version))
    return notes


def _moves_summary(moves: pd.DataFrame, previous: str) -> list[str]:
    if (moves["change"] == "unchanged").all():
        return [f"No location has moved since run {previous}."]
    lines = []
    for change in ("new", "gone", "risen", "fallen", "hidden"):
        if (rows := moves[moves["change"] == change]).empty:
            continue
        clear = rows[rows["beyond_uncertainty"]]
        if change in ("new", "gone"):
            detail = f": {notices.listed(alerts.flagged(rows))}"
        elif change == "hidden":
            detail = ", since their counts are small"
        elif clear.empty:
            detail = ", all within the uncertainty"
        else:
            names = notices.listed(alerts.flagged(clear))
            detail = f", {len(clear)} beyond the uncertainty: {names}"
        lines.append(f"  {len(rows)} {change}{detail}")
    return [f"Since run {previous}:", *lines] if lines else []


def _history(earlier: Iterable[Snapshot | None], now: Snapshot) -> pd.DataFrame:
    def scores(night: Snapshot) -> pd.DataFrame:
        return night.ranked[[*KEY, "score", "fewest"]].assign(run=night.id, time=time_of(night.id))

    past = [scores(each) for each in earlier if each and not changes.differences(each, now)]
    return pd.concat([*past, scores(now)], ignore_index=True)
