"""Warnings about labels that can be read, but may not mean what their user thinks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from sddist.notices import Notice, table
from sddist.spec.unknown import is_unknown
from sddist.tables.parsing.labels import USUAL_MARKERS, Labels, key
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.namesakes import namesakes
from sddist.tables.profile.table import Profile


def cautions(book: Codebook, profile: Profile) -> Iterator[Notice]:
    """Give one warning for each kind of trouble, whichever columns have it."""
    roles = book.roles
    if book.spare:
        yield table.spare_columns(book.spare)
    yield from namesakes(profile.crosstabs, book)
    if replicates := roles.replicate_weights:
        yield table.replicate_weights(list(replicates[: table.NAMED]), len(replicates))
    merges, markers, twins, removed = {}, {}, {}, {}
    for name, labels in book.labelled().items():
        merges[name] = [[one, *many] for one, many in labels.merges.items()]
        twins[name] = _look_alikes(labels.names)
        if name != roles.outcome:
            markers[name] = [n for n in labels.names if key(n) in USUAL_MARKERS - {"none"}]
    for name in (roles.location, roles.group):
        for part in roles.parts(name):
            meant = _marked(profile.columns[part].spellings or {}, roles.markers.shared_in(part))
            # NA may be the code of a place, but not the name of a group.
            removed[part] = [
                n for n in meant if not is_unknown(n) or (name == roles.location and key(n) == "na")
            ]
    for warn, found_in in (
        (table.spellings_merged, merges),
        (table.markers_kept, markers),
        (table.labels_look_alike, twins),
        (table.marker_removes_labels, removed),
    ):
        if some := {name: found for name, found in found_in.items() if found}:
            counts = {name: len(found) for name, found in some.items()}
            yield warn({name: found[: table.NAMED] for name, found in some.items()}, counts)


def _marked(spellings: Mapping[str, int], markers: Collection[str]) -> tuple[str, ...]:
    """Return the labels that these markers make missing."""
    if not markers:  # as is usual, and there may be very many locations
        return ()
    found = {spelling: rows for spelling, rows in spellings.items() if key(spelling) in markers}
    return Labels.counted(found, frozenset({""})).names


def _look_alikes(labels: Sequence[str]) -> list[list[str]]:
    """Find labels that differ only in leading zeros, or in accents and punctuation."""
    alike = defaultdict(list)
    for label in labels:
        if label.isdigit():
            alike[label.lstrip("0")].append(label)
        elif not re.search(r"\d", label):
            letters = unicodedata.normalize("NFD", label.casefold())
            alike[re.sub("[\u0300-\u036f.,'\u2019 _]|-(?=.)", "", letters)].append(label)
    return [twins for twins in alike.values() if len(twins) > 1]
