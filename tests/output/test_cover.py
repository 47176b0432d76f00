"""Which small cells are set aside, on bare counts."""

import numpy as np
import pytest

from sddist.output.suppression import cover
from sddist.output.suppression.counts import Threshold

THRESHOLD = Threshold(11)
ORDINARY = [(400, 120, 300, 90)] * 5
SMALL = [(400, 120, 40, 2 + n % 8) for n in range(12)]
SMALL_REFERENCE = [cell[2:] + cell[:2] for cell in SMALL]


def set_aside(cells, threshold=THRESHOLD):
    """Each location has the rows and the events of the reference, and then of each group."""
    counts = np.array(ORDINARY + cells)[..., None]
    aside = cover.uncovered(counts[:, ::2], counts[:, 1::2], threshold)
    return (np.flatnonzero(aside.any((1, 2))) - len(ORDINARY)).tolist()


@pytest.mark.parametrize(
    ("cells", "aside"),
    [
        ([], []),
        (SMALL[:9], range(9)),  # few enough to rerun
        (SMALL, []),
        (SMALL_REFERENCE, []),
        ([*SMALL, (400, 3, 300, 90)], [12]),  # one group's counts do not cover another's
        ([*SMALL, (0, 0, 40, 2)], [12]),  # the raw rate less the paired one would give it
        ([*SMALL, *[(0, 0, 40, 2)] * 2], []),
        ([*SMALL_REFERENCE, (40, 5, 9000, 2000)], [12]),  # it outweighs the rest
        ([(400, 120, 40, 1)] * 12, range(12)),  # only one choice makes their sum
        ([(400, 120, 40, 10)] * 12, range(12)),
        ([(400, 120, 2 + n % 8, 0) for n in range(12)] + SMALL[:1], [12]),  # zeros are shown
    ],
)
def test_a_small_cell_is_pooled_only_among_others_like_it(cells, aside):
    assert set_aside(cells) == list(aside)


def test_a_table_that_can_be_rebuilt_needs_more_small_counts():
    threshold = Threshold(11, can_be_rebuilt=True)
    assert len(set_aside(SMALL * 3, threshold)) == 36
    assert set_aside(SMALL * 4, threshold) == []


def test_a_mean_of_few_people_is_small_and_a_mean_with_few_zeros_is_not():
    cells = [(400, 397, 300, 300), (400, 400, 6, 6), (400, 400, 300, 4)]
    assert set_aside(cells, Threshold(11, is_amount=True)) == [1, 2]


def test_the_precision_is_that_of_least_squares_on_the_sums_and_the_shown_totals():
    random = np.random.default_rng(0)
    rows = random.integers(11, 90, (9, 3, 2))
    totals = np.array([30] * 5 + [4] * 4)  # the last four are hidden
    found = cover._precision(rows, 0, np.ones((9, 2), bool), totals, THRESHOLD)

    sums = cover._weights_in_sums(rows, 0, THRESHOLD).reshape(18, -1)
    shown = np.eye(9)[:5].repeat(2, axis=1)
    prior = np.eye(18) + 1e8 * shown.T @ shown
    before = np.diag(np.linalg.inv(prior))
    after = np.diag(np.linalg.inv(prior + sums @ sums.T / cover.RESOLUTION))
    precision = (before / after - 1).reshape(9, 2)
    np.testing.assert_allclose(found[:5], precision[:5], rtol=1e-4)
    assert (found[5:] > precision[5:] - 1e-4).all()  # their totals may be told better still


def test_a_lone_hidden_total_is_not_covered_by_series_whose_totals_are_shown():
    rows = np.full((13, 2, 2), 50)
    events = np.full((13, 2, 2), 20)
    events[:, 1] = [[5, 9]] * 12 + [[4, 3]]
    aside = cover.uncovered(rows, events, THRESHOLD)
    assert np.argwhere(aside).tolist() == [[12, 1, 0], [12, 1, 1]]
