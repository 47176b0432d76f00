"""Who and what a finding is about, in the user's own labels."""

from typing import Any, NamedTuple, Self

from sddist.output import wording
from sddist.output.figures import Row


class Subject(NamedTuple):
    title: str
    event: str
    group: str
    reference: str
    is_pair: bool
    has_features: bool
    dates: set[str]  # the features that are dates

    @classmethod
    def of(cls, summary: Row, run: dict[str, Any]) -> Self:
        is_pair = wording.is_pair(run)
        column = run["options"]["group"]
        group, reference = (
            wording.spelled(summary[side], column) for side in ("group", "reference")
        )
        title = f"{group} compared with {reference}"
        if is_pair:
            title, group, reference = wording.PAIR_TITLE, "the other data set", "the reference"
        return cls(
            title,
            f"'{wording.event(run)}'",
            group,
            reference,
            is_pair,
            wording.has_features(run),
            wording.date_features(run),
        )


def more_or_less(gap: float) -> str:
    return "more" if gap > 0 else "less"
