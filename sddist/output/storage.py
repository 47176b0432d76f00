"""A folder on a disk or at an fsspec URL, in which a file appears whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import Any, Self

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import redact
from sddist.errors import InputError, RunError
from sddist.tables.storage import is_denied

PARTIAL = ".sddist-partial-"
WRONG_PLACE = (FileNotFoundError, FileExistsError, NotADirectoryError)
WRONG_PLACE_CODES = (errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP)


@dataclass(frozen=True)
class Folder:
    fs: Any
    path: str
    label: str  # safe to print
    # Locks are renewed from another thread, and an SFTP or FTP connection serves one at a time.
    turn: AbstractContextManager[Any]

    @classmethod
    def at(cls, where: str | os.PathLike[str]) -> Self:
        url = os.fspath(where)
        if not url.strip():
            raise InputError("The name of the output folder is empty. Give one with --out.")
        label = redact(url)
        try:
            fs, path = url_to_fs(url)
        except ImportError as error:
            remedy = "Install sddist's `s3` extra" if url.startswith("s3") else error
            raise InputError(f"Cannot open {label}. {remedy}.") from error
        except Exception as error:
            is_outage = isinstance(error, OSError | EOFError) and not _is_wrong_place(error)
            message = f"Cannot open {label}: {redact(str(error)).rstrip('.')}."
            raise (RunError if is_outage else InputError)(message) from error
        return cls(
            fs, path.rstrip("/"), label.rstrip("/"), nullcontext() if fs.async_impl else RLock()
        )

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}", label=f"{self.label}/{name}")

    def check_writable(self) -> None:
        """Refuse a folder that cannot be written to, and leave no trace in one that can."""
        name, nearest = PARTIAL + secrets.token_hex(8), self
        if self._is_disk:
            path = Path(self.path or "/")
            there = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
            nearest = replace(self, path=there.as_posix())
        try:
            nearest.write(name, b"")
            nearest.remove(name)
        except RunError as error:
            if not _is_wrong_place(error.__cause__):
                raise  # an outage or a full disk, after which the same job may well succeed
            raise InputError(f"{error} Mend that, or choose another folder with --out.") from error

    def names(self) -> list[str]:
        """List the files and folders directly inside. An absent folder has none."""
        with self._explaining("list"), suppress(FileNotFoundError):
            paths = {path.rstrip("/") for path in self.fs.ls(self.path or "/", detail=False)}
            return sorted(path.rpartition("/")[2] for path in paths - {self.path})
        return []

    def read(self, name: str) -> bytes | None:
        with self._explaining("read"), suppress(FileNotFoundError, NotADirectoryError):
            return bytes(self.fs.cat_file(f"{self.path}/{name}"))
        return None

    def write(self, name: str, content: bytes) -> None:
        with self._explaining("write to"):
            if self._is_object_store:
                self.fs.pipe_file(f"{self.path}/{name}", content)
                return
            if self.fs.isfile(self.path):
                raise NotADirectoryError(f"{self.path} is a file, not a folder")
            self.fs.makedirs(self.path, exist_ok=True)
            partial = PARTIAL + secrets.token_hex(8)
            try:
                with self.fs.open(f"{self.path}/{partial}", "wb") as file:
                    file.write(content)
                    if self._is_disk:
                        file.flush()
                        os.fsync(file.fileno())
                self.move(partial, self, name)
            except BaseException:
                self.remove(partial)
                raise

    def move(self, name: str, to: Self, new_name: str) -> None:
        source, target = f"{self.path}/{name}", f"{to.path}/{new_name}"
        with self._explaining("write to"):
            if not self._is_object_store:
                self.fs.makedirs(target.rpartition("/")[0], exist_ok=True)
            if self._is_disk:
                Path(source).replace(target)
            elif self._is_object_store:
                # Azure's own copy returns before it ends, and fails if its source then goes.
                self.fs.pipe_file(target, self.fs.cat_file(source))
                self.fs.rm_file(source)
            else:
                self.fs.mv(source, target)

    def remove(self, name: str) -> None:
        with self._explaining("delete from"), suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.path}/{name}")

    def remove_if_empty(self) -> None:
        if not self._is_object_store:
            with self.turn, suppress(OSError):
                self.fs.rmdir(self.path)

    @property
    def _is_disk(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def _is_object_store(self) -> bool:
        # These have no folders or renames, but an upload is atomic. Their `makedirs` and `rmdir`
        # would create and delete buckets.
        return bool(self.fs.async_impl)

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            with self.turn:
                self.fs.invalidate_cache(self.path)  # other runs write here too
                yield
        except RunError:
            raise
        except Exception as error:  # each storage library has exceptions of its own
            reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise RunError(
                f"Could not {action} {self.label}: {redact(reason).rstrip('.')}."
            ) from error


def _is_wrong_place(cause: BaseException | None) -> bool:
    code = getattr(cause, "errno", None)
    return isinstance(cause, WRONG_PLACE) or code in WRONG_PLACE_CODES or is_denied(cause)
