"""Notes and alerts of a scheduled job."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict

from sddist.notices import notice
from sddist.notices.quoting import printable, quoted

NAMED = 5
SCORES = {
    "sdd_calibrated": "The disparity score is above {limit:g}",
    "sdd": "The paper's SDD is above {limit:g}",
    "adjusted_gap": "The adjusted gap is wider than {points:g} percentage points",
    "odds_ratio": "The odds differ by a factor of more than {limit:g}",
    "mean_ratio": "The means differ by a factor of more than {limit:g}",
    "mean_gap": "The adjusted gap between the means is wider than {limit:,g}",
}
# Why a location has no rank, by its status: on the previous night, and on this one.
UNRANKED = {
    "absent": ("It was not in the table.", "It is no longer in the table."),
    "group_absent": ("One of the groups had no rows.", "One of the groups now has no rows."),
    "too_few_rows": ("A group had too few rows.", "A group now has too few rows."),
    "too_few_units": ("It had too few units.", "It now has too few units."),
    "too_few_events": (
        "Its outcomes were too nearly all alike.",
        "Its outcomes are now too nearly all alike.",
    ),
    "odd_records": (
        "Its records stood apart from the other locations', so it was left out.",
        "Its records now stand apart from the other locations', so it is left out.",
    ),
    "small_counts": ("Its counts were small.", "Its counts are now small."),
    "failed": ("Its fit failed.", "Its fit now fails."),
    "ok": ("It had no sdd.", "It now has no sdd."),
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


def moves(options: Mapping[str, Any]) -> dict[str, str]:
    """Word each kind of change. `risen` is toward rank 1, which may be toward a lower ratio."""
    ratio = "ratio of means" if options["amount"] else "odds ratio"
    if options["direction"] == "higher":
        risen, fallen = f"higher {ratio}", f"lower {ratio}"
    elif options["direction"] == "lower":
        risen, fallen = f"lower {ratio}", f"higher {ratio}"
    elif options["rank_by"] == "odds_ratio":
        risen, fallen = f"wider gap by the {ratio}", f"narrower gap by the {ratio}"
    elif options["rank_by"] == "adjusted_gap":
        risen, fallen = "wider gap", "narrower gap"
    else:
        risen, fallen = "higher disparity score", "lower disparity score"
    return {
        "risen": f"with a clearly {risen}",
        "fallen": f"with a clearly {fallen}",
        "new": "newly ranked",
        "gone": "no longer ranked",
        "unchanged": "with no clear change",
        "not_comparable": "not comparable",
        "hidden": "hidden for small counts",
    }


def gap(value: float, is_amount: bool) -> str:
    """Write a gap that is already rounded."""
    return f"{value:+,.10g}" if is_amount else f"{100 * value:+.10g} points"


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
def risen(flagged: list[Flagged], move: str = "clearly moved toward rank 1") -> str:
    return _alert(f"Now {move}", flagged)


@notice
def gone(flagged: list[Flagged]) -> str:
    return _alert("No longer ranked", flagged)


@notice
def changes_unchecked() -> str:
    return "The rules on changes could not be checked against the last run."


@notice
def rows_used(sign: int, used_rows: Sequence[int] | None) -> str:
    """`used_rows` are the previous run's and this one's, and `sign` is that of their change."""
    if used_rows is None:
        compared = {0: "as many rows as", 1: "more rows than", -1: "fewer rows than"}[sign]
        return f"This run uses {compared} the last."
    before, now = used_rows
    if not sign:
        return f"This run uses {now:,} rows, as did the last."
    return f"The rows used {'rose' if sign > 0 else 'fell'} from {before:,} to {now:,}."


@notice
def overall_gap(group: str, before: float, now: Sequence[float], is_amount: bool) -> str:
    """`now` is the estimate and its interval."""
    was, value, low, high = (gap(each, is_amount) for each in (before, *now))
    change = f"is still {value}" if value == was else f"went from {was} to {value}"
    ends = f"{low.removesuffix(' points')} to {high.removesuffix(' points')}"
    return f"The overall adjusted gap for {group!r} {change} (95% interval now {ends})."


@notice
def odd_records_changed(locations: Sequence[str], is_left_out: bool) -> str:
    change = "now stand apart, and are left out of" if is_left_out else "are back in"
    return f"The records of {quoted(locations)} {change} every estimate."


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
