"""Moving rows between tasks, so that those which belong together meet in one.

Each part is cut into a parcel for each output. While the parcels are few, each is a task of its
own. Otherwise they travel by Dask's shuffle, which needs only a task for each part and each output.
"""

import math
import pickle
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from sddist.engine.graph import Lazy, adopt, constant, task
from sddist.engine.runner import Runner
from sddist.numerics.arrays import Fields, concatenate, pick
from sddist.numerics.rows import Integers

MOST_PARCEL_TASKS = 24  # for each part or each output, whichever are more
# A parcel costs Dask's shuffle about 0.3 ms. So for every so many outputs one more part is joined
# to its neighbours before it is cut, up to as many as a small worker can hold.
OUTPUTS_A_PART, MOST_JOINED_PARTS = 256, 4

Route = Callable[[Any], Integers]


def shuffle(
    parts: Sequence[Lazy],
    route: Route,
    outputs: int,
    runner: Runner,
    reach: Sequence[range] | None = None,
) -> list[Lazy]:
    """Return a task for each output, which joins the rows bound for it, in no set order.

    A part is a record of arrays, and `route(part)` gives each of its rows an output, from 0.
    `reach` holds the outputs that each part can have rows for, if that is known.
    """
    reach = [range(outputs)] * len(parts) if reach is None else reach
    senders = [(part, own) for part, own in zip(parts, reach, strict=True) if own]
    if sum(map(len, reach)) <= MOST_PARCEL_TASKS * max(len(senders), outputs):
        return _by_tasks(senders, constant(route), outputs)
    return _by_dask(senders, constant(route), outputs, "p2p" if runner.client else "tasks")


def _by_tasks(senders: Sequence[tuple[Lazy, range]], route: Lazy, outputs: int) -> list[Lazy]:
    received: list[list[Lazy]] = [[] for _ in range(outputs)]
    for part, reach in senders:
        if len(reach) == 1:
            received[reach.start].append(part)
            continue
        parcels = task(_cut, route, part, reach=reach)
        for index, output in enumerate(reach):
            received[output].append(task(itemgetter(index), parcels))
    return [own[0] if len(own) == 1 else task(_join, *own) for own in received]


def _by_dask(
    senders: Sequence[tuple[Lazy, range]], route: Lazy, outputs: int, method: str
) -> list[Lazy]:
    import dask.dataframe as dd

    joined = min(math.ceil(outputs / OUTPUTS_A_PART), MOST_JOINED_PARTS)
    packed = []
    for first in range(0, len(senders), joined):
        parts, reaches = zip(*senders[first : first + joined], strict=True)
        reach = range(min(own.start for own in reaches), max(own.stop for own in reaches))
        packed.append(task(_pack, route, *parts, reach=reach))
    keys = [lazy.key for lazy in packed]
    frame = dd.from_graph({}, _frame([], range(0)), (None,) * (len(keys) + 1), keys, "parcels")
    moved = frame.set_index("output", divisions=list(range(outputs + 1)), shuffle_method=method)
    return [task(_unpack, partition) for partition in adopt(moved.optimize(), packed)]


def _cut(route: Route, part: Fields, reach: range) -> list[Fields]:
    # NumPy sorts small integers by radix, in linear time.
    place = (route(part) - reach.start).astype(np.min_scalar_type(len(reach)))
    ends = np.bincount(place, minlength=len(reach)).cumsum()
    return [pick(part, rows) for rows in np.split(np.argsort(place, kind="stable"), ends[:-1])]


def _join(*parcels: Fields) -> Fields:
    return concatenate(parcels)


def _pack(route: Route, *parts: Any, reach: range) -> pd.DataFrame:
    """Dask shuffles frames, so each parcel becomes a row of one."""
    parcels = _cut(route, concatenate(parts), reach)
    return _frame([pickle.dumps(parcel) for parcel in parcels], reach)


def _frame(parcels: list[bytes], outputs: range) -> pd.DataFrame:
    return pd.DataFrame({"output": np.array(outputs, int), "parcel": np.array(parcels, object)})


def _unpack(frame: pd.DataFrame) -> Any:
    return concatenate([pickle.loads(parcel) for parcel in frame["parcel"]])
