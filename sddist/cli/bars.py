"""A progress bar for each stage."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from sddist.progress import Progress


class Bars(Progress):
    @contextmanager
    def announced(self, name: str) -> Iterator[None]:
        columns = (
            progress.TextColumn("{task.description:<12}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        self._bar = progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
        self._task = self._bar.add_task(name, total=None)
        with self._bar:
            yield
            self.advanced(1, 1)

    def advanced(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)
