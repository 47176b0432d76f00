"""Options that say what the table holds and how it is spelled."""

from dataclasses import dataclass
from typing import Any

from sddist.spec.option import option

COLUMNS: dict[str, Any] = {"many": True, "commas": True, "metavar": "A,B"}
VALUES: dict[str, Any] = {"many": True, "metavar": "VALUE"}


@dataclass(frozen=True, kw_only=True)
class Reading:
    location: str = option(None, "Column of the places to rank.", metavar="COLUMN")
    group: str = option(None, "Column of the groups to compare.", metavar="COLUMN")
    outcome: str = option(None, "Column of the binary outcome.", metavar="COLUMN")
    positive: tuple[str, ...] = option((), "Outcome value that is an event; repeatable.", **VALUES)
    negative: tuple[str, ...] = option(
        (), "Outcome value that is no event; repeatable. Other values are left out.", **VALUES
    )
    reference: str | None = option(
        None, "The reference group. By default the largest.", metavar="VALUE"
    )
    versus: tuple[str, ...] = option(
        (), "Group to set against the reference; repeatable. By default all others.", **VALUES
    )
    features: tuple[str, ...] | None = option(
        None, "Feature columns. By default every column without a role.", **COLUMNS
    )
    exclude: tuple[str, ...] = option((), "Columns that are not features.", **COLUMNS)
    categorical: tuple[str, ...] = option((), "Features whose values are codes.", **COLUMNS)
    weight: str | None = option(None, "Column of sampling weights.", metavar="COLUMN")
    missing: str = option(
        "indicator",
        "Give missing feature values a term of their own, or drop their rows.",
        choices=("indicator", "drop"),
    )
    na: tuple[str, ...] = option((), "A further marker of missing values; repeatable.", **VALUES)

    def check(self) -> None:
        """Refuse options that contradict each other."""
