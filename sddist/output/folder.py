"""Result folders: written whole or not at all, and never at the cost of someone else's files.

A new result is first written in full to a staging folder. Only then is the old `run.json` taken
away, the files moved in, and the new `run.json` moved last. If the process dies among those moves,
`fetch` reads the new result from both places and the next `publish` completes them.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from sddist.errors import InputError, RunError
from sddist.output.contents import CSV_TABLES, TABLES
from sddist.output.lock import Lock
from sddist.output.storage import Folder

RUN = "run.json"
LATEST = "latest.json"
SHARE = "share"  # under a threshold, it has a copy of each file that may be passed on
STAGING = ".sddist-staging"
REPLACED = "replaced-run.json"
SHAREABLE = ("report.html", *(f"{table}.csv" for table in CSV_TABLES))
USUAL_FILES = (*SHAREABLE, *(f"{table}.parquet" for table in TABLES))
PLAIN_NAME = re.compile(r"\w[\w.-]*")
READ_ATTEMPTS = 5


def check_writable(out: str | os.PathLike[str]) -> None:
    """Refuse, before any work is done, a folder that `publish` would refuse."""
    folder = Folder.at(out)
    folder.check_writable()
    _refuse_foreign_files(folder, USUAL_FILES)


def publish(files: Mapping[str, bytes], out: str | os.PathLike[str]) -> None:
    folder = Folder.at(out)
    staging = folder / STAGING
    with Lock(folder) as lock:
        _complete_staged(folder)
        _refuse_foreign_files(folder, files)
        try:
            write_result(files, staging)
        except BaseException:
            with suppress(RunError):
                lock.confirm()
                _discard_staged(staging)
            raise
        lock.confirm()
        _complete_staged(folder)


def fetch(out: str | os.PathLike[str]) -> dict[str, bytes]:
    """Read what is left of a result's files. In a nightly folder, those of the latest run."""
    folder = Folder.at(out)
    if (run_id := latest_id(folder)) is not None:
        folder = folder / "runs" / run_id
    for _ in range(READ_ATTEMPTS):  # more than one only if a writer is replacing the result
        places, record = _current(folder)
        files = {name: _read_first(places, name) for name in listed_files(record) or ()}
        if _current(folder) != (places, record):
            continue
        if record is None or listed_files(record) is None:
            raise InputError(f"{folder.label} is not a result: it has no {RUN} written by sddist.")
        return {name: data for name, data in files.items() if data is not None} | {RUN: record}
    raise RunError(f"{folder.label} kept changing while it was read. Try again.")


def write_result(files: Mapping[str, bytes], folder: Folder) -> None:
    """Fill an empty folder. It is a result from the moment that it has `run.json`."""
    for name in sorted(files, key=lambda name: name == RUN):
        inner, _, last = name.rpartition("/")
        (folder / inner if inner else folder).write(last, files[name])


def latest_id(folder: Folder) -> str | None:
    """Return the run that a nightly folder's `latest.json` points at."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        parent, _, run_id = json.loads(folder.read(LATEST) or b"")["run"].partition("/")
        if parent == "runs" and PLAIN_NAME.fullmatch(run_id):
            return str(run_id)
    return None


def listed_files(record: bytes | None) -> list[str] | None:
    """Return the other files that a `run.json` names, or None if sddist did not write it."""
    with suppress(ValueError, TypeError, KeyError):
        run = json.loads(record or b"")
        if "format_version" not in run:
            return None
        files, shared = run["files"], run.get("share", [])
        if all(map(PLAIN_NAME.fullmatch, [*files, *shared])):
            return [*(name for name in files if name != RUN), *(f"{SHARE}/{n}" for n in shared)]
    return None


def present_files(folder: Folder) -> list[str]:
    """List what a folder holds, with the contents of its `share` in place of that folder."""
    names = folder.names()
    shared = (folder / SHARE).names() if SHARE in names else []
    return [*(name for name in names if name != SHARE), *(f"{SHARE}/{name}" for name in shared)]


def remove_files(folder: Folder, names: Iterable[str]) -> None:
    """Remove these files, and `share` too if that leaves it empty."""
    for name in names:
        folder.remove(name)
    (folder / SHARE).remove_if_empty()


def _current(folder: Folder) -> tuple[list[Folder], bytes | None]:
    if (record := folder.read(RUN)) is not None:
        return [folder], record
    return [folder / STAGING, folder], _read_first([folder / STAGING, folder], RUN)


def _read_first(places: list[Folder], name: str) -> bytes | None:
    return next((found for place in places if (found := place.read(name)) is not None), None)


def _refuse_foreign_files(folder: Folder, names: Iterable[str]) -> None:
    if latest_id(folder) is not None:
        raise InputError(
            f"{folder.label} holds the runs of a scheduled job. Choose another folder with --out."
        )
    present = present_files(folder)
    owned = listed_files(_current(folder)[1])
    foreign = {RUN, *names}.intersection(present) - (set() if owned is None else {RUN, *owned})
    if foreign:
        raise InputError(
            f"{folder.label} has a {min(foreign)} that is not part of an sddist result, and would "
            "be overwritten. Move it, or choose another folder with --out."
        )


def _complete_staged(folder: Folder) -> None:
    """Move a wholly staged result into place. Every step can be repeated."""
    staging = folder / STAGING
    if (new := listed_files(staging.read(RUN))) is not None:
        if listed_files(folder.read(RUN)) is not None:
            folder.move(RUN, staging, REPLACED)
        remove_files(folder, set(listed_files(staging.read(REPLACED)) or ()) - set(new))
        for name in set(new).intersection(present_files(staging)):
            staging.move(name, folder, name)
        staging.move(RUN, folder, RUN)
    _discard_staged(staging)


def _discard_staged(staging: Folder) -> None:
    staging.remove(RUN)  # first, so that what remains is never taken for a whole result
    remove_files(staging, present_files(staging))
    staging.remove_if_empty()
