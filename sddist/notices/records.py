"""Locations and periods whose records stand apart from the others', and the evidence for it."""

from collections.abc import Sequence
from typing import NamedTuple

from sddist.notices import Notice, notice

# By the sign: what was measured, where {} is a group's label.
MEASURED = {
    "events": "rate of events",
    "above_zero": "share of amounts above zero",
    "no_outcome": "share of rows without an outcome",
    "no_group": "share of rows without a known group",
    "no_group_of_non_events": "share of non-events without a known group",
    "no_group_of_events": "share of events without a known group",
    "group": "share of {!r}",
    "amount": "usual amount",
    "weight": "usual weight",
}
_NO_SHARES = ("amount", "weight")
TYPICAL = "the typical location's"

Sign = tuple[str, str, float, bool]  # the sign, the label, the typical figure, and if it is above


class Evidence(NamedTuple):
    sign: str
    label: str
    typical: float
    own: float

    @property
    def shareable(self) -> Sign:
        typical = float(f"{self.typical:.3g}")  # a median is one location's own figure
        return self.sign, self.label, typical, self.own > self.typical


def _figure(sign: str, value: float) -> str:
    if sign in _NO_SHARES:
        return f"{float(f'{value:.3g}'):,.10g}"
    return f"{float(f'{100 * value:.2g}'):.10g}%"


def against(
    sign: str, label: str, typical: float, is_high: bool, own: float | None, whose: str = TYPICAL
) -> str:
    stated = "" if own is None else f"{_figure(sign, own)}, "
    usual = f"{whose} {_figure(sign, typical)}"
    if sign.startswith("no_") and typical < 0.01:  # it may be half a row's share, and no figure
        usual = f"{whose}, which is under 1%"
    if sign == "reversed":
        return "outcome falls where the features raise it elsewhere, as if yes and no were swapped"
    direction = "above" if is_high else "below"
    return f"{MEASURED[sign].format(label)} is {stated}far {direction} {usual}"


@notice
def records_stand_apart(sign: str, label: str, typical: float, is_high: bool) -> str:
    """A note is shown under any --suppress-below, so it has no figure of the location's own."""
    return f"Its {against(sign, label, typical, is_high, None)}."


@notice
def odd_records(
    locations: Sequence[str],
    count: int,
    signs: Sequence[Sign],
    own_share: Sequence[float] | None,
    is_kept: bool,
) -> str:
    """`locations` are the largest of `count`. Each has its note's fields, and its own figure."""
    own: Sequence[float | None] = own_share or [None] * len(locations)
    evidence = "; ".join(
        f"in {name!r} the {against(*sign, share)}"
        for name, sign, share in zip(locations, signs, own, strict=True)
    )
    more = f"; and {count - len(locations):,} more" if count > len(locations) else ""
    which, they = ("one location", "It is") if count == 1 else (f"{count:,} locations", "They are")
    fate = (
        "kept in the estimates, and may be named for that alone."
        if is_kept
        else "left out of every estimate. If the records are right, add --accept odd_records."
    )
    return f"The records of {which} stand apart: {evidence}{more}. {they} {fate}"


def note_of(evidence: Evidence) -> Notice:
    return records_stand_apart(*evidence.shareable)


def warning_of(named: Sequence[tuple[str, Evidence]], count: int, is_kept: bool) -> Notice:
    return odd_records(
        locations=[name for name, _ in named],
        count=count,
        signs=[evidence.shareable for _, evidence in named],
        own_share=[evidence.own for _, evidence in named],
        is_kept=is_kept,
    )
