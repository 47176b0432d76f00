"""Delta, Iceberg and Hudi: folders of Parquet files, of which only a log says what still counts."""

import posixpath
from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from sddist.errors import InputError
from sddist.tables.files import FORMATS, is_http, name_of, suffix_of
from sddist.tables.finding import Found, identity
from sddist.tables.formats.delta import Entry, read_log
from sddist.tables.storage import unless_denied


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
