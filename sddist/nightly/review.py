"""A night set against those before it: what moved, how to read that, and which alerts fire."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import interval
from sddist.nightly.changes import Snapshot, compare, differences, opening
from sddist.nightly.runs import Runs, time_of
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.contents import Contents
from sddist.output.record import Nightly
from sddist.output.suppression import KEY, rounding, worded
from sddist.output.suppression.nights import NIGHTS, shown_changes
from sddist.spec.sections import Alerts

SCORES_OF_AMOUNTS = {"odds_ratio": "mean_ratio", "adjusted_gap": "mean_gap"}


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
    fired = _alerts_on_ranking(rules, now)
    notes: list[Notice] = []
    first: list[Notice] = []
    moves, lines = None, []
    if previous is not None:
        reasons = differences(previous, now)
        notes = _notes(reasons, previous, now)
        moves = compare(previous, now, comparable=not reasons)
        fired += _alerts_on_changes(rules, None if reasons else moves, now)
        if not reasons:
            first = list(opening(previous, now))
            lines = [*(worded(each, below) for each in first), *_told(moves, previous.id, now)]
    elif latest is not None:
        notes = [notices.previous_unreadable(latest)]
        fired += _alerts_on_changes(rules, None, now)

    record: Nightly = {
        "id": now.id,
        "previous": latest,
        "notes": [worded(note, below) for note in notes],
        "alerts": [worded(alert, below) for alert in fired],
        "notices": {
            "opening": [each.coded for each in first],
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


def _told(exact: pd.DataFrame, previous: str, now: Snapshot) -> list[str]:
    """Count each kind of change, and give the first few locations that moved, entered or left."""
    changes = shown_changes(exact, now.options)
    if (changes["change"] == "unchanged").all():
        subject = "No location" if now.options["location"] else "Nothing"
        shown = " that is shown" if now.options["suppress_below"] else ""
        return [f"{subject}{shown} has moved by more than noise since run {previous}."]
    lines = [f"Since run {previous}:"]
    for change, words in notices.moves(now.options).items():
        rows = changes[changes["change"] == change]
        if len(rows):
            lines.append(f"  {len(rows):,} {words}")
        if change not in ("unchanged", "hidden"):
            named: list[Any] = rows.head(notices.NAMED).to_dict("records")
            lines += [f"    {_before_and_now(row, bool(now.options['amount']))}" for row in named]
    return lines


def _before_and_now(row: Any, is_amount: bool) -> str:
    """Give the shrunken gap, which a location has whether or not it is ranked."""
    names = interval("gap_shrunk")
    nights = [[row[name + night] for name in names] for night in NIGHTS]
    gaps = pd.DataFrame(nights, ["was", "is now"], names, float)
    rounded = rounding.of_places(gaps, is_amount)["gap_shrunk"].dropna()
    told = [f"{verb} {notices.gap(gap, is_amount)}" for verb, gap in rounded.items()]
    estimate = f" The best estimate of its gap {', and '.join(told)}." if told else ""
    return f"{notices.label(row)}.{estimate} {row['reason']}".rstrip()


def _history(earlier: Iterable[Snapshot | None], now: Snapshot) -> pd.DataFrame:
    def scores(night: Snapshot) -> pd.DataFrame:
        ranked = night.ranked[[*KEY, *interval("score"), "fewest"]]
        return ranked.assign(run=night.id, time=time_of(night.id))

    past = [scores(each) for each in earlier if each and not differences(each, now)]
    return pd.concat([*past, scores(now)], ignore_index=True)


def _alerts_on_ranking(rules: Alerts, night: Snapshot) -> list[Notice]:
    alerts = []
    if rules.score_above is not None:
        # An unranked location's estimate may be mostly its peers', so it raises no alert.
        above = night.ranked[night.ranked["size"] > rules.score_above]
        if len(above):
            rank_by = night.options["rank_by"]
            if night.options["amount"]:
                rank_by = SCORES_OF_AMOUNTS.get(rank_by, rank_by)
            alerts.append(notices.score_above(rank_by, rules.score_above, _flagged(above)))
    if rules.q_below is not None:
        # A test rests on the location's own rows, whether it is ranked or not.
        clear = night.comparisons[night.comparisons["q_value"] < rules.q_below]
        if len(clear):
            alerts.append(notices.q_below(rules.q_below, _flagged(clear)))
    return alerts


def _alerts_on_changes(
    rules: Alerts, changes: pd.DataFrame | None, night: Snapshot
) -> list[Notice]:
    """`changes` is None when there was a previous run that this one cannot be compared with."""
    if changes is None:
        # Silence would read as "nothing moved".
        watching = rules.entered_top or rules.risen_at_least or rules.gone_at_least
        return [notices.changes_unchecked()] if watching else []
    alerts = []
    if top := rules.entered_top:
        is_inside = changes["rank"].astype(float) <= top
        was_inside = changes["rank_before"].astype(float) <= top
        entered = changes[is_inside & ~was_inside]
        if len(entered):
            alerts.append(notices.entered_top(top, _flagged(entered)))
    risen = changes[changes["change"] == "risen"]
    if rules.risen_at_least and len(risen) >= rules.risen_at_least:
        alerts.append(notices.risen(_flagged(risen), notices.moves(night.options)["risen"]))
    gone = changes[changes["change"] == "gone"]
    if rules.gone_at_least and len(gone) >= rules.gone_at_least:
        alerts.append(notices.gone(_flagged(gone)))
    return alerts


def _flagged(rows: pd.DataFrame) -> list[notices.Flagged]:
    """Name comparisons, each with its smallest count on the one or two nights that `rows` has."""
    counts = rows.filter(["fewest", "fewest_before"]).astype(float)
    fewest = counts.where(counts > 0).min(axis="columns").fillna(0).astype(int)
    records: list[Any] = rows[[*KEY, "location_name"]].assign(fewest=fewest).to_dict("records")
    return records
