import numpy as np
import pytest

from sddist.numerics.roots import increasing_root


def test_roots_are_found_where_newton_alone_would_diverge():
    roots = np.random.default_rng(0).uniform(-20, 20, 200)

    def arctangent(x):
        return np.arctan(x - roots), 1 / (1 + (x - roots) ** 2)

    assert np.allclose(increasing_root(arctangent, 0 * roots, -50, 50), roots, rtol=0, atol=1e-6)


def test_a_root_outside_the_bracket_gives_its_nearest_end():
    found = increasing_root(lambda x: (x - [-9, 9], np.ones(2)), np.zeros(2), -1, 1)
    assert np.allclose(found, [-1, 1], atol=1e-5)


def test_a_failure_is_not_silent():
    with pytest.raises(FloatingPointError, match="did not converge"):
        increasing_root(lambda x: (x * np.nan, x), np.zeros(1), -1, 1)
