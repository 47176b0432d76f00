"""One writer at a time in a folder, on any storage, without a lock that outlives its holder.

A writer puts a claim in the folder and then lists it. If it sees no other live claim it holds the
lock; of two that claim at once, at least one sees the other and backs off. A claim is dead when
its process is known to be gone, or when it has not been renewed for a lease.
"""

import hashlib
import logging
import os
import random
import re
import secrets
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from sddist.errors import RunError
from sddist.output.storage import Folder

log = logging.getLogger("sddist")

CLAIM = re.compile(r"\.sddist-lock-1-(?P<machine>[0-9a-f]+)-(?P<pid>\d+)-[0-9a-f]+")
LEASE_SECONDS = 60.0


class Lock:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._claim = f".sddist-lock-1-{_machine()}-{os.getpid()}-{secrets.token_hex(4)}"
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> Self:
        try:
            self._acquire()
        except BaseException:
            self._withdraw()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        self._withdraw()

    def confirm(self) -> None:
        """Call before a step that cannot be undone: a suspended process loses its lease."""
        if self._folder.read(self._claim) is None:
            raise RunError(
                f"Another run took over {self._folder.label} while this one was stalled. "
                "Its result stands."
            )

    def _acquire(self) -> None:
        # Just over a lease, so that the claim of a dead run on another machine is outwaited.
        give_up = time.monotonic() + 1.25 * LEASE_SECONDS
        if self._try():
            return
        log.info("Waiting for another run to finish with %s.", self._folder.label)
        while time.monotonic() < give_up:
            time.sleep(random.uniform(0.05, 0.5))
            if self._try():
                return
        raise RunError(
            f"Another run is still writing to {self._folder.label}. "
            "Let it finish, or give this one another --out."
        )

    def _try(self) -> bool:
        self._renew()
        claims = filter(None, map(CLAIM.fullmatch, self._folder.names()))
        for rival in (claim for claim in claims if claim[0] != self._claim):
            if self._is_live(rival):
                self._withdraw()
                return False
            self._folder.remove(rival[0])
        return True

    def _is_live(self, claim: re.Match[str]) -> bool:
        if claim["machine"] == _machine() and not _is_running(int(claim["pid"])):
            return False
        try:
            return time.time() < float(self._folder.read(claim[0]) or 0) + LEASE_SECONDS
        except ValueError:
            return False

    def _renew(self) -> None:
        self._folder.write(self._claim, str(time.time()).encode())

    def _keep_renewing(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 6):
            with suppress(RunError):  # if the trouble lasts, the holder's `confirm` reports it
                self.confirm()
                self._renew()

    def _withdraw(self) -> None:
        with suppress(RunError):  # a claim that is left behind expires
            self._folder.remove(self._claim)


def _machine() -> str:
    """Name the space in which process ids are comparable: containers share host names."""
    identity = socket.gethostname()
    with suppress(OSError):
        identity += Path("/proc/sys/kernel/random/boot_id").read_text()
        identity += str(Path("/proc/self/ns/pid").readlink())
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def _is_running(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return psutil.pid_exists(pid)
