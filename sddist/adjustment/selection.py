"""Forward selection of terms whose coefficients differ between locations.

A candidate's score in a location is U, with variance V. Where no location needs the term,

    Q = sum over locations of U^2 / (V + ridge)

is about a scaled chi-square (Satterthwaite 1946). Q finds a shape that many locations have a little
of, and its largest part finds one that a single location has. The ridge quiets a location that has
little information, where one surprising event would otherwise look like a shape.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from sddist.numerics.rows import Floats

RIDGE = 2.0


class Scores(NamedTuple):
    score: Floats  # (locations, candidates): U
    covariance: Floats  # (locations, candidates, candidates), with V on the diagonal

    @property
    def variance(self) -> Floats:
        return self.covariance.diagonal(0, 1, 2).clip(0)

    def given(self, taken: int) -> "Scores":
        """Return the scores that would be left once every location had fitted one candidate."""
        with_taken = self.covariance[:, :, taken]
        regression = with_taken / (self.variance[:, taken, None] + 1e-6)
        score = self.score - regression * self.score[:, taken, None]
        return Scores(score, self.covariance - regression[:, :, None] * with_taken[:, None])


def select(scores: Scores, first_alpha: float, later_alpha: float, most: int) -> list[int]:
    """Take the strongest significant candidate, until none is left or `most` are taken.

    The alphas are the chances of taking one by mistake, at the first step and at each later one.
    """
    taken: list[int] = []
    while len(taken) < most:
        excess, p_value = _test(scores)
        is_significant = p_value * len(p_value) < (later_alpha if taken else first_alpha)
        if not is_significant.any():
            break
        best = int(np.argmax(np.where(is_significant, excess.round(4), -np.inf)))
        taken.append(best)
        scores = scores.given(best)
    return taken


def _test(scores: Scores) -> tuple[Floats, Floats]:
    """Return each candidate's Q less its mean, and the two tests' p-value by Bonferroni."""
    parts = scores.score**2 / (scores.variance + RIDGE)
    means = scores.variance / (scores.variance + RIDGE) + 1e-12
    # A scale under 1 would undo the ridge.
    degrees_of_freedom = np.maximum(means.sum(0), 1)
    of_sum = special.chdtrc(degrees_of_freedom, parts.sum(0))
    of_largest = len(parts) * special.chdtrc(1, parts.max(0))
    return (parts - means).sum(0), 2 * np.minimum(of_sum, of_largest)
