"""The report's map: from a GeoJSON file to an outline for each location."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from sddist.columns import typed
from sddist.credentials import redact
from sddist.errors import InputError, suggestion
from sddist.output.contents import SHAPES
from sddist.output.maps.geojson import Feature, read_features
from sddist.output.maps.projection import outlines
from sddist.spec.presentation import Presentation


class Atlas(NamedTuple):
    label: str
    features: list[Feature]
    keys: list[str]  # the properties that may hold the location


def read_atlas(options: Presentation) -> Atlas | None:
    """Read `--map`, and refuse whatever is wrong with it that can be told without the table."""
    if options.map is None:
        if options.map_key is not None:
            raise InputError("--map-key names a property of the shapes in --map. Give --map too.")
        return None
    label = f"The map {redact(options.map)}"
    features = read_features(options.map, label)
    keys = list(dict.fromkeys(key for feature in features for key in feature.properties))
    if not keys:
        raise InputError(f"{label} has no property, so nothing says which location a shape is.")
    if (key := options.map_key) is not None and key not in keys:
        raise InputError(
            f"{label} has no property {key!r}.{suggestion(key, keys)} For --map-key, it has "
            f"{', '.join(map(repr, keys))}."
        )
    return Atlas(label, features, keys if key is None else [key])


def match_shapes(
    atlas: Atlas | None, locations: Sequence[str], names: Sequence[str] | None
) -> pd.DataFrame:
    """Return a result's `shapes`, by the property that matches most locations' codes or names."""
    if atlas is None:
        return typed(pd.DataFrame(), SHAPES)
    finders = [_finder(labels, locations) for labels in (locations, names) if labels is not None]
    columns = {key: [each.properties.get(key, "") for each in atlas.features] for key in atlas.keys}
    candidates = [(key, list(map(find, columns[key]))) for find in finders for key in columns]
    # Between equals, the property that gives fewest shapes to one location: a code, not a name.
    key, matched = max(candidates, key=lambda each: (len({*each[1]} - {None}), each[1].count(None)))
    if not any(matched):
        examples = (f"{key} {column[0]!r}" for key, column in columns.items())
        raise InputError(
            f"{atlas.label} matches no location. The first location is {locations[0]!r}, and the "
            f"first shape has {', '.join(examples)}. Give --map shapes that hold the locations' "
            "codes or names, and name that property with --map-key."
        )
    paths = outlines(atlas.features, framed=[location is not None for location in matched])
    return typed(pd.DataFrame({"location": matched, "key": key, "outline": paths}), SHAPES)


def _finder(labels: Sequence[str], locations: Sequence[str]) -> Callable[[str], str | None]:
    """Look a label's location up exactly, then loosely. A label that two share is neither's."""
    exact: dict[str, str | None] = {}
    loose: dict[str, str | None] = {}
    for label, location in zip(labels, locations, strict=True):
        for index, spelling in ((exact, label), (loose, _loose(label))):
            index[spelling] = None if spelling in index else location
    return lambda value: exact.get(value) or loose.get(_loose(value))


def _loose(label: str) -> str:
    """Drop what files spell differently: case, accents, punctuation and leading zeros."""
    plain = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", label).casefold())
    return " ".join(word.lstrip("0") or "0" for word in re.findall(r"[^\W_]+", plain)) or label
