import numpy as np

from sddist.numerics.kernels.bins import BINS, add_histograms, find_bins


def test_bins_are_numpys():
    random = np.random.default_rng(0)
    numeric = random.normal(size=(5000, 2)).round(2)
    numeric[:3, 1] = np.nan, -1e300, 1e300
    edges, bins = np.sort(numeric[3 : BINS + 2, 1]), np.empty(5000, np.uint8)
    find_bins(edges, numeric, 1, bins)
    assert (bins == np.searchsorted(edges, numeric[:, 1])).all()


def test_histograms_are_numpys():
    random = np.random.default_rng(0)
    bins, node = random.integers(BINS, size=(3, 900), dtype=np.uint8), random.integers(4, size=900)
    values, (found, expected) = random.random((2, 900)), np.zeros((2, 4, 3, BINS, 2))
    add_histograms(bins, node, *values, found)
    for feature, column in enumerate(bins):
        np.add.at(expected, (node, feature, column), values.T)
    assert np.allclose(found, expected)
