"""One way to run Dask graphs, on threads or on a cluster."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TYPE_CHECKING, Any

import dask.threaded
from dask.system import CPU_COUNT
from dask.task_spec import DataNode

from sddist.engine.graph import Lazy, collect, task

if TYPE_CHECKING:
    from distributed import Client


class Runner:
    def __init__(self, client: "Client | None" = None, threads: int | None = None) -> None:
        self.client = client
        self.threads: int = sum(client.nthreads().values()) if client else threads or CPU_COUNT
        self.own_threads: int = min(self.threads, CPU_COUNT)  # for work in this process
        self._pool = ThreadPoolExecutor(self.threads)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def compute(self, lazy: Lazy) -> Any:
        (answer,) = self._start([lazy])
        return answer.result() if self.client else answer

    def persist(self, tasks: Sequence[Lazy]) -> list[Lazy]:
        """Keep results where they were computed. Dask spills them, and rebuilds lost ones."""
        return [
            Lazy(lazy.key, kept if self.client else DataNode(lazy.key, kept))
            for lazy, kept in zip(tasks, self._start(tasks), strict=True)
        ]

    def wait(self, kept: Sequence[Lazy], advanced: Callable[[int, int], None]) -> None:
        """Return once persisted results exist, without fetching them."""
        done = count(1)
        self.each([task(id, lazy) for lazy in kept], lambda _: advanced(next(done), len(kept)))

    def each(self, tasks: Sequence[Lazy], receive: Callable[[Any], None]) -> None:
        """Hand each task's result to `receive` as soon as it is ready."""
        if self.client:
            from distributed import as_completed

            for future in as_completed(self._start(tasks), loop=self.client.loop):
                receive(future.result())
            return
        keys = {lazy.key for lazy in tasks}

        def after_task(key: Any, result: Any, *_: Any) -> None:
            if key in keys:
                receive(result)

        self._start(tasks, callbacks=[(None, None, None, after_task, None)])

    def _start(self, tasks: Sequence[Lazy], **hooks: Any) -> Sequence[Any]:
        """Return futures on a cluster, and values on threads."""
        graph, keys = collect(tasks), [lazy.key for lazy in tasks]
        if not keys:
            return []
        if self.client:
            return list(self.client.get(graph, keys, sync=False))
        return list(dask.threaded.get(graph, keys, pool=self._pool, **hooks))
