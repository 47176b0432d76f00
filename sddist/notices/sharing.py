"""What is said of the small counts that were set aside."""

from collections.abc import Sequence

from sddist.notices import notice
from sddist.notices.quoting import quoted


@notice
def small_counts_set_aside(locations: int, has_periods: bool) -> str:
    """`locations` is 0 in a table without places."""
    noun = "1 location" if locations == 1 else f"{locations:,} locations"
    where = f", in {noun}" if locations else ""
    cells = "a group's rows in one period" if has_periods else "a group's rows"
    return (
        f"Some hidden counts could have been worked out from the other figures{where}. There, "
        f"{cells} are left out of every estimate, so the overall figures are those of the rest."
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
