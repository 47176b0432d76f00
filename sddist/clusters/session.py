"""A connection to a cluster that fails with a reason instead of hanging."""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any

import dask.config
import psutil
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, Status, WorkerPlugin
from distributed.comm.addressing import normalize_address, parse_address
from distributed.comm.core import CommClosedError
from distributed.comm.registry import get_backend
from distributed.utils import silence_logging_cmgr
from tornado.ioloop import PeriodicCallback

from sddist.clusters.memory import trim_above
from sddist.clusters.workers import DRIVER_BYTES, Cluster
from sddist.errors import InputError, RunError
from sddist.spec.placement import Placement
from sddist.version import __version__

log = logging.getLogger("sddist")

SILENT = logging.CRITICAL + 1  # Dask logs tracebacks for faults that it then recovers from
POLL_SECONDS = 1.0
CLOSE_SECONDS = 5
SCHEDULER = "scheduler"
# From the standard library, so that a process without sddist can still unpickle it.
VERSION_QUESTION = (pkgutil.resolve_name, "sddist:__version__")
SCHEDULER_LOST = "Lost the Dask scheduler. See that it is running, then run again."

CROWDED = 0.65  # of the memory limit; Dask spills from 0.7 and pauses from 0.8


@contextmanager
def session(
    start: Callable[[Placement], AbstractContextManager[Cluster]], spec: Placement
) -> Iterator[Client]:
    settings = {
        # By default a worker that takes 15 s to restart is given up, and its Slurm job cancelled.
        "distributed.deploy.lost-worker-timeout": "1d",
        # Some tasks carry figures of every location. Users cannot act on Dask's warning of that.
        "distributed.admin.large-graph-warning-threshold": "10GB",
    }
    with silence_logging_cmgr(SILENT), dask.config.set(settings), start(spec) as cluster:
        client = _dial(cluster.address, spec.wait_seconds)
        try:
            watch = Watch(client, spec.wait_seconds, cluster.remedy)
            with watch.explaining():
                workers = watch.wait_for(cluster.workers)
                address = normalize_address(cluster.address)
                log.info("Connected to %s; workers: %d.", address, workers)
                if cluster.is_ours:
                    client.register_plugin(Trimmer())
                with watch.running(), client.as_current():
                    yield client
        finally:
            _close(client)


@contextmanager
def borrowed(client: Client, spec: Placement) -> Iterator[None]:
    """Check the caller's own client, which is not ours to close."""
    watch = Watch(client, spec.wait_seconds, "Scale the cluster up.")
    with watch.explaining():
        watch.wait_for(1)
        yield
        watch.look()


class Watch:
    """Follows a cluster's workers. Dask itself waits for ever if they are gone or paused."""

    def __init__(self, client: Client, patience: float, remedy: str) -> None:
        self._client = client
        self._patience = patience
        self._remedy = remedy
        self._workers: set[str] = set()
        self._checked: set[str] = set()
        self._failure: RunError | None = None

    def look(self) -> int:
        """Count the workers, and refuse newcomers that run other code."""
        workers = set(self._ask(self._client.nthreads))
        for lost in sorted(self._workers - workers):
            log.warning("Lost the worker at %s. Dask computes its share again.", lost)
        if newcomers := workers - self._checked:
            for name, answer in self._ask(self._versions, workers=sorted(newcomers)).items():
                if not isinstance(answer, OSError):  # as from a worker that has just died
                    _check_version(name, answer)
                    self._checked.add(name)
        self._workers = workers
        return len(workers)

    def wait_for(self, wanted: int) -> int:
        give_up = time.monotonic() + self._patience
        if self.look() < wanted:
            log.info("Waiting up to %g s for workers.", self._patience)
        while (found := self.look()) < wanted and time.monotonic() < give_up:
            time.sleep(POLL_SECONDS / 5)
        if not found:
            raise self._no_workers()
        if found < wanted:
            log.warning("Only %d of %d workers came. Starting with those.", found, wanted)
        return found

    @contextmanager
    def running(self) -> Iterator[None]:
        over = threading.Event()
        threading.Thread(target=self._follow, args=(over,), daemon=True).start()
        try:
            yield
        finally:
            over.set()
        _trim_driver()
        if self._failure:
            raise self._failure
        self.look()

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn Dask's ways of reporting a broken cluster into a RunError."""
        try:
            yield
        except (InputError, RunError):
            raise
        except KilledWorker as error:
            raise RunError(
                f"Workers died {error.allowed_failures + 1} times on one task, most likely for "
                "lack of memory. Raise --memory-limit."
            ) from error
        except Exception as error:
            if self._failure:
                raise self._failure from error
            disconnected = isinstance(error, CancelledError | CommClosedError)
            if disconnected or self._client.status != "running":
                raise RunError(SCHEDULER_LOST) from error
            raise

    def _follow(self, over: threading.Event) -> None:
        staffed = moving = time.monotonic()
        try:
            while not over.wait(POLL_SECONDS):
                _trim_driver()
                if self.look():
                    staffed = time.monotonic()
                elif time.monotonic() > staffed + self._patience:
                    raise self._no_workers()
                if not self._ask(self._client.run_on_scheduler, function=is_stalled):
                    moving = time.monotonic()
                elif time.monotonic() > moving + self._patience:
                    raise RunError(
                        f"A worker had too little memory to go on for {self._patience:g} s. "
                        "Raise --memory-limit, and see that its disk has room to spill."
                    )
        except RunError as failure:
            if not over.is_set():
                self._failure = failure
                _close(self._client)  # cancels every future, which wakes whoever waits on one

    async def _versions(self, workers: list[str]) -> dict[str, Any]:
        """Ask the code that runs. Dask's own check reads package metadata, which can be stale."""
        try:
            answers = {SCHEDULER: await self._client.run_on_scheduler(*VERSION_QUESTION)}
        except ImportError as error:
            return {SCHEDULER: error}
        asked = self._client.run(*VERSION_QUESTION, workers=workers, on_error="return")
        return {**answers, **await asked}

    def _ask(self, question: Callable[..., Any], **details: Any) -> Any:
        async def ask() -> Any:
            return await question(**details)

        # The scheduler answers late when it has to give up dialling a worker that just died.
        patience = max(self._patience, 2 * _connect_seconds())
        try:
            return self._client.sync(ask, callback_timeout=patience)
        except TimeoutError as error:
            raise RunError(
                f"The Dask scheduler did not answer for {patience:g} s. If it is only busy, "
                "raise --worker-timeout."
            ) from error
        except Exception as error:
            raise RunError(SCHEDULER_LOST) from error

    def _no_workers(self) -> RunError:
        return RunError(
            f"The cluster had no workers for {self._patience:g} s. {self._remedy} "
            "--worker-timeout sets the wait."
        )


def _trim_driver() -> None:
    """The workers' many small answers leave much behind, once they are joined."""
    trim_above(DRIVER_BYTES / 4, psutil.Process())


def _check_version(name: str, theirs: str | Exception) -> None:
    if theirs != __version__:
        who = name if name == SCHEDULER else f"worker at {name}"
        has = f"sddist {theirs}" if isinstance(theirs, str) else f"no working sddist ({theirs})"
        raise RunError(
            f"The {who} has {has}, but this is sddist {__version__}. "
            "Install the same version on the whole cluster."
        )


def _dial(address: str, patience: float) -> Client:
    try:
        scheme, location = parse_address(address)
        get_backend(scheme).get_address_host_port(location)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"{address!r} is no scheduler address. Write it like tcp://HOST:8786."
        ) from error
    try:
        return Client(address, timeout=patience, set_as_default=False)
    except (OSError, RuntimeError, TypeError) as error:  # the last two: TLS on one side only
        raise RunError(
            f"Could not reach a Dask scheduler at {address}: {error}. Check the address and Dask's "
            "TLS settings. --worker-timeout sets the wait."
        ) from error


def _connect_seconds() -> float:
    return float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


def _close(client: Client) -> None:
    with suppress(Exception):  # a lost scheduler cannot say goodbye
        client.close(timeout=CLOSE_SECONDS)


class Trimmer(WorkerPlugin):
    """Dask pauses a worker that is nearly full, for good if spilling does not shrink it."""

    name = "sddist-trimmer"

    def setup(self, worker: Any) -> None:
        if not (limit := worker.memory_manager.memory_limit):
            return
        trim = partial(trim_above, CROWDED * limit, psutil.Process())
        milliseconds = 1000 * (worker.memory_manager.memory_monitor_interval or 1)
        worker.periodic_callbacks[self.name] = timer = PeriodicCallback(trim, milliseconds)
        timer.start()


def is_stalled(dask_scheduler: Any) -> bool:
    """Whether nothing runs, while work waits for a paused worker."""
    workers = dask_scheduler.workers.values()
    unplaced = dask_scheduler.unrunnable or dask_scheduler.queued
    paused = [each for each in workers if each.status == Status.paused]
    blocked = any(each.processing or unplaced for each in paused)
    return blocked and not any(each.executing for each in workers)
