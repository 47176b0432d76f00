"""The stages of a run, timed and logged. The command line shows bars instead on a terminal."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("sddist")


class Progress:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        with self.announced(name):
            yield
            self.seconds[name] = round(time.perf_counter() - started, 3)

    @contextmanager
    def announced(self, name: str) -> Iterator[None]:
        log.info("%s: started", name)
        yield
        log.info("%s: done in %.1f s", name, self.seconds[name])

    def advanced(self, done: int, total: int) -> None:
        """Hear how much of the current stage is done."""
