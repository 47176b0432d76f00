"""From paths, folders, globs and URLs to the files that they stand for.

Delta, Iceberg and Hudi tables are folders of Parquet files, of which only a log says what counts.
"""

import glob
import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import fsspec
from fsspec.implementations.local import LocalFileSystem

from sddist.credentials import redact
from sddist.errors import InputError, suggestion
from sddist.tables.files import FORMATS, is_hidden, is_http, name_of, suffix_of
from sddist.tables.formats.delta import Entry, read_log
from sddist.tables.storage import reaching, unless_denied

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
        gathered.matches.extend(found.matches)
        gathered.paths.extend(found.paths)
        gathered.others.extend(found.others)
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
    results_in = cache(partial(_written_by_sddist, system))
    for match in found.matches:
        is_folder = _is_folder(system, match, matches[match])
        for name in _walk(system, match) if is_folder else [match]:
            folder, base = posixpath.split(name)
            if (is_folder or not is_named) and base in results_in(folder):
                continue
            if not is_folder or suffix_of(base) in ("", *FORMATS):
                found.paths.append(_table_path(system, name))
            else:
                found.others.append(name_of(system, name))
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
    if system.async_impl:  # an object store lists by prefix, and says when it may not
        matches = system.glob(glob.escape(pattern[:start]) + pattern[start:], detail=True)
    else:
        parts = [part for part in pattern[start:].split("/") if part]
        matches = dict(_match(system, pattern[:start].rstrip("/") or "/", parts))
    return {name: info for name, info in matches.items() if not is_hidden(name[start:])}


def _match(system: Any, folder: str, parts: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Match the parts of a pattern below a folder.

    fsspec's own `glob` and `find` pass over a folder that they may not list, and over its rows.
    """
    part, *rest = parts
    if "**" in part and part != "**":
        raise ValueError("** stands for any folders, so it goes between slashes: **/*.csv")
    if part == "**" and rest:
        yield from _match(system, folder, rest)
    for name, info in _entries(system, folder):
        if fnmatchcase(posixpath.basename(name), part):
            if not rest:
                yield name, info
            elif _is_folder(system, name, info):
                yield from _match(system, name, parts if part == "**" else rest)


def _walk(system: Any, folder: str) -> Iterator[str]:
    """Yield the files in and below a folder."""
    if system.async_impl:
        names = sorted(system.find(folder))
        yield from (n for n in names if not n.endswith("/") and not is_hidden(n[len(folder) :]))
        return
    for name, info in _entries(system, folder):
        yield from _walk(system, name) if _is_folder(system, name, info) else [name]


def _entries(system: Any, folder: str) -> Iterator[tuple[str, Any]]:
    """List a folder, without its hidden names and without links that lead back to it."""
    if not system.isdir(folder):
        return
    for info in sorted(system.ls(folder, detail=True), key=itemgetter("name")):
        name = info["name"].rstrip("/")
        if name == folder or is_hidden(posixpath.basename(name)):
            continue
        if not (info.get("islink") and _leads_back(name)):
            yield name, info


def _leads_back(link: str) -> bool:
    target = os.path.realpath(link)
    return any(Path(os.path.realpath(above)).is_relative_to(target) for above in Path(link).parents)


def _is_folder(system: Any, name: str, info: Any) -> bool:
    return bool(info["type"] != "file" and system.isdir(name))  # which follows a link


def _written_by_sddist(system: Any, folder: str) -> set[str]:
    """Name the files of a result, or a job's pointer to one, so that `out` may lie in the input."""
    names: set[str] = set()
    if is_http(system):
        return names
    with unless_denied():
        if system.exists(f"{folder}/latest.json") and system.exists(f"{folder}/runs"):
            names.add("latest.json")
        if system.exists(f"{folder}/run.json"):
            with suppress(ValueError, TypeError, KeyError):
                run = json.loads(system.cat_file(f"{folder}/run.json"))
                if "sddist" in run["versions"]:
                    names |= {"run.json", *run["files"]}
    return names


def _table_path(system: Any, path: str) -> str:
    if not isinstance(system, LocalFileSystem):
        return path
    if not system.isfile(path):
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


def current_files(found: Found) -> dict[str, Entry | None]:
    """Return each file once. Those of a Delta table are its log's, within what the input names.

    Each file's folders are searched for a log, so a glob, a subfolder or a link finds it too.
    """
    system = found.system
    paths = {identity(system, path): path for path in found.paths}
    if is_http(system):  # which has no folders
        return dict.fromkeys(paths)

    @cache
    def root_of(folder: str) -> str | None:
        if _is_delta(system, folder):
            return folder
        above = posixpath.dirname(folder)
        return root_of(above) if above not in ("", folder) else None

    files: dict[str, Entry | None] = {}
    roots = set()
    for real, path in paths.items():
        is_parquet = FORMATS.get(suffix_of(path), "parquet") == "parquet"
        if is_parquet and (root := root_of(posixpath.dirname(real))):
            roots.add(root)
        else:
            files[path] = None
    named = {identity(system, match).rstrip("/") for match in found.matches} | paths.keys()
    for root in sorted(roots):
        is_whole = not named.isdisjoint(_lineage(root))
        live = {
            path: entry
            for path, entry in read_log(system, root).items()
            if is_whole or not named.isdisjoint(_lineage(path))
        }
        if not live:
            raise InputError(
                f"The input names no rows that are still in the Delta table "
                f"{name_of(system, root)}. Name that folder to read its current version."
            )
        files |= live
    return files


def _is_delta(system: Any, folder: str) -> bool:
    """Tell a Delta table's folder, and refuse one of the other two."""
    folder = folder.rstrip("/")
    with unless_denied():
        if system.exists(f"{folder}/_delta_log"):
            return True
        if system.exists(f"{folder}/.hoodie"):
            raise _refusal(system, folder, "a Hudi")
        metadata = f"{folder}/metadata"
        described = system.ls(metadata, detail=False) if system.exists(metadata) else []
        if any(".metadata.json" in name for name in described):
            raise _refusal(system, folder, "an Iceberg")
    return False


def _refusal(system: Any, folder: str, kind: str) -> InputError:
    return InputError(
        f"{name_of(system, folder)} is {kind} table, whose files include deleted rows. "
        "Export its current rows to Parquet, in a folder of their own."
    )


def _lineage(path: str) -> Iterator[str]:
    return map(str, (path, *PurePosixPath(path).parents))
