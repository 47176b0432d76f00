"""A user's values, within a message."""

import re
import shlex
from collections.abc import Iterable

# What a terminal would obey and not show: control codes, and the marks that reorder a line.
_OBEYED = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the control characters in one line, so that a terminal shows and obeys none."""
    return _OBEYED.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """Do the same to a message that may have several lines."""
    return "\n".join(map(printable, text.split("\n")))


def quoted(values: Iterable[str], most: int = 6) -> str:
    """List a user's values in a message: few, short, and with control characters escaped."""
    values = list(values)
    shown = [repr(value if len(value) <= 60 else value[:57] + "...") for value in values[:most]]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def option(flag: str, value: str) -> str:
    """Spell an option so that it can be pasted into a shell."""
    if _OBEYED.search(value):
        escaped = value.replace("\\", "\\\\").replace("'", "\\'")
        return f"{flag} $'{printable(escaped)}'"
    if "'" in value and not set(value) & set('"$`!\\'):
        return f'{flag} "{value}"'
    return f"{flag} {shlex.quote(value)}"


def na_option(column: str, value: str) -> str:
    """Offer a marker for one column: in another, the same value may be real."""
    return option("--na", f"{column}={value}")
