"""A scheduler that someone else started, and that is left running."""

from collections.abc import Iterator
from contextlib import contextmanager

import dask.config

from sddist.clusters.workers import Cluster
from sddist.spec.placement import Placement


@contextmanager
def start(spec: Placement) -> Iterator[Cluster]:
    address = spec.scheduler or dask.config.get("scheduler-address")
    is_ours = dask.config.get("sddist.own-cluster", False)  # as a DaskJob tells its runner
    yield Cluster(address, spec.workers or 1, "Start workers, or see their logs.", is_ours)
