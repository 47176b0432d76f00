"""GeoJSON (RFC 7946), as far as a map of locations needs it."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import fsspec
import numpy as np
from numpy.typing import NDArray

from sddist.credentials import redact
from sddist.errors import InputError
from sddist.tables import limits

CONVERT = "Convert it, as with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 map.geojson FILE"


class Feature(NamedTuple):
    properties: dict[str, str]
    rings: list[NDArray[np.float64]]  # each (points, 2), in degrees; a Point is a ring of one


def read_features(path: str, label: str) -> list[Feature]:
    """Return the features that have an area or are points."""
    try:
        with fsspec.open(path, compression="infer", expand=False) as file:
            content = file.read(limits.MAP_BYTES + 1)
    except Exception as error:  # each storage and each compression has errors of its own
        reason = getattr(error, "strerror", None) or redact(str(error))
        raise InputError(f"{label} cannot be read: {reason}. Check --map.") from error
    if len(content) > limits.MAP_BYTES:
        raise InputError(
            f"{label} is past the limit of {limits.MAP_BYTES:,} bytes. Thin its outlines, as with: "
            "ogr2ogr -simplify 0.001 map.geojson FILE"
        )
    try:
        document = json.loads(content)
        listed = [document] if document["type"] == "Feature" else document["features"]
        features = [Feature(_properties(each), list(_rings(each["geometry"]))) for each in listed]
    except OverflowError:
        raise _not_degrees(label) from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"{label} is not GeoJSON with features, in UTF-8. {CONVERT}") from error
    if not (features := [feature for feature in features if feature.rings]):
        raise InputError(f"{label} has no polygon or point to draw.")
    points = np.concatenate([ring for feature in features for ring in feature.rings])
    # Some files count longitude up to 360, and some overshoot a pole by a rounding error.
    if not (np.abs(points) <= (360, 90.001)).all():
        raise _not_degrees(label)
    return features


def _not_degrees(label: str) -> InputError:
    return InputError(f"{label} is not in degrees of longitude, then latitude. {CONVERT}")


def _properties(feature: dict[str, Any]) -> dict[str, str]:
    given = dict(feature.get("properties") or {})
    given.setdefault("id", feature.get("id"))
    return {
        name: str(int(value) if isinstance(value, float) and value.is_integer() else value)
        for name, value in given.items()
        if isinstance(value, str | int | float)
    }


def _rings(geometry: dict[str, Any] | None) -> Iterator[NDArray[np.float64]]:
    match geometry:
        case {"type": "GeometryCollection", "geometries": parts}:
            yield from (ring for part in parts for ring in _rings(part))
        case {"type": "MultiPolygon" | "MultiPoint" as kind, "coordinates": parts}:
            for part in parts:
                yield from _rings({"type": kind.removeprefix("Multi"), "coordinates": part})
        case {"type": "Polygon", "coordinates": rings}:
            yield from (np.array(ring, float)[:, [0, 1]] for ring in rings if ring)
        case {"type": "Point", "coordinates": [longitude, latitude, *_]}:
            yield np.array([[longitude, latitude]], float)
