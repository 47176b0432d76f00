"""The report of stored results, drawn again with another map, threshold or names."""

import os
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from sddist.errors import InputError
from sddist.output import report, wording
from sddist.output.contents import Contents
from sddist.output.maps import Atlas, match_shapes, read_atlas
from sddist.output.storage import Folder
from sddist.output.suppression import suppress_together
from sddist.spec import PAIR
from sddist.spec.presentation import Presentation

PAGE_START = b"<!doctype html>"


class Stored(NamedTuple):
    contents: Contents
    changes: pd.DataFrame | None = None  # these two are a scheduled job's
    history: pd.DataFrame | None = None


def redrawn(stored: dict[str, Stored], given: Presentation) -> bytes:
    """`stored` are keyed by their folders."""
    if len(stored) > 1 and given.event_name:
        raise InputError(
            "--event-name would give every result the same event. Name each outcome's column, "
            "as in --name searched='a search'."
        )
    for first, second in combinations(stored, 2):
        _refuse_unlike({label: stored[label].contents for label in (first, second)})
    atlas = read_atlas(given)
    results = {label: _presented(each.contents, given, atlas) for label, each in stored.items()}
    nights = [(each.changes, each.history) for each in stored.values()]
    shown = suppress_together(list(results.values()), nights)
    if len(results) > 1:
        return report.page_of_several(results, shown).encode()
    return report.page(next(iter(results.values())), shown[0]).encode()


def _refuse_unlike(two: dict[str, Contents]) -> None:
    """Refuse two results that could not be read side by side."""
    (first, one), (second, other) = two.items()
    for label, result in two.items():
        if result.run["options"]["group"] == PAIR["group"]:
            raise InputError(f"{label} compares two data sets, and has no places. Draw it alone.")
    references = [result.summary["reference"].iloc[0] for result in two.values()]
    if references[0] != references[1]:
        raise InputError(
            f"{first} compares groups with {references[0]!r} and {second} with {references[1]!r}, "
            "so their gaps cannot be set side by side. Run both with one --reference."
        )

    columns = [wording.columns(each.run["options"]["location"] or "none") for each in two.values()]
    is_one_table = one.run["input"]["fingerprint"] == other.run["input"]["fingerprint"]
    # Two columns of one table are different places, even if each has a 1 and a 2.
    are_other_kinds = is_one_table and columns[0] != columns[1]
    if are_other_kinds or not one.ranking["location"].isin(other.ranking["location"]).any():
        examples = [result.ranking["location"].iloc[0] for result in two.values()]
        raise InputError(
            f"{first} and {second} have no place in common. Their --location is {columns[0]}, as "
            f"in {examples[0]!r}, and {columns[1]}, as in {examples[1]!r}. Run both on the same "
            "places, with the same codes."
        )


def _presented(contents: Contents, given: Presentation, atlas: Atlas | None) -> Contents:
    if atlas:
        places = contents.ranking.drop_duplicates("location")
        shapes = match_shapes(atlas, places["location"].tolist(), places["location_name"].tolist())
        contents = replace(contents, shapes=shapes)
    options = contents.run["options"]
    asked = {
        "suppress_below": given.suppress_below,
        "event_name": given.event_name,
        "name": [*options["name"], *given.name],  # of two for one column, the later holds
    }
    options = options | {name: value for name, value in asked.items() if value}
    return replace(contents, run=contents.run | {"options": options})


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
