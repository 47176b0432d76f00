"""False-discovery rates, and the test of whether locations differ at all."""

from functools import partial

import numpy as np
from scipy import special

from sddist.model.chunks import Map, chunks
from sddist.model.findings import Gaps, pick
from sddist.model.posterior import full_matrices, turn_back
from sddist.numerics.rows import Floats

FAINT = 1.0  # directions with less information than this count for less
# With few events, noise runs up to 7% over its normal approximation. Many locations would turn that
# into a finding, so they must vary by a tenth more than noise. Below that, an order means little.
ALLOWANCE = 1.1


def chi_squared_tail(statistic: Floats, freedom: Floats) -> Floats:
    return np.where(freedom > 0, special.chdtrc(np.maximum(freedom, 1e-9), statistic.clip(0)), 1.0)


def benjamini_hochberg(p: Floats) -> Floats:
    order = np.argsort(-p)
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def heterogeneity(gaps: Gaps, each: Map) -> float:
    """Return the p-value of "every location has the same gap".

    Three tests share it, by Bonferroni: Cochran's Q on the whole gap, Q on the level, and the most
    extreme location. Each finds differences that the other two would miss.
    """
    count, size = gaps.score.shape
    if count < 2:
        return np.nan
    parts = [pick(gaps, some) for some in chunks(gaps)]
    informations, scores = zip(*each(_summed, parts), strict=True)
    inverse = np.linalg.inv(np.sum(informations, 0) + 1e-6 * np.eye(size))
    departures = each(partial(_departures, inverse @ np.sum(scores, 0), inverse), parts)
    statistic, freedom, level = map(np.concatenate, zip(*departures, strict=True))

    totals = np.r_[statistic.sum(), level.sum()] / ALLOWANCE
    overall = chi_squared_tail(totals, np.r_[freedom.sum(), count - 1])
    extreme = count * chi_squared_tail(statistic, freedom).min()
    return float(min(3 * min(*overall, extreme), 1.0))


def _information_and_score(gaps: Gaps) -> tuple[Floats, Floats]:
    """Each of the two passes builds these anew, so that no more than a chunk's are held."""
    first_row = np.column_stack([gaps.diagonal[:, 0], gaps.coupling])
    first_row, score = turn_back(gaps, np.stack([first_row, gaps.score], 1)).transpose(1, 0, 2)
    return full_matrices(gaps, first_row, gaps.diagonal[:, 1:]), score


def _summed(gaps: Gaps) -> tuple[Floats, Floats]:
    information, score = _information_and_score(gaps)
    return information.sum(0), score.sum(0)


def _departures(common: Floats, covariance: Floats, gaps: Gaps) -> tuple[Floats, Floats, Floats]:
    """Return each location's term of Q, its degrees of freedom, and its term of the level's Q."""
    information, score = _information_and_score(gaps)
    rest = score - information @ common
    variance = information - information @ covariance @ information
    weighting = np.linalg.inv(information + FAINT * np.eye(len(common)))
    return (
        (rest[:, None] @ weighting @ rest[:, :, None]).ravel(),
        np.einsum("lij,lij->l", weighting, variance),
        rest[:, 0] ** 2 / (information[:, 0, 0] + 1e-12),
    )
