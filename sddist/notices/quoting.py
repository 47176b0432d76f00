"""A user's values, within a message."""

import shlex
from collections.abc import Iterable


def quoted(values: Iterable[str], most: int = 6) -> str:
    """List a user's values in a message: few, short, and with control characters escaped."""
    values = list(values)
    shown = [repr(value if len(value) <= 60 else value[:57] + "...") for value in values[:most]]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def option(flag: str, value: str) -> str:
    """Spell an option so that it can be pasted into a shell."""
    if "'" in value and value.isprintable() and not set(value) & set('"$`!\\'):
        return f'{flag} "{value}"'
    return f"{flag} {shlex.quote(value) if value.isprintable() else repr(value)}"


def na_option(column: str, value: str) -> str:
    """Offer a marker for one column: in another, the same value may be real."""
    return option("--na", f"{column}={value}")
