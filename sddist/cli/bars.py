"""Progress on a terminal: a bar for the current stage, which is gone when the result is shown."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar

from sddist.progress import Progress

BAR_COLUMNS = 40


class Bars(Progress):
    @contextmanager
    def shown(self) -> Iterator[None]:
        console = Console(stderr=True)
        with Live(
            console=console, get_renderable=self._lines, transient=True, redirect_stdout=False
        ):
            yield

    def _lines(self) -> Group:
        total = None if self.fraction is None else 1.0  # without a total, the bar pulses
        bar = ProgressBar(total, self.fraction or 0, BAR_COLUMNS)
        return Group(f"{self.doing}. {self.time_left()}", bar)
