"""Findings in plain sentences, so that the terminal, the notebook and the report agree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.output.suppression import Shown, Total
from sddist.spec import PAIR

CAVEAT = "These are associations, given the features supplied: no proof of unequal treatment."
SYNTHETIC = "This data is synthetic: it describes no real place or person."
DEMO_INPUT = "synthetic patient registry"
LEGEND = (
    "Score: how far apart the groups' models are, in log-odds; always above zero. "
    "Gap: group minus reference in percentage points, adjusted for the features. "
    "In brackets: 95% intervals."
)
PAIR_TITLE = "The other data set compared with the reference"
HIDDEN = "hidden"
NAMED = 3
MEASURES = {
    "sdd_calibrated": "Disparity score",
    "sdd": "The paper's SDD",
    "adjusted_gap": "Adjusted gap (percentage points)",
}


class Finding(NamedTuple):
    group: str
    title: str
    ranked: int
    sentences: list[str]
    order_is_noise: bool


def findings(shown: Shown, run: dict[str, Any]) -> list[Finding]:
    """Describe each compared group, the one with most ranked locations first."""
    rows: list[Any] = list(shown.summary.itertuples())
    return [
        Finding(
            row.group,
            PAIR_TITLE if is_pair(run) else f"{row.group} compared with {row.reference}",
            row.ranked,
            list(_sentences(row, shown, run)),
            row.ranked > 1 and not row.locations_differ,
        )
        for row in sorted(rows, key=lambda row: -row.ranked)
    ]


def is_pair(run: dict[str, Any]) -> bool:
    return bool(run["options"]["group"] == PAIR["group"])


def is_synthetic(run: dict[str, Any]) -> bool:
    return bool(run["input"]["names"] == [DEMO_INPUT])


def event(run: dict[str, Any]) -> str:
    return f"{run['options']['outcome']} = {' or '.join(run['outcome']['positive'])}"


def rows_ledger(shown: Shown) -> list[tuple[str, str]]:
    left_out = {f"Left out: {reason}": total for reason, total in shown.left_out.items()}
    totals = {"Rows used": shown.used} | left_out
    return [(what, _total(total)) for what, total in totals.items()]


def probability(value: float) -> str:
    if math.isnan(value):
        return HIDDEN
    # Three decimals, and never rounded up to the threshold that the value is under.
    return "<0.001" if value < 0.001 else f"{0.049 if 0.049 < value < 0.05 else value:.3f}"


def _total(total: Total) -> str:
    if total.whole:
        return f"{total.rows:,}"
    return f"over {total.rows:,}" if total.rows else HIDDEN


def _sentences(row: Any, shown: Shown, run: dict[str, Any]) -> Iterator[str]:
    if not row.ranked:
        where = "The data sets could not be compared" if is_pair(run) else "No location is ranked"
        yield f"{where}, so nothing can be said about a disparity."
        return
    yield _overall_gap(row, run)
    if is_pair(run):
        yield _pair_verdict(row)
        return
    if row.ranked > 1 and not math.isnan(row.shared_level):
        odds, low, high = map(
            _odds, (row.shared_level, row.shared_level_low, row.shared_level_high)
        )
        yield (
            f"In a typical location, the odds for {row.group} are {odds} times those for "
            f"{row.reference}{_alike(run)} ({low} to {high})."
        )
    yield _spread(row)
    # Where the locations don't differ, names would single out the largest and not the worst.
    ranked = shown.ranked(row.group)
    named = _names(ranked, row.discoveries) if row.locations_differ else ""
    yield (
        "The outcome clearly works differently for the two groups in "
        f"{f'{row.discoveries:,}' if row.discoveries else 'none'} of the {row.ranked:,} ranked "
        f"location{'s' * (row.ranked > 1)}, each judged on its own rows (q < 0.05).{named}"
    )
    if unplaced := row.ranked - len(ranked):
        yield (
            f"The rank is hidden for {unplaced:,} of the ranked locations, since it would reveal "
            "a small count. They may include the highest."
        )


def _names(ranked: pd.DataFrame, discoveries: int) -> str:
    if names := ranked.loc[ranked["q_value"] < SIGNIFICANT, "location"].head(NAMED).tolist():
        *first, last = map(repr, names)
        listed = f"{', '.join(first)} and {last}" if first else last
        lead = "They include" if discoveries > len(names) else "They are" if first else "It is"
        return f" {lead} {listed}."
    return ""


def _pair_verdict(row: Any) -> str:
    if row.discoveries:
        return "The outcome works differently in the two data sets, by more than noise."
    if row.adjusted_gap_low > 0 or row.adjusted_gap_high < 0:
        return (
            "A broader test, of every way in which the outcome could work differently, does not "
            "rule out noise, so the evidence is mixed."
        )
    return "The two data sets don't differ by more than noise in how the outcome works."


def _alike(run: dict[str, Any]) -> str:
    return " with the same features" * (len(run["encoding"]["terms"]) > 1)


def _odds(log_odds: float) -> str:
    return f"{math.exp(min(log_odds, 20)):.{3 if log_odds < -2.3 else 2}f}"


def _overall_gap(row: Any, run: dict[str, Any]) -> str:
    gap, low, high = (
        100 * value for value in (row.adjusted_gap, row.adjusted_gap_low, row.adjusted_gap_high)
    )
    if math.isnan(gap):
        return "The overall gap is hidden, since it would reveal a small count."
    who, against = f"for {row.group}", f"for {row.reference}"
    if is_pair(run):
        who, against = "in the other data set", "in the reference"
    alike = _alike(run)
    if low <= 0 <= high:
        return (
            f"Overall, {event(run)!r} is not clearly more or less common {who} than "
            f"{against}{alike}: the gap is {gap:+.1f} percentage points (95% interval "
            f"{low:+.1f} to {high:+.1f})."
        )
    near, far = sorted((abs(low), abs(high)))
    return (
        f"Overall, {event(run)!r} is {abs(gap):.1f} percentage points "
        f"{'more' if gap > 0 else 'less'} common {who} than {against}{alike} (95% interval "
        f"{near:.1f} to {far:.1f})."
    )


def _spread(row: Any) -> str:
    if row.ranked == 1:
        return "Only one location is ranked, so there is no order to read."
    test = ""
    if not math.isnan(row.heterogeneity_p):
        test = f" (p = {probability(row.heterogeneity_p)})".replace("= <", "< ")
    if row.locations_differ:
        return f"These locations differ from one another by more than noise{test}."
    return (
        f"Compared with one another, these locations don't differ by more than noise{test}, so "
        "their order means little."
    )
