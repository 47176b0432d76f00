"""The kept runs of a job: `runs/<id>/` for each, and `latest.json` pointing at the newest."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sddist.errors import InputError, RunError
from sddist.nightly.changes import Snapshot
from sddist.output.files import parse_run, parse_table
from sddist.output.folder import (
    LATEST,
    RUN,
    SHARE,
    USUAL_FILES,
    latest_id,
    listed_files,
    present_files,
    remove_files,
    write_result,
)
from sddist.output.lock import Lock
from sddist.output.storage import PARTIAL, Folder

log = logging.getLogger("sddist")

COMPARED = {f"{table}.parquet" for table in Snapshot.TABLES}
ID_FORMAT = "%Y%m%dT%H%M%SZ"
ID = re.compile(r"\d{8}T\d{6}Z")


def time_of(run_id: str) -> datetime:
    return datetime.strptime(run_id, ID_FORMAT).replace(tzinfo=UTC)


class Runs:
    def __init__(self, out: Folder) -> None:
        self._out = out

    def check_writable(self) -> None:
        self._out.check_writable()
        names = self._out.names()
        if RUN in names or (LATEST in names and self.latest() is None):
            raise InputError(
                f"{self._out.label} has a {RUN if RUN in names else LATEST} that no scheduled job "
                "wrote. Move it, or give the job a folder of its own."
            )

    def latest(self) -> str | None:
        """Follow `latest.json` or, if that is lost or damaged, take the newest whole run."""
        return latest_id(self._out) or max(self.whole(), default=None)

    def ids(self) -> list[str]:
        """List the runs, oldest first, with any that were cut short."""
        return [name for name in (self._out / "runs").names() if ID.fullmatch(name)]

    def folder(self, run_id: str) -> Folder:
        return self._out / "runs" / run_id

    def next_id(self) -> str:
        """Name a run by the time, but always after the others, whatever the clocks say."""
        after = [time_of(run_id) + timedelta(seconds=1) for run_id in self.ids()[-1:]]
        return max([datetime.now(UTC), *after]).strftime(ID_FORMAT)

    def add(self, run_id: str, files: Mapping[str, bytes], lock: Lock) -> None:
        lock.confirm()
        try:
            write_result(_with_checksums(files), self.folder(run_id))
        except BaseException:
            with suppress(RunError):
                self._remove(run_id)
            raise
        self.point_at(run_id, lock)

    def point_at(self, run_id: str, lock: Lock) -> None:
        lock.confirm()
        pointer = {"run": f"runs/{run_id}"}
        self._out.write(LATEST, json.dumps(pointer).encode() + b"\n")

    def snapshot(self, run_id: str) -> Snapshot | None:
        """Read as much of a run as a comparison needs, unless it is gone or damaged."""
        folder = self.folder(run_id)
        record = folder.read(RUN)
        files = listed_files(record)
        with suppress(InputError, KeyError, OSError):
            if record and files and set(files) <= set(present_files(folder)):
                run = parse_run(record)
                stored = {name: folder.read(name) or b"" for name in COMPARED & set(files)}
                ranking, overall = (parse_table(name, run, stored) for name in Snapshot.TABLES)
                if "nightly" in run:
                    return Snapshot(run_id, run, ranking, overall)
        log.warning("Run %s is missing or unreadable, and is left out of the comparison.", run_id)
        return None

    def is_intact(self, run_id: str) -> bool:
        """Tell whether each of a run's files is still as it was written."""
        folder = self.folder(run_id)
        written = json.loads(folder.read(RUN) or b"{}").get("checksums", {})
        return bool(written) and all(
            _checksum(folder.read(name) or b"") == written[name] for name in written
        )

    def whole(self) -> list[str]:
        return [run_id for run_id in self.ids() if RUN in self.folder(run_id).names()]

    def remove_broken(self) -> None:
        """Remove the remains of runs that were cut short."""
        for run_id in set(self.ids()) - set(self.whole()):
            self._remove(run_id)

    def prune(self, keep: int) -> None:
        for run_id in set(self.whole()[:-keep]) - {self.latest()}:
            self._remove(run_id)

    def _remove(self, run_id: str) -> None:
        folder = self.folder(run_id)
        own = {*USUAL_FILES, "changes.csv", *(listed_files(folder.read(RUN)) or ())}
        folder.remove(RUN)  # first, so that what remains is never taken for a whole result
        names = {name: name.removeprefix(f"{SHARE}/") for name in present_files(folder)}
        ours = [name for name, last in names.items() if last in own or last.startswith(PARTIAL)]
        remove_files(folder, ours)
        folder.remove_if_empty()


def _with_checksums(files: Mapping[str, bytes]) -> dict[str, bytes]:
    checksums = {name: _checksum(content) for name, content in files.items() if name != RUN}
    record = json.loads(files[RUN]) | {"checksums": checksums}
    return {**files, RUN: json.dumps(record, indent=2).encode()}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
