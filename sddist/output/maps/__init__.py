"""The report's map: from a GeoJSON file to an outline for each location."""

import re
import unicodedata
from collections.abc import Sequence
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
    indexes = [_index(labels, locations) for labels in (locations, names) if labels is not None]
    columns = [
        [feature.properties.get(key, "") for feature in atlas.features] for key in atlas.keys
    ]
    candidates = [_match(column, index) for index in indexes for column in columns]
    # Between equals, the property that gives fewest shapes to one location: a code, not a name.
    matched = max(candidates, key=lambda each: (len(set(each) - {None}), each.count(None)))
    if not any(matched):
        examples = (f"{key} {column[0]!r}" for key, column in zip(atlas.keys, columns, strict=True))
        raise InputError(
            f"{atlas.label} matches no location. The first location is {locations[0]!r}, and the "
            f"first shape has {', '.join(examples)}. Give --map shapes that hold the locations' "
            "codes or names, and name that property with --map-key."
        )
    paths = outlines(atlas.features, framed=[location is not None for location in matched])
    return typed(pd.DataFrame({"location": matched, "outline": paths}), SHAPES)


def _index(labels: Sequence[str], locations: Sequence[str]) -> dict[str, str | None]:
    """Index locations by label, exactly and loosely. A label that two share is neither's."""
    index: dict[str, str | None] = {}
    for spellings in (map(_loose, labels), labels):  # the exact ones come last, and so win
        owners: dict[str, str | None] = {}
        for spelling, location in zip(spellings, locations, strict=True):
            owners[spelling] = None if spelling in owners else location
        index |= owners
    return index


def _match(values: list[str], index: dict[str, str | None]) -> list[str | None]:
    return [index.get(value) or index.get(_loose(value)) if value else None for value in values]


def _loose(label: str) -> str:
    """Drop what files spell differently: case, accents, punctuation and leading zeros."""
    words = re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f'\u2019]", "", _decomposed(label)))
    return " ".join(word.lstrip("0") or "0" for word in words) or label


def _decomposed(label: str) -> str:
    return unicodedata.normalize("NFKD", label).casefold()
