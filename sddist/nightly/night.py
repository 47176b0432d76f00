"""One run of a scheduled job, from taking the lock to pruning old runs."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import NamedTuple

from fsspec import url_to_fs

from sddist import pipeline
from sddist.errors import RunError
from sddist.nightly.changes import Snapshot
from sddist.nightly.job import Job
from sddist.nightly.resume import StoredCheckpoints
from sddist.nightly.review import review
from sddist.nightly.runs import Runs
from sddist.output.files import render
from sddist.output.folder import SHARE
from sddist.output.lock import Lock
from sddist.output.record import Nightly
from sddist.output.storage import Folder
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec
from sddist.spec.placement import Placement
from sddist.tables import open_table
from sddist.tables.files import File
from sddist.tables.storage import reaching
from sddist.version import __version__

log = logging.getLogger("sddist")


class Night(NamedTuple):
    result: Result | None  # None if the latest run already has it
    summary: list[str]
    alerts: list[str]


def run_job(job: Job, progress: Progress | None = None, force: bool = False) -> Night:
    out = Folder.at(job.out)
    runs = Runs(out)
    runs.check_writable()

    with Lock(out) as lock, job.cluster_settings():
        with _tidying():
            runs.remove_broken()  # first, since `out` may lie within the input
        source = open_table(job.inputs, job.spec)
        key = _key(source.fingerprint, job.spec)
        checkpoints = StoredCheckpoints(out, key, lock)
        latest = runs.latest()
        previous = runs.snapshot(latest) if latest else None
        if previous and not force and _has_done(previous, key, job) and runs.is_intact(previous.id):
            runs.point_at(previous.id, lock)
            # Its alerts are repeated, since that run may have died before it could raise them.
            said = f"The input and options are those of run {latest}, so nothing was computed."
            night = Night(None, [said], previous.run["nightly"]["alerts"])
        else:
            checkpoints.clear(keep_own=not force)
            result = pipeline.run(source, job.spec, progress, checkpoints)
            now = Snapshot(runs.next_id(), result.run, result.ranking, result.overall)
            earlier = map(runs.snapshot, [*runs.whole(), now.id][-job.keep : -1])
            reviewed = review(job.alerts, now, latest, previous, earlier)
            nightly: Nightly = {**reviewed.record, "key": key}
            result = replace(result, run={**result.run, "nightly": nightly})
            runs.add(now.id, dict(render(result, reviewed.changes, reviewed.history)), lock)
            folder = runs.folder(now.id)
            said = f"Saved as {folder.label}."
            if job.spec.suppress_below:
                said += f" Pass on only its folder {SHARE}: the rest has exact counts."
            night = Night(result, [said, *reviewed.summary], nightly["alerts"])
        with _tidying():
            checkpoints.clear()
            runs.prune(job.keep)
    return night


def _has_done(night: Snapshot, key: str, job: Job) -> bool:
    nightly = night.run["nightly"]
    return nightly.get("key") == key and nightly["rules"] == asdict(job.alerts)


@contextmanager
def _tidying() -> Iterator[None]:
    """Old files that cannot be removed must cost neither the night nor its alerts."""
    try:
        yield
    except RunError as error:
        log.warning("Old files were not removed. %s", error)


def _key(fingerprint: str, spec: Spec) -> str:
    """Return a digest of all that a result depends on."""
    options = {name: value for name, value in asdict(spec).items() if not hasattr(Placement, name)}
    with reaching(str(spec.map)):
        shapes = spec.map and File.at(*url_to_fs(spec.map)).stamp
    identity = json.dumps([__version__, fingerprint, options, shapes], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:32]
