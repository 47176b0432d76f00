"""Notes and alerts of a scheduled job."""

import json
from datetime import datetime
from typing import Any, TypedDict

from sddist.notices import notice
from sddist.notices.quoting import printable

NAMED = 5
SCORES = {
    "sdd_calibrated": "The disparity score is above {limit:g}",
    "sdd": "The paper's SDD is above {limit:g}",
    "adjusted_gap": "The adjusted gap is wider than {points:g} percentage points",
    "odds_ratio": "The odds differ by a factor of more than {limit:g}",
}


class Flagged(TypedDict):
    """A comparison that met a rule. The gate drops it if `fewest` is a count to hide."""

    location: str
    location_name: str  # empty without --location
    group: str
    fewest: int  # its smallest count of events or non-events, other than zero


def label(comparison: Flagged) -> str:
    name, group = comparison["location_name"], comparison["group"]
    return printable(f"{name} ({group})" if name else group)


def listed(flagged: list[Flagged]) -> str:
    more = f" and {len(flagged) - NAMED:,} more" if len(flagged) > NAMED else ""
    return ", ".join(map(label, flagged[:NAMED])) + more


def when(run_id: str) -> str:
    time = datetime.fromisoformat(run_id)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def _alert(rule: str, flagged: list[Flagged]) -> str:
    if flagged:
        return f"{rule}: {listed(flagged)}."
    # Even the rule would tell something, where the figures of only one location are hidden.
    return "A rule was met by figures that are hidden. run.json has the rule and the locations."


def _spelled(value: Any) -> str:
    return "its default" if value is None else json.dumps(value, ensure_ascii=False)


@notice
def score_above(rank_by: str, limit: float, flagged: list[Flagged]) -> str:
    return _alert(SCORES[rank_by].format(limit=limit, points=100 * limit), flagged)


@notice
def q_below(limit: float, flagged: list[Flagged]) -> str:
    return _alert(f"The groups differ, at a false discovery rate under {limit:g}", flagged)


@notice
def entered_top(top: int, flagged: list[Flagged]) -> str:
    return _alert(f"Entered the top {top}", flagged)


@notice
def risen(flagged: list[Flagged]) -> str:
    return _alert("Rose beyond the uncertainty", flagged)


@notice
def gone(flagged: list[Flagged]) -> str:
    return _alert("No longer ranked", flagged)


@notice
def changes_unchecked() -> str:
    return "The rules on changes could not be checked against the last run."


@notice
def previous_unreadable(previous: str) -> str:
    return "The previous run is missing or unreadable, so there is nothing to compare with."


@notice
def option_changed(option: str, before: Any, now: Any) -> str:
    return f"The option {option} changed from {_spelled(before)} to {_spelled(now)}."


@notice
def method_changed(before: str, now: str) -> str:
    return f"The previous run was made by sddist {before}, whose method differs from {now}'s."


@notice
def feature_changed(feature: str, before: str, now: str) -> str:
    return f"The feature {feature!r} was {before}, and is now {now}."


@notice
def reference_changed(before: str, now: str) -> str:
    return f"The reference group changed from {before!r} to {now!r}."


@notice
def not_comparable(previous: str) -> str:
    return f"The scores are therefore not comparable with those of {when(previous)}."


@notice
def sdd_has_no_interval() -> str:
    return "The paper's SDD has no interval, so no move is marked as beyond the uncertainty."


@notice
def version_changed(before: str, now: str) -> str:
    return f"sddist changed from version {before} to {now}."
