"""Notices about the input's files."""

from sddist.notices import notice
from sddist.notices.quoting import quoted


@notice
def unknown_files(names: list[str]) -> str:
    return f"Files of no known format were not read: {quoted(names)}."


@notice
def empty_files(names: list[str]) -> str:
    return f"Empty files were passed over: {quoted(names)}."


@notice
def same_name(first: str, second: str, more: int) -> str:
    pairs = f", as were {more:,} more such pairs" if more else ""
    return (
        f"{first} and {second} are named like one table in two formats, and both were read{pairs}. "
        "If they hold the same rows, those count twice: name only one of them as the input."
    )
