"""A night set against those before it: what moved, how to read that, and which alerts fire."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from sddist.nightly import alerts, changes
from sddist.nightly.changes import Snapshot
from sddist.nightly.runs import time_of
from sddist.spec.sections import Alerts
from sddist.version import __version__


class Review(NamedTuple):
    record: dict[str, Any]
    summary: list[str]
    changes: pd.DataFrame | None
    history: pd.DataFrame


def review(
    rules: Alerts,
    now: Snapshot,
    latest: str | None,
    previous: Snapshot | None,
    earlier: Iterable[Snapshot | None],
) -> Review:
    moves, notes, fired = _review(rules, now, previous, latest)
    record = {"id": now.id, "previous": latest, "notes": notes, "alerts": fired}
    comparable = [each for each in earlier if each and not changes.differences(each, now)]
    rows = [each.ranked.assign(run=each.id, time=time_of(each.id)) for each in (*comparable, now)]
    history = pd.concat(rows, ignore_index=True)
    return Review(record, notes + _moves_summary(moves, latest), moves, history)


def _review(
    rules: Alerts, now: Snapshot, previous: Snapshot | None, latest: str | None
) -> tuple[pd.DataFrame | None, list[str], list[str]]:
    """Return the changes since the previous run, notes on reading them, and the alerts."""
    fired = alerts.on_ranking(rules, now.ranking, now.run["options"]["rank_by"])
    if latest is None:
        return None, [], fired
    if previous is None:
        notes = [f"Run {latest} is missing or unreadable, so there is nothing to compare with."]
        return None, notes, fired + alerts.on_changes(rules, None)

    notes = changes.differences(previous, now)
    comparable = not notes
    moves = changes.compare(previous.ranked, now.ranked, comparable)
    fired += alerts.on_changes(rules, moves if comparable else None)
    if not comparable:
        notes.append(f"The scores are therefore not comparable with those of run {latest}.")
    elif now.run["options"]["rank_by"] == "sdd":
        notes.append("sdd has no interval, so no move is marked as beyond the uncertainty.")
    if (version := previous.run["versions"]["sddist"]) != __version__:
        notes.append(f"sddist changed from version {version} to {__version__}.")
    return moves, notes, fired


def _moves_summary(moves: pd.DataFrame | None, latest: str | None) -> list[str]:
    if moves is None:
        return []
    if (moves["change"] == "unchanged").all():
        return [f"No location has moved since run {latest}."]
    lines = changes.summary(moves)
    return [f"Since run {latest}:", *lines] if lines else []
