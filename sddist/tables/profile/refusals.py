"""Gathering all that is wrong with a table, so that one more run can mend it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sddist.errors import InputError
from sddist.notices import Notice
from sddist.notices.doubts import with_way_out

SHOWN = 40


class Refusals:
    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Keep a refusal that is raised within, and go on after the block."""
        try:
            yield
        except InputError as refusal:
            self._messages += str(refusal).splitlines()

    def raise_all(self, doubts: Iterable[Notice] = ()) -> None:
        """Raise the refusals as one, if there are any. Doubts that are known by then go along."""
        messages = list(dict.fromkeys(self._messages))
        if messages[SHOWN:]:
            messages[SHOWN:] = [f"There are {len(messages) - SHOWN:,} more refusals."]
        if messages:
            raise InputError("\n".join([*messages, *map(with_way_out, doubts)]))
