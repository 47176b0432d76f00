"""What is said of the small counts that were set aside."""

from collections.abc import Sequence

from sddist.notices import notice
from sddist.notices.quoting import quoted


@notice
def small_counts_set_aside(locations: int) -> str:
    """`locations` is 0 in a table without places."""
    noun = "1 location" if locations == 1 else f"{locations:,} locations"
    where = f" in {noun}" if locations else ""
    return (
        f"Rows with small counts{where} are left out of every estimate, which would otherwise "
        "reveal those counts. The overall figures are those of the other rows."
    )


@notice
def too_much_set_aside(groups: Sequence[str]) -> str:
    return (
        f"The overall and shrunken figures of {quoted(groups)} are hidden. With the small counts "
        "they would reveal them, and without them they could be biased. Join small locations, "
        "periods or groups with --derive, or leave the smallest locations out with --where."
    )


@notice
def small_counts() -> str:
    return "Rows with small counts are left out."
