"""From paths, folders, globs and URLs to the files that they stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote
from uuid import uuid4
from zipfile import ZipFile

import fsspec
import pyarrow as pa
from fsspec.compression import compr
from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import HIDDEN, redact, without_url_secrets
from sddist.errors import InputError, RunError, suggestion

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip", ".zst": "zstd"}
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "delimited"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), "feather"),
    **dict.fromkeys((".xlsx", ".xlsm"), "excel"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    ".dta": "stata",
}
REMOTE_BLOCK = 1 << 22  # the default would fetch 50 MB of each file to read its header
# What storage services call a file's version.
_STAMPS = ("mtime", "etag", "lastmodified", "updated", "modify", "contentmd5", "digest")


@dataclass(frozen=True)
class File:
    system: Any  # an fsspec file system
    path: str
    size: int
    stamp: str  # changes when the content does

    @property
    def name(self) -> str:
        if self.is_local:
            return self.path
        url = without_url_secrets(self.system.unstrip_protocol(self.path))
        return url.removesuffix(f"?{HIDDEN}")  # so that the name ends in its format's suffix

    @property
    def is_local(self) -> bool:
        return isinstance(self.system, LocalFileSystem)

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(PurePosixPath(self.name.lower()).suffix)

    @property
    def content_size(self) -> int:
        """Return the size, or for a compressed file a guess at what it holds."""
        return self.size * (6 if self.compression else 1)

    @property
    def suffix(self) -> str:
        path = PurePosixPath(self.name.lower())
        return (path.with_suffix("") if self.compression else path).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the file's bytes, decompressed."""
        with self.system.open(self.path, block_size=REMOTE_BLOCK) as raw:
            if self.compression == "zstd":
                yield pa.CompressedInputStream(raw, "zstd")
            elif self.compression == "zip":
                archive = ZipFile(raw)
                yield archive.open(self._only_member(archive))
            else:
                yield compr[self.compression](raw, mode="r")

    def _only_member(self, archive: ZipFile) -> str:
        names = [n for n in archive.namelist() if not n.endswith("/") and not _is_hidden(n, "")]
        if len(names) != 1:
            raise InputError(f"{self.name} holds {len(names)} files, not one. Unpack it first.")
        return names[0]

    @contextmanager
    def open_for_arrow(self) -> Iterator[Any]:
        """Yield the same, but where possible in a form that Arrow reads without Python's lock."""
        with pa.OSFile(self.path) if self.is_local and not self.compression else self.open() as raw:
            yield raw


@contextmanager
def blame(name: str) -> Iterator[None]:
    """Turn whatever a format's library raises on a bad file into a message that names the file."""
    try:
        yield
    except (InputError, RunError, MemoryError):
        raise
    except (ConnectionError, TimeoutError) as error:
        raise RunError(f"Cannot reach {name}: {redact(str(error))}") from None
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
        raise InputError(
            f"Cannot read {name}: {cause!r}. Is the file truncated, or not what its name says?"
        ) from None


def find_files(inputs: Sequence[str]) -> tuple[list[File], list[str]]:
    """Return the files to read, each once, and the names of those that a folder held besides."""
    files: dict[str, File] = {}
    others: list[str] = []
    for given in inputs:
        try:
            found, passed_over = _expand(given)
        except InputError:
            raise
        except Exception as error:  # each storage library has errors of its own
            is_ours = isinstance(
                error, ValueError | ImportError | PermissionError | FileNotFoundError
            )
            message = redact(f"Cannot open {given} ({type(error).__name__}: {error})")
            raise (InputError if is_ours else RunError)(message) from None
        files |= {os.path.realpath(f.path) if f.is_local else f.path: f for f in found}
        others += passed_over
    return list(files.values()), others


def _expand(given: str) -> tuple[list[File], list[str]]:
    if not given.strip():
        raise InputError("The name of the input is empty.")
    system, path = fsspec.url_to_fs(given)
    system.invalidate_cache()
    if system.exists(path):
        matches = {path: system.info(path)}
    else:
        matches = system.glob(path, detail=True) if re.search(r"[*?\[]", path) else {}
        root = re.split(r"[*?\[]", path)[0]
        matches = {name: info for name, info in matches.items() if not _is_hidden(name, root)}
    if not matches:
        raise InputError(f"There is no file or folder {redact(given)}.{_nearest(system, path)}")
    files, others = [], []
    for name, info in sorted(matches.items()):
        if info["type"] == "file" or not system.isdir(name):
            files.append(_file(system, name, info))
            continue
        for file in _walk(system, name):
            if file.suffix in FORMATS or not file.suffix:
                files.append(file)
            else:
                others.append(file.name)
    if not files:
        raise InputError(f"{redact(given)} holds no table: no file ends in {', '.join(FORMATS)}.")
    return files, others


def _walk(system: Any, folder: str) -> Iterator[File]:
    listing = system.find(folder, detail=True)
    if any("/_delta_log/" in name for name in listing):
        raise InputError(
            f"{redact(folder)} is a Delta table, whose files include deleted rows. "
            "Export it to Parquet."
        )
    for name, info in sorted(listing.items()):
        if name.endswith("/") or _is_hidden(name, folder + "/"):
            continue
        if not (info.get("islink") and system.isdir(name)):
            yield _file(system, name, info)
        elif not Path(folder).resolve().is_relative_to(Path(name).resolve()):  # not a loop
            yield from _walk(system, name)


def _file(system: Any, path: str, info: dict[str, Any]) -> File:
    if isinstance(system, LocalFileSystem):
        if not system.isfile(path):
            raise InputError(f"{path} is not a plain file. The input is read twice: save it first.")
        path = os.path.normpath(path)
        info = system.info(os.path.realpath(path)) if info.get("islink") else info
    facts = {re.sub("[-_]", "", name.lower()): fact for name, fact in info.items()}
    stamp = " ".join(str(facts[name]) for name in _STAMPS if facts.get(name))
    # A file without a version may have changed, so no two looks at it are alike.
    return File(system, path, info.get("size") or 0, stamp or uuid4().hex)


def _is_hidden(path: str, root: str) -> bool:
    """Tell the markers, checksums and lock files that writers leave beside their data."""
    below = path[root.rfind("/") + 1 :].split("/")
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in below)


def _nearest(system: Any, path: str) -> str:
    folder, _, name = path.rpartition("/")
    if not isinstance(system, LocalFileSystem) or not system.isdir(folder):
        return ""
    return suggestion(name, (PurePosixPath(other).name for other in system.ls(folder)))


def hive_columns(folders: str) -> dict[str, str]:
    """Read folders named column=value. The values stay text, so that 007 is not 7."""
    pairs = (folder.split("=", 1) for folder in folders.split("/") if "=" in folder)
    return {
        unquote(name): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }
