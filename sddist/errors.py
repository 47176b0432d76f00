"""The two ways in which a run ends early."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input or an option is wrong. The message names the cause and the remedy."""


class RunError(RuntimeError):
    """The input is fine, but the run could not finish: a cluster, a disk or a deadline."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the nearest known name, or nothing if none is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), spellings, n=1, cutoff=0.5)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
