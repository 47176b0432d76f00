"""One way to run Dask graphs, on threads or on a cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import dask.threaded
from dask.base import annotate
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT
from dask.task_spec import DataNode, Task

from sddist.engine.graph import Lazy, collect, constant, task

if TYPE_CHECKING:
    from distributed import Client

Value = TypeVar("Value")


class Runner:
    def __init__(self, client: "Client | None" = None, threads: int | None = None) -> None:
        self.client = client
        self._own_threads = threads or CPU_COUNT
        self._pool = ThreadPoolExecutor(self._own_threads)
        self._clock = count(1)
        self._last_read: dict[Any, int] = {}  # of each persisted result

    @property
    def threads(self) -> int:
        """Count those that run tasks now: a cluster's workers come and go."""
        return max(sum(self.client.nthreads().values()), 1) if self.client else self._own_threads

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def compute(self, lazy: Lazy) -> Any:
        (answer,) = self._start([lazy])
        return answer.result() if self.client else answer

    def map(self, function: Callable[..., Value], *iterables: Iterable[Any]) -> list[Value]:
        """Like the built-in, with each call of a pure function as a task. Any thread may call it.

        The calls go ahead of other waiting tasks, since the driver's own work waits for them.
        """
        if not self.client:
            return list(self._pool.map(function, *iterables))
        shared = constant(function)
        calls = [task(_apply, shared, arguments=own) for own in zip(*iterables, strict=False)]
        with annotate(priority=1):
            return list(
                self.client.get(_as_one_layer(collect(calls)), [lazy.key for lazy in calls])
            )

    def persist(self, tasks: Sequence[Lazy]) -> list[Lazy]:
        """Keep results where they were computed. Dask spills them, and rebuilds lost ones."""
        results = self._start(tasks)
        self._last_read |= {lazy.key: 0 for lazy in tasks}
        return [
            Lazy(lazy.key, kept if self.client else DataNode(lazy.key, kept))
            for lazy, kept in zip(tasks, results, strict=True)
        ]

    def wait(self, kept: Sequence[Lazy], advanced: Callable[[int, int], None]) -> None:
        """Return once persisted results exist, without fetching them."""
        if not self.client:
            advanced(len(kept), len(kept))
            return
        from distributed import as_completed

        futures = as_completed([lazy.node for lazy in kept], loop=self.client.loop)
        for done, future in enumerate(futures, start=1):
            if future.status != "finished":
                future.result()  # raises its error
            self._last_read[future.key] = next(self._clock)
            advanced(done, len(kept))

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
            with annotate(priority=self._priorities(graph).__getitem__):
                return list(self.client.get(_as_one_layer(graph), keys, sync=False))
        return list(dask.threaded.get(graph, keys, pool=self._pool, **hooks))

    def _priorities(self, graph: dict[Any, Any]) -> dict[Any, int]:
        """Start a pass where the last one ended, since Dask spills what was read longest ago."""
        reads = [
            (self._last_read[kept], kept, key)
            for key, node in graph.items()
            if isinstance(node, Task)
            for kept in node.dependencies
            if kept in self._last_read
        ]
        priorities: dict[Any, int] = defaultdict(int)
        for _, kept, key in sorted(reads, reverse=True):
            self._last_read[kept] = turn = next(self._clock)
            priorities[key] = -turn
        return priorities


def _as_one_layer(graph: dict[Any, Any]) -> HighLevelGraph:
    """Given a plain dict, the client would pickle every task several times just to name it."""
    return HighLevelGraph({"sddist": graph}, {"sddist": set()})


def _apply(function: Callable[..., Value], arguments: tuple[Any, ...]) -> Value:
    return function(*arguments)
