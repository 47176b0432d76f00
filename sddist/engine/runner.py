"""One way to run Dask graphs, on threads or on a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import dask
import dask.threaded
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT

if TYPE_CHECKING:
    from distributed import Client

FAN_IN = 8


def task(function: Callable[..., Any], *inputs: Delayed, **constants: Any) -> Delayed:
    """Delay a call. Constants travel inside the task, so they outlive any worker."""
    lazy: Delayed = delayed(partial(function, **constants), traverse=False)(*inputs)
    return lazy


def constant(value: Any) -> Delayed:
    """Put a value in the graph once, for many tasks to depend on."""
    return task(_identity, value=value)


def _identity(value: Any) -> Any:
    return value


def tree(combine: Callable[..., Any], parts: Sequence[Delayed]) -> Delayed:
    """Reduce parts in order, by `combine(*some)`, so that no task waits for too many."""
    while len(parts) > 1:
        parts = [task(combine, *parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0]


class Runner:
    def __init__(self, client: "Client | None" = None, threads: int | None = None) -> None:
        self.client = client
        self.threads: int = sum(client.nthreads().values()) if client else threads or CPU_COUNT
        self._pool = ThreadPoolExecutor(self.threads)
        # Given by name, the threaded scheduler would import `distributed`, which is slow.
        on_threads = {"scheduler": dask.threaded.get, "pool": self._pool}
        self._where: dict[str, Any] = {"scheduler": client} if client else on_threads

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def compute(self, lazy: Delayed) -> Any:
        return lazy.compute(**self._where)

    def persist(self, tasks: Sequence[Delayed]) -> list[Delayed]:
        """Keep results where they were computed. Dask spills them, and rebuilds lost ones."""
        if self.client:
            return list(self.client.persist(list(tasks)))
        return list(dask.persist(*tasks, **self._where))  # type: ignore[attr-defined]

    def wait(self, kept: Sequence[Delayed], advanced: Callable[[int, int], None]) -> None:
        """Return once persisted results exist, without fetching them."""
        done = count(1)
        self.each([task(id, lazy) for lazy in kept], lambda _: advanced(next(done), len(kept)))

    def each(self, tasks: Sequence[Delayed], receive: Callable[[Any], None]) -> None:
        """Hand each task's result to `receive` as soon as it is ready."""
        if self.client:
            from distributed import as_completed

            for future in as_completed(self.client.compute(list(tasks)), loop=self.client.loop):
                receive(future.result())
            return
        keys = {lazy.key for lazy in tasks}

        def after_task(key: Any, result: Any, *_: Any) -> None:
            if key in keys:
                receive(result)

        hooks = [(None, None, None, after_task, None)]
        dask.compute(*tasks, callbacks=hooks, **self._where)  # type: ignore[attr-defined]
