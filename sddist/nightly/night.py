"""One run of a scheduled job, from taking the lock to pruning old runs."""

import hashlib
import io
import json
import logging
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from sddist import pipeline
from sddist.errors import RunError
from sddist.nightly import alerts, changes
from sddist.nightly.changes import Snapshot
from sddist.nightly.job import Job
from sddist.nightly.resume import StoredCheckpoints
from sddist.nightly.runs import Runs, time_of
from sddist.output.contents import FORMAT_VERSION
from sddist.output.files import render
from sddist.output.folder import RUN, listed_files
from sddist.output.lock import Lock
from sddist.output.storage import Folder
from sddist.progress import Progress
from sddist.result import Result
from sddist.spec import Spec
from sddist.spec.placement import Placement
from sddist.tables import open_table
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
    source = open_table(job.inputs, job.spec)
    work = {"key": _key(source.fingerprint, job.spec), "rules": asdict(job.alerts)}

    with Lock(out) as lock, job.cluster_settings():
        checkpoints = StoredCheckpoints(out, str(work["key"]), lock)
        latest = runs.latest()
        previous = _read(runs, latest) if latest else None
        is_done = previous and not force and work.items() <= previous.run["nightly"].items()
        if previous and is_done and runs.is_intact(previous.id):
            runs.point_at(previous.id, lock)
            # Its alerts are repeated, since that run may have died before it could raise them.
            said = f"The input and options are those of run {latest}, so nothing was computed."
            night = Night(None, [said], previous.run["nightly"]["alerts"])
        else:
            checkpoints.clear(keep_own=not force)
            result = pipeline.run(source, job.spec, progress, checkpoints)
            now = Snapshot(runs.next_id(), result.run, result.ranking)
            moves, notes, fired = _review(job, now, previous, latest)
            result.run["nightly"] = {
                "id": now.id,
                "previous": latest,
                "notes": notes,
                "alerts": fired,
                **work,
            }
            runs.add(now.id, render(result, moves, _history(runs, now, job.keep)), lock)
            said = f"Saved as {runs.folder(now.id).label}."
            night = Night(result, [said, *notes, *_moves_summary(moves, latest)], fired)
        try:
            checkpoints.clear()
            runs.prune(job.keep)
        except RunError as error:  # the result is whole, and its alerts must still go out
            log.warning("Old files were not removed. %s", error)
    return night


def _key(fingerprint: str, spec: Spec) -> str:
    options = {name: value for name, value in asdict(spec).items() if not hasattr(Placement, name)}
    identity = json.dumps([__version__, fingerprint, options], sort_keys=True)
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def _read(runs: Runs, run_id: str) -> Snapshot | None:
    folder = runs.folder(run_id)
    record = folder.read(RUN)
    files = listed_files(record)
    try:
        if record and files and set(files) <= set(folder.names()):
            ranking = pd.read_parquet(io.BytesIO(folder.read("ranking.parquet") or b""))
            if "nightly" in (run := json.loads(record)) and run["format_version"] == FORMAT_VERSION:
                return Snapshot(run_id, run, ranking)
    except (ValueError, OSError):
        pass
    log.warning("Run %s is missing or unreadable, and is left out of the comparison.", run_id)
    return None


def _review(
    job: Job, now: Snapshot, previous: Snapshot | None, latest: str | None
) -> tuple[pd.DataFrame | None, list[str], list[str]]:
    """Return the changes since the previous run, notes on reading them, and the alerts."""
    fired = alerts.on_ranking(job.alerts, now.ranking, job.spec.rank_by)
    if latest is None:
        return None, [], fired
    if previous is None:
        notes = [f"Run {latest} is missing or unreadable, so there is nothing to compare with."]
        return None, notes, fired + alerts.on_changes(job.alerts, None)

    notes = changes.differences(previous, now)
    comparable = not notes
    moves = changes.compare(previous.ranked, now.ranked, comparable)
    fired += alerts.on_changes(job.alerts, moves if comparable else None)
    if not comparable:
        notes.append(f"The scores are therefore not comparable with those of run {latest}.")
    elif job.spec.rank_by == "sdd":
        notes.append("sdd has no interval, so no move is marked as beyond the uncertainty.")
    if (version := previous.run["versions"]["sddist"]) != __version__:
        notes.append(f"sddist changed from version {version} to {__version__}.")
    return moves, notes, fired


def _moves_summary(moves: pd.DataFrame | None, latest: str | None) -> list[str]:
    if moves is None:
        return []
    if (moves["change"] == "unchanged").all():
        return [f"No location has moved since run {latest}."]
    lines = changes.summary(moves)
    return [f"Since run {latest}:", *lines] if lines else []


def _history(runs: Runs, now: Snapshot, keep: int) -> pd.DataFrame:
    earlier = (_read(runs, run_id) for run_id in [*runs.whole(), now.id][-keep:-1])
    comparable = [each for each in earlier if each and not changes.differences(each, now)]
    rows = [each.ranked.assign(run=each.id, time=time_of(each.id)) for each in (*comparable, now)]
    return pd.concat(rows, ignore_index=True)[["run", "time", "location", "group", "rank", "score"]]
