"""The E-value, against VanderWeele and Ding's (2017) worked examples and their bound."""

import numpy as np
import pytest

from sddist.inference.estimator.gap import Interval, e_value, e_value_limit


def test_the_published_examples():
    # Infant deaths without breastfeeding: 3.9 (1.8 to 8.7). Leukaemia with it: 0.80 (0.71 to 0.91).
    assert e_value([3.9, 0.80]) == pytest.approx([7.26, 1.81], abs=0.005)
    assert e_value_limit(Interval(None, [1.8, 0.71], [8.7, 0.91])) == pytest.approx(
        [3.0, 1.43], abs=0.005
    )


def test_a_confounder_of_that_strength_can_just_make_the_rate_ratio():
    ratio = np.geomspace(1, 50, 20)
    strength = e_value(ratio)
    assert np.allclose(strength**2 / (2 * strength - 1), ratio)
    assert np.allclose(e_value(1 / ratio), strength)


def test_the_edges():
    assert e_value_limit(Interval(None, [0.5, 0.0], [2.0, np.inf])).tolist() == [1, 1]
    assert np.isnan(e_value([0, np.inf, np.nan, -1])).all()
    assert np.isnan(e_value_limit(Interval(np.nan, np.nan, np.nan)))
