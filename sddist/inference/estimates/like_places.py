"""What like places show: a ridge regression of the locations' parameters on what describes them.

    centre_i = b_0 + sum over descriptors of b[column of i] value of i

A number has one column, and a category one for each level. The columns of a descriptor share a
normal prior, whose variance is learned, so one that says nothing costs next to nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from sddist.design.records import Peer
from sddist.inference.constants import ODDS_RATIO_RIDGE, SHARED_VARIANCE
from sddist.numerics.rows import Floats, Integers

# A descriptor's variance is guessed at this, and the guess counts as one more of its columns.
GUESSED_VARIANCE = 0.1**2
LEAST_SHARE = 1e-12  # of what is known of a centre, that the other locations have


class Centres(NamedTuple):
    """Each location's centre as the other locations imply it. Each is (n,)."""

    mean: Floats
    variance: Floats


class Descriptors(NamedTuple):
    """The first descriptor is the intercept."""

    column: Integers  # (n, descriptors)
    value: Floats  # (n, descriptors)
    intercept_variance: float = SHARED_VARIANCE

    @classmethod
    def none(cls, count: int) -> Self:
        """The intercept alone, under a prior too weak to pull it."""
        return cls(np.zeros((count, 1), np.int64), np.ones((count, 1)), 1 / ODDS_RATIO_RIDGE)

    @classmethod
    def of(cls, rows: Integers, peers: Sequence[Peer], location: Integers) -> Self:
        """Small places are often unlike large ones, so size and the group's share always count.

        rows: (n, 2), of the reference and the group. location: (n,), an index into the peers.
        """
        numbers = [rows.sum(1), rows[:, 1] / rows.sum(1)]
        numbers += [peer.values[location] for peer in peers if peer.values is not None]
        categories = [peer.levels[location] for peer in peers if peer.levels is not None]
        categories += [np.isnan(values) for values in numbers if np.isnan(values).any()]

        ones = np.ones(len(rows))
        levels = [np.zeros(len(rows), np.int64)] * (1 + len(numbers))
        levels += [np.unique(category, return_inverse=True)[1] for category in categories]
        widths = np.max(levels, axis=1) + 1
        values = [ones, *map(_normal_scores, numbers), *[ones] * len(categories)]
        return cls(np.column_stack(levels) + np.cumsum(widths) - widths, np.column_stack(values))

    def first_variances(self) -> Floats:
        variances: Floats = np.r_[
            self.intercept_variance, np.full(self.column.shape[1] - 1, GUESSED_VARIANCE)
        ]
        return variances

    def regress(
        self, vector: Floats, precision: Floats, variances: Floats
    ) -> tuple[Centres, Floats]:
        """Return the centres, and a better estimate of the descriptors' variances.

            b = C Z' h,    C = (Z' diag(p) Z + diag(1 / variance))^-1,    v_i = z_i' C z_i
            centre_i = (z_i' b - v_i h_i) / (1 - v_i p_i)

        vector, precision: (n,), h and p: what each location says of its centre.
        """
        count, width = self.column.shape
        starts = width * np.arange(count + 1)
        design = sparse.csr_array((self.value.ravel(), self.column.ravel(), starts))
        descriptor = np.zeros(design.shape[1], np.int64)
        descriptor[self.column] = np.arange(width)

        information = (design.T @ (design * precision[:, None])).toarray()
        covariance = np.linalg.inv(information + np.diag(1 / variances[descriptor]))
        coefficients = covariance @ (design.T @ vector)
        pairs = covariance[self.column[:, :, None], self.column[:, None]]
        with_own = np.einsum("ni,nij,nj->n", self.value, pairs, self.value)
        of_others = (1 - with_own * precision).clip(LEAST_SHARE)
        mean = (design @ coefficients - with_own * vector) / of_others

        # MacKay's (1992) update: the squared coefficients, over how many the data determine.
        determined = np.bincount(descriptor, 1 - covariance.diagonal() / variances[descriptor])
        learned = (np.bincount(descriptor, coefficients**2) + GUESSED_VARIANCE) / (determined + 1)
        return Centres(mean, with_own / of_others), np.r_[self.intercept_variance, learned[1:]]


def _normal_scores(values: Floats) -> Floats:
    """Replace numbers by the normal quantiles of their ranks, so that no outlier steers the fit."""
    ranks = pd.Series(values, dtype="float32").rank()
    return np.nan_to_num(special.ndtri((ranks.to_numpy(float) - 0.5) / max(ranks.count(), 1)))
