"""Shapes on the globe as SVG paths, whose total size is bounded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sddist.output.maps.geojson import Feature

Points = NDArray[np.float64]  # (points, 2)
Mask = NDArray[np.bool_]  # (points,)

FINEST_GRID = 8000  # steps across the frame
COARSEST_GRID = 250
MOST_POINTS = 250_000  # about 1.5 MB of paths
DOT = 1 / 120  # a Point's radius, as a share of the frame
LAND_DEGREES = 2  # shapes in the same or in touching cells of this size are one land
MAINLAND_SHARE = 0.75  # of the framed shapes, or no land counts as outlying
MOST_INSETS = 6
LEAST_ENLARGEMENT = 1.25  # what insets must gain the mainland, to be worth moving them
INSET_SIZE, INSET_MARGIN = 0.22, 0.02  # as shares of the mainland's longer side


def outlines(features: Sequence[Feature], framed: Sequence[bool]) -> list[str]:
    """Return each feature's path, on a plane that is fitted to the `framed` ones.

    Points are snapped to a grid, which thins them and leaves no sliver between neighbours.
    """
    rings = [ring for feature in features for ring in feature.rings]
    sizes = np.array([len(ring) for ring in rings])
    owner = np.arange(len(features)).repeat([len(each.rings) for each in features]).repeat(sizes)
    is_framed = np.asarray(framed)
    in_frame = is_framed[owner]
    points = _laid_out(np.concatenate(rings), owner, is_framed)
    points = (points - points[in_frame].min(0)) / (_extent(points[in_frame]) or 1)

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


def _laid_out(degrees: Points, owner: NDArray[np.intp], is_framed: Mask) -> Points:
    """Project every point. A few far lands, such as Alaska and Hawaii, go below the mainland.

    `owner` is each point's feature, and `is_framed` has an entry for each feature.
    """
    radians, in_frame = np.radians(degrees), is_framed[owner]
    whole = _project(radians, in_frame)
    lands = _lands(degrees, owner)
    shapes_in = np.bincount(lands[is_framed])
    mainland, *outlying = np.argsort(-shapes_in, kind="stable")[: np.count_nonzero(shapes_in)]
    if len(outlying) > MOST_INSETS or shapes_in[mainland] < MAINLAND_SHARE * shapes_in.sum():
        return whole
    on_mainland = in_frame & (lands[owner] == mainland)
    if _extent(whole[in_frame]) <= LEAST_ENLARGEMENT * _extent(whole[on_mainland]):
        return whole

    points = _project(radians, on_mainland)
    main = points[on_mainland]
    largest, margin = INSET_SIZE * _extent(main), INSET_MARGIN * _extent(main)
    left = main[:, 0].min()
    for land in outlying:
        own = lands[owner] == land
        inset = _project(radians[own], in_frame[own])
        inset -= inset[in_frame[own]].min(0)
        inset *= largest / max(largest, _extent(inset[in_frame[own]]))
        right = left + inset[in_frame[own], 0].max()
        is_above = (main[:, 0] > left - margin) & (main[:, 0] < right + margin)
        top = main[is_above, 1].max(initial=np.median(main[:, 1])) + margin
        points[own] = inset + np.array([left, top])
        left = right + 2 * margin
    return points


def _lands(degrees: Points, owner: NDArray[np.intp]) -> NDArray[np.intp]:
    """Number each feature by the land that it belongs to: the features that lie near each other."""
    from scipy.sparse import csr_array  # slow to import, and only a map needs them
    from scipy.sparse.csgraph import connected_components

    around = 360 // LAND_DEGREES
    column, row = ((degrees + np.array([180, 90])) // LAND_DEGREES).astype(np.intp).T
    # A point marks the four corners of its cell, so that points in touching cells share one.
    corners = [(row + up) * around + (column + east) % around for up in (0, 1) for east in (0, 1)]
    # The graph's nodes are the features, and after them the corners.
    count = owner.max() + 1
    edges = np.tile(owner, 4), count + np.concatenate(corners)
    graph = csr_array((np.ones(4 * len(owner)), edges), shape=(edges[1].max() + 1,) * 2)
    _, lands = connected_components(graph, directed=False)
    return np.asarray(lands[:count], np.intp)


def _extent(points: Points) -> float:
    return float(np.ptp(points, axis=0).max())


def _project(radians: Points, in_frame: Mask) -> Points:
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
