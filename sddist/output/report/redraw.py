"""A stored result's report, drawn again with another map, threshold or name for the event."""

import os
from dataclasses import replace

import pandas as pd

from sddist.errors import InputError
from sddist.output import report
from sddist.output.contents import Contents
from sddist.output.maps import match_shapes, read_atlas
from sddist.output.storage import Folder
from sddist.output.suppression import suppress
from sddist.spec.presentation import Presentation

PAGE_START = b"<!doctype html>"


def redrawn(
    contents: Contents,
    given: Presentation,
    changes: pd.DataFrame | None = None,
    history: pd.DataFrame | None = None,
) -> bytes:
    if atlas := read_atlas(given):
        places = contents.ranking.drop_duplicates("location")
        shapes = match_shapes(atlas, places["location"].tolist(), places["location_name"].tolist())
        contents = replace(contents, shapes=shapes)
    asked = {"suppress_below": given.suppress_below, "event_name": given.event_name}
    options = contents.run["options"] | {name: value for name, value in asked.items() if value}
    contents = replace(contents, run=contents.run | {"options": options})
    return report.page(contents, suppress(contents, changes, history)).encode()


def write_page(page: bytes, out: str) -> None:
    """Write the page whole. It replaces another page, and no other kind of file."""
    parent, name = os.path.split(out)
    folder = Folder.at(parent or ".")
    folder.check_writable()
    if not name or folder.fs.isdir((folder / name).path):
        raise InputError(f"--out names a file here, and {(folder / name).label} is a folder.")
    if (present := folder.read(name)) and not present.startswith(PAGE_START):
        raise InputError(
            f"{(folder / name).label} is no report, and would be overwritten. Choose another "
            "file with --out."
        )
    folder.write(name, page)
