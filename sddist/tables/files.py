"""One input file: its bytes, wherever and however they are kept, as they were when it was found."""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any, Self
from zipfile import ZipFile

import pyarrow as pa
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import HIDDEN, redact, without_url_secrets
from sddist.errors import InputError, RunError
from sddist.tables.storage import Remote, reaching

COMPRESSIONS = {
    **dict.fromkeys((".gz", ".gzip"), "gzip"),
    **dict.fromkeys((".zst", ".zstd"), "zstd"),
    **{".bz2": "bz2", ".xz": "xz", ".zip": "zip", ".snappy": None},
}
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "delimited"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "feather"),
    **dict.fromkeys((".xlsx", ".xlsm"), "excel"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    ".dta": "stata",
}
SIGNATURES = {b"PAR1": "parquet", b"ARRO": "feather"}
REMOTE_BLOCK = 1 << 22  # the default would fetch 50 MB of each file to read its header
# What storage services call a file's version.
_STAMPS = ("mtime", "etag", "lastmodified", "updated", "modify", "contentmd5", "digest")
_DISK_FAULTS = (errno.EIO, errno.ESTALE, errno.ENOSPC, errno.EMFILE)


@dataclass(frozen=True)
class File:
    system: Any  # an fsspec file system
    path: str
    size: int
    stamp: str  # changes when the content does; empty if the storage tells nothing of that
    compression: str | None = None
    has_ranges: bool = True  # or its server can only send it from the start

    @classmethod
    def at(cls, system: Any, path: str) -> Self:
        file = cls(system, path, 0, "")
        with reaching(file.name):
            size, stamp = file._version()
            file = replace(file, size=size, stamp=stamp, has_ranges=file._answers_ranges())
            if compression := COMPRESSIONS.get(PurePosixPath(file.name.lower()).suffix):
                with file._stored() as raw:
                    # In most files named .parquet.gz, the pages are compressed and not the whole.
                    if raw.read(4) not in (b"", *SIGNATURES):
                        return replace(file, compression=compression)
        return file

    @property
    def name(self) -> str:
        return name_of(self.system, self.path)

    @property
    def suffix(self) -> str:
        return suffix_of(self.name)

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, LocalFileSystem)

    @property
    def can_seek(self) -> bool:
        """Whether a part of the content can be read without all that lies before it."""
        return self.has_ranges and not self.compression

    @property
    def content_size(self) -> int:
        """Return the size, or for a compressed file a guess at what it holds."""
        return self.size * (6 if self.compression else 1)

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """Yield the content, decompressed. Seek in it only if the file `can_seek`."""
        with self._unchanged(), self._stored() as raw:
            if self.compression == "zstd":
                yield pa.CompressedInputStream(raw, "zstd")
            elif self.compression == "zip":
                with _seekable(raw, self.has_ranges) as whole:
                    archive = ZipFile(whole)
                    yield archive.open(self._only_member(archive))
            else:
                yield compr[self.compression](raw, mode="r")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the content for a reader that seeks."""
        with self.stream() as stream, _seekable(stream, self.can_seek) as content:
            yield content

    @contextmanager
    def open_for_arrow(self) -> Iterator[Any]:
        """Yield the same, but where possible in a form that Arrow reads without Python's lock."""
        with self.open() as raw, ExitStack() as stack:
            is_plain = self.is_local and not self.compression
            yield stack.enter_context(pa.OSFile(self.path)) if is_plain else raw

    @contextmanager
    def _stored(self) -> Iterator[IO[bytes]]:
        with reaching(self.name):
            block = REMOTE_BLOCK if self.has_ranges else 0
            raw = self._connection().open(self.path, block_size=block)
        with raw:
            yield (
                raw if self.is_local else io.BufferedReader(Remote(raw, self.name, self.has_ranges))
            )

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Look before and after each reading, since many tasks must all see the same content."""
        self._confirm()
        try:
            yield
        except Exception:
            self._confirm()  # a file that is being rewritten also looks damaged
            raise
        self._confirm()

    def _confirm(self) -> None:
        with reaching(self.name):
            try:
                size, stamp = self._version()
            except FileNotFoundError:
                if is_http(self.system):  # where it may stand for any failure
                    raise
                raise changed(self.name) from None
        # A server without ranges may make the file for each request, and date it anew.
        if size != self.size or (stamp != self.stamp and self.has_ranges):
            raise changed(self.name)

    def _version(self) -> tuple[int, str]:
        system = self._connection()
        system.invalidate_cache(self.path)
        info = system.info(os.path.realpath(self.path) if self.is_local else self.path)
        facts = {re.sub("[-_]", "", name.lower()): fact for name, fact in info.items()}
        return info.get("size") or 0, " ".join(str(facts[n]) for n in _STAMPS if facts.get(n))

    def _answers_ranges(self) -> bool:
        """Ask for one byte: what an HTTP server's headers promise is no guide."""
        if is_http(self.system):
            with self.system.open(self.path, cache_type="none") as raw:
                try:
                    raw.seek(1)
                    raw.read(1)
                except ValueError:
                    return False
        return True

    def _connection(self) -> Any:
        """Return this thread's own, from fsspec's cache: one to SFTP or FTP cannot be shared."""
        return self.system if self.is_local else copy(self.system)

    def _only_member(self, archive: ZipFile) -> str:
        names = [n for n in archive.namelist() if not n.endswith("/") and not is_hidden(n)]
        if len(names) != 1:
            raise InputError(f"{self.name} holds {len(names)} files, not one. Unpack it first.")
        return names[0]


@contextmanager
def _seekable(stream: IO[bytes], is_already: bool) -> Iterator[IO[bytes]]:
    if is_already:
        yield stream
        return
    with TemporaryFile() as spool:
        shutil.copyfileobj(stream, spool)
        spool.seek(0)
        yield spool


def name_of(system: Any, path: str) -> str:
    if isinstance(system, LocalFileSystem):
        return path
    url = without_url_secrets(system.unstrip_protocol(path))
    return url.removesuffix(f"?{HIDDEN}")  # so that the name ends in its format's suffix


def suffix_of(name: str) -> str:
    """Return the suffix that tells the format: .csv for T.CSV.gz."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix


def is_http(system: Any) -> bool:
    return type(system).__name__ == "HTTPFileSystem"  # whose module needs an extra


def is_hidden(relative_path: str) -> bool:
    """Tell the markers, checksums and lock files that writers leave beside their data."""
    return any(
        (part.startswith((".", "_", "~$")) and "=" not in part) or part.endswith("_$folder$")
        for part in relative_path.split("/")
    )


def changed(name: str) -> RunError:
    return RunError(f"{name} changed while it was being read. Run again once it is complete.")


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into a message that names the file."""
    try:
        yield
    except (InputError, RunError, MemoryError):
        raise
    except UnicodeError as error:
        near = ""
        if isinstance(error, UnicodeDecodeError):
            near = f", near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
        raise InputError(
            f"{name} is not text in the expected encoding{near}. Name its encoding with "
            "--encoding: cp1252 is usual for Windows, and utf-16 for Excel's Unicode text."
        ) from None
    except (ImportError, PermissionError) as error:
        raise InputError(f"Cannot read {name}: {redact(str(error))}") from None
    except Exception as error:
        cause = redact(str(error))[:200] or type(error).__name__
        is_lost = isinstance(error, ConnectionError | TimeoutError)
        if is_lost or getattr(error, "errno", None) in _DISK_FAULTS:
            raise RunError(f"Could not read {name}: {cause}.") from None
        raise InputError(
            f"Cannot read {name}: {cause!r}. Is the file truncated, or not what its name says?"
        ) from None
