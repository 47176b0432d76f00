"""The report's map: from a GeoJSON file to an outline for each location."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from sddist.columns import typed
from sddist.credentials import redact
from sddist.errors import InputError, suggestion
from sddist.notices.quoting import option, quoted
from sddist.output.contents import SHAPES
from sddist.output.maps.geojson import Feature, read_features
from sddist.output.maps.projection import outlines
from sddist.spec.presentation import Presentation

RIVAL_SHARE = 0.8  # a property that matches this share of the best one's locations may be meant
_WORD = re.compile(r"(\d+)[.,](\d+)\b|([^\W_]+)")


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
            f"{quoted(keys, 30)}."
        )
    return Atlas(label, features, keys if key is None else [key])


class Match(NamedTuple):
    """The shapes that one property gives to the locations."""

    key: str
    shapes: dict[str, set[int]]  # of each location that has any

    def merit(self) -> tuple[int, int]:
        """Between equals, prefer fewer shapes to a location: a code, and not a shared name."""
        return len(self.shapes), -sum(map(len, self.shapes.values()))

    def disputes(self, other: "Match") -> list[str]:
        """Return the locations that the two would paint in wholly different places."""
        shared = self.shapes.keys() & other.shapes.keys()
        return sorted(name for name in shared if self.shapes[name].isdisjoint(other.shapes[name]))


def match_shapes(
    atlas: Atlas | None, locations: Sequence[str], names: Sequence[str] | None
) -> pd.DataFrame:
    """Return a result's `shapes`, by the property that matches most locations' codes or names."""
    if atlas is None:
        return typed(pd.DataFrame(), SHAPES)
    indexes = [Index(labels, locations) for labels in (locations, names) if labels is not None]
    matches = [
        max((Match(key, index.shapes(values)) for index in indexes), key=Match.merit)
        for key, values in _properties(atlas).items()
    ]
    best = max(matches, key=Match.merit)
    if not best.shapes:
        raise _no_match(atlas, locations[0])
    for rival in matches:
        if len(rival.shapes) >= RIVAL_SHARE * len(best.shapes) and best.disputes(rival):
            raise _ambiguity(atlas, best, rival)
    painted = {shape: location for location, shapes in best.shapes.items() for shape in shapes}
    matched = [painted.get(shape) for shape in range(len(atlas.features))]
    paths = outlines(atlas.features, framed=[location is not None for location in matched])
    return typed(pd.DataFrame({"location": matched, "key": best.key, "outline": paths}), SHAPES)


def _properties(atlas: Atlas) -> dict[str, dict[int, str]]:
    """Return each candidate property's values, by the numbers of the shapes that have it."""
    properties: dict[str, dict[int, str]] = {key: {} for key in atlas.keys}
    for shape, feature in enumerate(atlas.features):
        for key in feature.properties.keys() & properties.keys():
            properties[key][shape] = feature.properties[key]
    return properties


def _no_match(atlas: Atlas, location: str) -> InputError:
    keys = set(atlas.keys)
    first = next(each.properties for each in atlas.features if keys & each.properties.keys())
    examples = [f"{quoted([key])}: {quoted([first[key]])}" for key in first if key in keys]
    return InputError(
        f"{atlas.label} matches no location. The first location is {quoted([location])}, and the "
        f"first shape has {', '.join(examples[:30])}. Give --map shapes that hold the locations' "
        "codes or names, and name that property with --map-key."
    )


def _ambiguity(atlas: Atlas, best: Match, rival: Match) -> InputError:
    return InputError(
        f"{atlas.label} has two properties that match the locations, {quoted([best.key])} and "
        f"{quoted([rival.key])}, and they put {quoted(best.disputes(rival), 3)} on different "
        f"shapes. Choose with {option('--map-key', best.key)} or {option('--map-key', rival.key)}."
    )


class Index:
    """Finds a location by its label, exactly or loosely. A label that two share is neither's."""

    def __init__(self, labels: Sequence[str], locations: Sequence[str]) -> None:
        self._exact: dict[str, str | None] = {}
        self._loose: dict[str, str | None] = {}
        for label, location in zip(labels, locations, strict=True):
            for index, spelling in ((self._exact, label), (self._loose, _loose(label))):
                index[spelling] = None if spelling in index else location

    def shapes(self, values: Mapping[int, str]) -> dict[str, set[int]]:
        """Return each location's shapes. One that is matched exactly takes no loose match."""
        exact: defaultdict[str, set[int]] = defaultdict(set)
        loose: defaultdict[str, set[int]] = defaultdict(set)
        for shape, value in values.items():
            if location := self._exact.get(value):
                exact[location].add(shape)
            elif location := self._loose.get(_loose(value)):
                loose[location].add(shape)
        return {**loose, **exact}


def _loose(label: str) -> str:
    """Drop what files spell differently: case, accents, punctuation and zeros that pad a number.

    The zeros after a decimal mark count: tract 101.01 is not 101.1.
    """
    plain = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", label).casefold())
    words = []
    for whole, fraction, word in _WORD.findall(plain):
        unpadded = (whole or word).lstrip("0") or "0"
        words.append(f"{unpadded}.{fraction}".rstrip("0").rstrip("."))
    return " ".join(words) or label
