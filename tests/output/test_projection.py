import re

import numpy as np

from tests.output.results import shapes_of, squares


def boxes(document):
    """Return each shape's (left, top, right, bottom), as shares of the frame's longer side."""
    names = [feature["properties"]["name"] for feature in document["features"]]
    outlines = shapes_of(document, names)["outline"]
    corners = [
        np.array(re.findall(r"-?\d+", path), float).reshape(-1, 2).cumsum(0) for path in outlines
    ]
    found = np.array([[*points.min(0), *points.max(0)] for points in corners])
    return found / found.max()


def with_island(count, west):
    mainland = squares([f"main {number}" for number in range(count)])
    mainland["features"] += squares(["island"], west=west)["features"]
    return mainland


def test_a_far_island_goes_below_the_mainland_which_fills_the_frame():
    *mainland, island = boxes(with_island(600, west=-50))
    left, _, right, _ = np.array(mainland).T
    assert right.max() - left.min() > 0.98
    above = [box for box in mainland if box[0] < island[2] and box[2] > island[0]]
    assert island[1] > max(box[3] for box in above)


def test_a_near_island_and_lands_of_like_size_stay_where_they_are():
    for document in (with_island(600, west=-8), with_island(2, west=-50)):
        *mainland, island = boxes(document)
        assert island[2] < min(box[0] for box in mainland)
