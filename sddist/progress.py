"""The stages of a run: how long each took, what is going on now, and about how long is left."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

log = logging.getLogger("sddist")


class Stage(NamedTuple):
    words: str
    share: float = 0  # of a long run's time, in percent. It is 0 if most runs lack the stage


# In their order, under the names that run.json gives them.
STAGES = {
    "profile": Stage("Looking through the table", 10),
    "read": Stage("Reading the rows", 17),
    "follow-up": Stage("Allowing for people lost to follow-up"),
    "adjustment": Stage("Learning how the features predict the outcome", 4),
    "partition": Stage("Sorting the rows by location", 20),
    "pooled model": Stage("Fitting one model to the whole table", 2),
    "gaps": Stage("Comparing the groups in each location", 12),
    "overall": Stage("Comparing the groups over the whole table", 10),
    "base model": Stage("Fitting the base model for sdd", 7),
    "locations": Stage("Computing sdd in each location", 16),
    "bootstrap": Stage("Resampling to test sdd"),
    "calibration": Stage("Ranking the locations", 2),
}
TELLING_FRACTION = 0.05  # of a stage: less says nothing about its pace
# The log's lines come a tenth of the time so far apart, within these bounds.
SHORTEST_SILENCE_SECONDS, LONGEST_SILENCE_SECONDS = 15, 300


class Progress:
    """Logs a line now and then. The command line shows a bar instead on a terminal."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}  # of each finished stage
        self.fraction: float | None = None  # of the current stage, if it counts its work
        self._coming = list(STAGES)
        self._current, self._began = "", perf_counter()
        self._logged: float | None = None

    def ends_with(self, name: str) -> None:
        """Hear that the run stops after this stage."""
        self._coming = self._coming[: self._coming.index(name) + 1]

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        if name in self._coming:
            self._coming = self._coming[self._coming.index(name) + 1 :]
        self._current, self._began, self.fraction = name, perf_counter(), None
        with self.shown():
            yield
        self.seconds[name] = round(perf_counter() - self._began, 3)

    def advanced(self, done: int, total: int) -> None:
        """Hear how much of the current stage is done."""
        self.fraction = done / max(total, 1)

    @property
    def doing(self) -> str:
        return _stage(self._current).words

    def seconds_left(self) -> float | None:
        """Extend the current stage at its own pace, and the coming ones at the run's."""
        spent, share = perf_counter() - self._began, _stage(self._current).share
        finished = {name: seconds for name, seconds in self.seconds.items() if _stage(name).share}
        finished_share = sum(_stage(name).share for name in finished)
        if self.fraction and self.fraction >= TELLING_FRACTION:
            length = spent / self.fraction
        elif finished:
            length = max(sum(finished.values()) * share / finished_share, spent)
        else:
            return None
        pace = (sum(finished.values()) + length) / max(finished_share + share, 1)
        return length - spent + pace * sum(STAGES[name].share for name in self._coming)

    def time_left(self) -> str:
        """Word it no more exactly than it is known."""
        seconds = self.seconds_left()
        if seconds is None:
            return ""
        if seconds < 45:
            return "Less than a minute is left."
        if seconds < 90:
            return "About a minute is left."
        if seconds < 90 * 60:
            minutes = seconds / 60
            step = 1 if minutes < 15 else 5
            return f"About {step * round(minutes / step)} minutes are left."
        return f"About {round(seconds / 3600)} hours are left."

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Keep the user informed while a stage runs."""
        over = threading.Event()

        def keep_logging() -> None:
            while not over.wait(1):
                self._log_if_due()

        self._log_if_due()
        threading.Thread(target=keep_logging, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _log_if_due(self) -> None:
        now = perf_counter()
        so_far = sum(self.seconds.values()) + now - self._began
        silence = min(max(so_far / 10, SHORTEST_SILENCE_SECONDS), LONGEST_SILENCE_SECONDS)
        if self._logged is None or now >= self._logged + silence:
            self._logged = now
            done = "" if self.fraction is None else f": {self.fraction:.0%} done"
            log.info("%s", f"{self.doing}{done}. {self.time_left()}".rstrip())


def _stage(name: str) -> Stage:
    return STAGES.get(name, Stage(name))
