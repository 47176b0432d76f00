"""Where a run leaves finished work, so that a killed run can resume."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


class Checkpoints:
    """Keeps nothing. A scheduled job passes a subclass that writes to its output folder."""

    def save(self, stage: str, arrays: Arrays) -> None:
        """Add one finished piece of a stage. May be called from several threads."""

    def load(self, stage: str) -> list[Arrays]:
        """Return the pieces that earlier attempts saved, in any order."""
        return []
