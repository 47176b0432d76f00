"""Shapes on the globe as SVG paths, whose total size is bounded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sddist.output.maps.geojson import Feature

Points = NDArray[np.float64]  # (points, 2)

FINEST_GRID = 8000  # steps across the frame
COARSEST_GRID = 250
MOST_POINTS = 250_000  # about 1.5 MB of paths
DOT = 1 / 120  # a Point's radius, as a share of the frame


def outlines(features: Sequence[Feature], framed: Sequence[bool]) -> list[str]:
    """Return each feature's path, on a plane that is fitted to the `framed` ones.

    Points are snapped to a grid, which thins them and leaves no sliver between neighbours.
    """
    rings = [ring for feature in features for ring in feature.rings]
    sizes = np.array([len(ring) for ring in rings])
    in_frame = np.repeat(framed, [len(feature.rings) for feature in features]).repeat(sizes)
    points = _project(np.radians(np.concatenate(rings)), in_frame)
    points = (points - points[in_frame].min(0)) / (np.ptp(points[in_frame], axis=0).max() or 1)

    starts, grid = sizes.cumsum() - sizes, FINEST_GRID
    while True:
        snapped = np.rint(points * grid).astype(np.int64)
        steps = np.diff(snapped, axis=0, prepend=0)
        steps[starts] = snapped[starts]
        kept = steps.any(1)
        kept[starts] = True
        if kept.sum() <= MOST_POINTS or grid <= COARSEST_GRID:
            break
        grid //= 2

    parts = np.split(steps[kept], kept.cumsum()[starts[1:]] - 1)
    paths = (
        _dot(part[0], round(DOT * grid)) if size == 1 else _polygon(part)
        for part, size in zip(parts, sizes, strict=True)
    )
    return ["".join(next(paths) for _ in feature.rings) for feature in features]


def _project(radians: Points, in_frame: NDArray[np.bool_]) -> Points:
    """Project so that areas stay true, with y downward as on a page.

    A region gets Lambert's azimuthal projection about its own middle, so the date line does not
    cut it (Snyder 1987, Map Projections: A Working Manual, equations 24-2 and 22-4):

        k = sqrt(2 / (1 + sin(lat0) sin(lat) + cos(lat0) cos(lat) cos(lon - lon0)))
        x = k cos(lat) sin(lon - lon0)
        y = k (cos(lat0) sin(lat) - sin(lat0) cos(lat) cos(lon - lon0))

    More than a hemisphere gets Hammer's: the same about (0, 0), of half the longitude, x doubled.
    """
    lon, lat = radians.T
    around = np.unique((lon[in_frame] % (2 * np.pi)).round(6))
    gaps = np.diff(around, append=around[0] + 2 * np.pi)
    if gaps.max() < np.pi / 2:
        lon, lat0, stretch = lon / 2, 0.0, 2
    else:  # the middle is opposite the widest gap in longitude
        lon = lon - (around[gaps.argmax()] + gaps.max() / 2 + np.pi)
        lat0, stretch = (lat[in_frame].min() + lat[in_frame].max()) / 2, 1
    toward = np.cos(lat) * np.cos(lon)
    k = np.sqrt(2 / (1 + np.sin(lat0) * np.sin(lat) + np.cos(lat0) * toward).clip(1e-9))
    x = k * np.cos(lat) * np.sin(lon)
    y = k * (np.cos(lat0) * np.sin(lat) - np.sin(lat0) * toward)
    return np.column_stack([stretch * x, -y])


def _polygon(steps: NDArray[np.int64]) -> str:
    x, y, *rest = steps.ravel().tolist()
    return f"M{x} {y}l{' '.join(map(str, rest)).replace(' -', '-') or '0 0'}z"


def _dot(centre: NDArray[np.int64], radius: int) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{centre[0] - radius} {centre[1]}{arc} {2 * radius} 0{arc} {-2 * radius} 0z"
