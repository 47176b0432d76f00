import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from sddist.design.block import Block, add_by, effective_size
from tests.numerics.problems import problem


def test_values_of_any_shape_are_summed_by_label():
    random = np.random.default_rng(0)
    label, weight = random.integers(4, size=30), random.random(30)
    for shape in (30,), (30, 0), (30, 2, 3):
        values, expected = random.normal(size=shape), np.zeros((6, *shape[1:]))
        np.add.at(expected, label, (values.T * weight).T)
        assert_allclose(add_by(label, values, 6, weight), expected)


def test_equal_weights_are_worth_their_rows_and_unequal_ones_fewer():
    totals, squares = np.array([[3 * 2, 1 + 3, 0], [3 * 4, 1 + 9, 0]], float)
    assert_allclose(effective_size(totals, squares), [3, 1.6, 0])


def test_a_cell_goes_with_its_last_row():
    rows = problem(0, size=9).rows
    block = Block(rows, np.array([2, 5, 7]), np.array([0, 3, 5, 9]), count=np.arange(9.0))
    kept = block.where(np.isin(np.arange(9), [0, 2, 8]))
    assert kept.cells.tolist() == [2, 7] and kept.bounds.tolist() == [0, 2, 3]
    assert_array_equal(kept.rows.numeric, rows.numeric[kept.count.astype(int)])
