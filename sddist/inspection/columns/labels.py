"""Warnings about labels that can be read, but may not mean what their user thinks."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sddist.notices import Notice, table
from sddist.spec.unknown import is_unknown
from sddist.tables.parsing.labels import USUAL_MARKERS, key
from sddist.tables.profile.codebook import Codebook
from sddist.tables.profile.crosstabs import PlaceValues

_NAMES_A_PLACE = re.compile(r"(?i)state|province|region|country|county|district|fips")
_CODE = r"[\W_]*(?:fips?|fp|icp|code|cd|id|no|num|number|name|abbr|abbrev)?\d*"
_NAMES_A_STATE = re.compile(rf"_?(?:state|st|province|prov){_CODE}|(?:fips|code)[\W_]*state")
_NAMES_A_COUNTY = re.compile(
    rf"_?(?:county|cnty|cty|co|district|dist|puma|tract|municipality){_CODE}|fips[\W_]*county"
)
MOST_SPLIT = 1 / 3  # of the locations; about a quarter of US counties' names are in two states


def odd_labels(book: Codebook) -> Iterator[Notice]:
    """Give one warning for each kind of trouble, whichever columns have it."""
    roles = book.roles
    if book.spare:
        yield table.spare_columns(book.spare)
    yield from _namesakes(book)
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
            # NA may be the code of a place, but not the name of a group.
            removed[part] = [
                n
                for n in book.marked.get(part, ())
                if not is_unknown(n) or (name == roles.location and key(n) == "na")
            ]
    for warn, found_in in (
        (table.spellings_merged, merges),
        (table.markers_kept, markers),
        (table.labels_look_alike, twins),
        (table.marker_removes_labels, removed),
    ):
        if some := {name: odd for name, odd in found_in.items() if odd}:
            counts = {name: len(odd) for name, odd in some.items()}
            yield warn({name: odd[: table.NAMED] for name, odd in some.items()}, counts)


def _namesakes(book: Codebook) -> Iterator[Notice]:
    """Find a sign that one label stands for several places, such as two states' Lincoln.

    There is one warning at most, since a state's code and its name would say the same.
    """
    location = book.roles.location
    names = [*book.roles.features, *(n for n, of in book.spare.items() if of == "location")]
    for name in sorted(names, key=lambda name: not _NAMES_A_PLACE.search(name)):
        values = book.place_values.get(name)
        if holds_places(name, location, values, name in book.categorical or name in book.spare):
            split = values.split if values and _splits_a_few(values) else ()
            named = [book.locations.names[book.locations.code(one)] for one in split[: table.NAMED]]
            yield table.location_in_two_places(location, name, named, len(split))
            return


def holds_places(name: str, location: str, values: PlaceValues | None, is_labelled: bool) -> bool:
    """Tell whether a column names the larger places within which the location's labels repeat."""
    if values and _splits_a_few(values):
        return is_labelled or bool(_NAMES_A_PLACE.search(name))
    # Where the same codes serve in every state, the rows look like those of any other feature.
    is_named = _NAMES_A_COUNTY.fullmatch(key(location)) and _NAMES_A_STATE.fullmatch(key(name))
    return bool(is_named and (values is None or values.split))


def _splits_a_few(values: PlaceValues) -> bool:
    whole, split = values.whole, len(values.split)
    # A rare flag is constant within most locations too, but it is the same in them all.
    differs_by_place = whole.max(initial=0) < 0.9 * whole.sum()
    return bool(differs_by_place and 0 < split <= MOST_SPLIT * (split + whole.sum()))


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
