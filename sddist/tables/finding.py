"""From paths, folders, globs and URLs to the files that they stand for."""

import glob
import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import fsspec
from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import redact
from sddist.errors import InputError, suggestion
from sddist.tables.files import FORMATS, is_hidden, is_http, name_of, suffix_of
from sddist.tables.storage import reaching

WILDCARD = re.compile(r"[*?\[]")


class Found(NamedTuple):
    system: Any  # an fsspec file system
    matches: list[str]  # the files and folders that the input names
    paths: list[str]  # the files among and below those that may hold a table
    others: list[str]  # the rest


def find(inputs: Sequence[str]) -> list[Found]:
    """Expand each input, and gather what lies on the same storage."""
    by_system: dict[Any, Found] = {}
    for given in inputs:
        if not given.strip():
            raise InputError("The name of the input is empty.")
        with reaching(given):
            found = _expand(given)
        gathered = by_system.setdefault(found.system, Found(found.system, [], [], []))
        for held, more in zip(gathered[1:], found[1:], strict=True):
            held.extend(more)
    return list(by_system.values())


def _expand(given: str) -> Found:
    system, path = fsspec.url_to_fs(given)
    system.invalidate_cache()
    is_named = system.exists(path)
    matches = {path: system.info(path)} if is_named else _glob(system, path)
    if not matches:
        if is_http(system):
            system.info(path)  # unlike `exists`, it tells why not
        raise InputError(f"There is no file or folder {redact(given)}.{_nearest(system, path)}")
    found = Found(system, sorted(matches), [], [])
    written = cache(lambda folder: _written_by_sddist(system, folder))
    for match in found.matches:
        is_folder = matches[match]["type"] != "file" and system.isdir(match)
        for name in _walk(system, match) if is_folder else [match]:
            folder, base = posixpath.split(name)
            if (is_folder or not is_named) and base in written(folder):
                continue
            is_table = not is_folder or suffix_of(base) in ("", *FORMATS)
            (found.paths if is_table else found.others).append(_plain(system, name, is_table))
    if not found.paths:
        raise InputError(f"{redact(given)} holds no table: no file ends in {', '.join(FORMATS)}.")
    return found


def _glob(system: Any, pattern: str) -> dict[str, Any]:
    """Match a pattern. Its leading folders that exist, such as `data [1]`, are no part of it."""
    if not WILDCARD.search(pattern):
        return {}
    start = 0
    for slash in re.finditer("/", pattern):
        folder = pattern[: slash.start()]
        if WILDCARD.search(folder, start) and (is_http(system) or not system.isdir(folder)):
            break
        start = slash.end()
    matches = system.glob(glob.escape(pattern[:start]) + pattern[start:], detail=True)
    return {name: info for name, info in matches.items() if not is_hidden(name[start:])}


def _walk(system: Any, folder: str) -> Iterator[str]:
    is_local = isinstance(system, LocalFileSystem)
    for name, info in sorted(system.find(folder, detail=True, withdirs=is_local).items()):
        if name.endswith("/") or is_hidden(name[len(folder) :]):
            continue
        if is_local and info["type"] == "directory" and not info.get("islink"):
            os.scandir(name).close()  # `find` passes over one that it may not list, and its rows
        elif not (info.get("islink") and system.isdir(name)):
            yield name
        elif not Path(folder).resolve().is_relative_to(Path(name).resolve()):  # not a loop
            yield from _walk(system, name)


def _written_by_sddist(system: Any, folder: str) -> set[str]:
    """Name the files of a result, or a job's pointer to one, so that `out` may lie in the input."""
    names: set[str] = set()
    if is_http(system):
        return names
    if system.exists(f"{folder}/latest.json") and system.exists(f"{folder}/runs"):
        names.add("latest.json")
    if system.exists(f"{folder}/run.json"):
        with suppress(ValueError, TypeError, KeyError):
            run = json.loads(system.cat_file(f"{folder}/run.json"))
            if "sddist" in run["versions"]:
                names |= {"run.json", *run["files"]}
    return names


def _plain(system: Any, path: str, is_table: bool) -> str:
    if not isinstance(system, LocalFileSystem):
        return path if is_table else name_of(system, path)
    if is_table and not system.isfile(path):
        raise InputError(f"{path} is not a plain file. The input is read twice: save it first.")
    # fsspec's paths have forward slashes on Windows too, and all that reads them counts on that.
    return posixpath.normpath(path)


def _nearest(system: Any, path: str) -> str:
    folder, _, name = path.rpartition("/")
    if not isinstance(system, LocalFileSystem) or not system.isdir(folder):
        return ""
    return suggestion(name, (PurePosixPath(other).name for other in system.ls(folder)))


def identity(system: Any, path: str) -> str:
    """Return the one path of a file or folder that links give several."""
    return Path(path).resolve().as_posix() if isinstance(system, LocalFileSystem) else path
