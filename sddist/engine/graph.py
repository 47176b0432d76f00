"""Lazy calls, and the Dask graph that they make.

`dask.delayed` would do, but it copies its inputs' whole graph at each call. That grows with the
square of the tasks. Here a graph is collected once, when it is run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from dask.task_spec import DataNode, Task, TaskRef
from dask.utils import funcname

FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Lazy:
    key: Any
    node: Any  # a Dask task or graph, a value in this process, or a cluster's future
    inputs: tuple[Any, ...] = ()  # lazy calls, or the partitions of a user's Dask frame


def task(function: Callable[..., Any], *inputs: Lazy, **constants: Any) -> Lazy:
    """Delay a call. Constants travel inside the task, so they outlive any worker."""
    key = f"{funcname(function).strip('_')}-{uuid4().hex}"
    references = (TaskRef(lazy.key) for lazy in inputs)
    return Lazy(key, Task(key, partial(function, **constants), *references), inputs)


def constant(value: Any) -> Lazy:
    """Put a value in the graph once, for many tasks to depend on."""
    return task(_constant, value=value)


def _constant(value: Any) -> Any:
    return value


def tree(combine: Callable[..., Any], parts: Sequence[Lazy]) -> Lazy:
    """Reduce parts in order, by `combine(*some)`, so that no task waits for too many."""
    while len(parts) > 1:
        parts = [task(combine, *parts[i : i + FAN_IN]) for i in range(0, len(parts), FAN_IN)]
    return parts[0]


def together(parts: Sequence[Lazy]) -> Lazy:
    """Make one task of several, which gives their results as a list."""
    return task(_together, *parts)


def _together(*results: Any) -> list[Any]:
    return list(results)


def adopt(collection: Any, inputs: Sequence[Lazy]) -> list[Lazy]:
    """Return the partitions of a Dask collection that was built on the keys of `inputs`."""
    graph, needed = dict(collection.dask), tuple(inputs)
    return [Lazy(key, graph, needed) for key in collection.__dask_keys__()]


def collect(wanted: Sequence[Lazy]) -> dict[Any, Any]:
    graph: dict[Any, Any] = {}
    waiting: list[Any] = list(wanted)
    while waiting:
        lazy = waiting.pop()
        if lazy.key in graph:
            continue
        if not isinstance(lazy, Lazy):
            graph.update(lazy.dask)
        elif isinstance(lazy.node, dict):
            graph.update(lazy.node)
            waiting += lazy.inputs
        elif isinstance(lazy.node, Task | DataNode):  # the scheduler already knows a future
            graph[lazy.key] = lazy.node
            waiting += lazy.inputs
    return graph
