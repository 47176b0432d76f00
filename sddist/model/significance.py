"""False-discovery rates, and the test of whether locations differ at all."""

import numpy as np
from scipy import special

from sddist.model.findings import Gaps
from sddist.model.posterior import turn_back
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


def heterogeneity(gaps: Gaps) -> float:
    """Return the p-value of "every location has the same gap".

    Three tests share it, by Bonferroni: Cochran's Q on the whole gap, Q on the level, and the most
    extreme location. Each finds differences that the other two would miss.
    """
    count, size = gaps.score.shape
    if count < 2:
        return np.nan
    information = np.empty((count, size, size))
    information[:, 1:, 1:] = (gaps.axes * gaps.diagonal[:, None, 1:]) @ gaps.axes.mT
    first_row = np.column_stack([gaps.diagonal[:, 0], gaps.coupling])
    first_row, score = turn_back(gaps, np.stack([first_row, gaps.score], 1)).transpose(1, 0, 2)
    information[:, 0] = information[:, :, 0] = first_row

    inverse = np.linalg.inv(information.sum(0) + 1e-6 * np.eye(size))
    rest = score - information @ (inverse @ score.sum(0))
    variance = information - information @ inverse @ information
    weighting = np.linalg.inv(information + FAINT * np.eye(size))
    statistic = (rest[:, None] @ weighting @ rest[:, :, None]).ravel()
    freedom = np.einsum("lij,lij->l", weighting, variance)

    level = (rest[:, 0] ** 2 / (first_row[:, 0] + 1e-12)).sum()
    totals = np.r_[statistic.sum(), level] / ALLOWANCE
    overall = chi_squared_tail(totals, np.r_[freedom.sum(), count - 1])
    extreme = count * chi_squared_tail(statistic, freedom).min()
    return float(min(3 * min(*overall, extreme), 1.0))
