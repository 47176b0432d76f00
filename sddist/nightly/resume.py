"""Checkpoints in the job's output folder, from which a killed run resumes."""

import io
import logging
import secrets
import zipfile
from urllib.parse import quote

import numpy as np

from sddist.checkpoints import Arrays, Checkpoints
from sddist.output.lock import Lock
from sddist.output.storage import Folder

log = logging.getLogger("sddist")

FOLDER = ".sddist-checkpoints"
FORMAT_VERSION = 1


class StoredCheckpoints(Checkpoints):
    """`key` stands for all that the work depends on. Pieces under another key are never read."""

    def __init__(self, out: Folder, key: str, lock: Lock) -> None:
        self._lock = lock
        self._folder = out / FOLDER
        self._prefix = f"{FORMAT_VERSION}+{key}+"

    def save(self, stage: str, arrays: Arrays) -> None:
        self._lock.confirm()  # or two runs could both save a location, and it would count twice
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        self._folder.write(f"{self._stem(stage)}{secrets.token_hex(8)}.npz", content.getvalue())

    def load(self, stage: str) -> list[Arrays]:
        pieces: list[Arrays] = []
        for name in self._folder.names():
            if not name.startswith(self._stem(stage)):
                continue
            try:
                with np.load(io.BytesIO(self._folder.read(name) or b"")) as piece:
                    pieces.append(dict(piece))
            except (zipfile.BadZipFile, ValueError, EOFError):
                log.warning("%s: a checkpoint is damaged, so its work is done again.", stage)
                self._folder.remove(name)
        if pieces:
            log.info("%s: resuming from checkpoints (%d).", stage, len(pieces))
        return pieces

    def clear(self, keep_own: bool = False) -> None:
        for name in self._folder.names():
            if not (keep_own and name.startswith(self._prefix)):
                self._folder.remove(name)
        self._folder.remove_if_empty()

    def _stem(self, stage: str) -> str:
        return f"{self._prefix}{quote(stage.replace(' ', '-'), safe='')}+"
