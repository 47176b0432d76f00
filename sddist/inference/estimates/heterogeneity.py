"""Tests of whether the locations differ at all, after Cochran's (1954) Q."""

from functools import partial

import numpy as np

from sddist.inference.constants import ALLOWANCE, CROWDING, LEAST_INFORMATION
from sddist.inference.estimates.chunks import Map, chunks
from sddist.inference.evidence.gap_likelihood import GapLikelihood
from sddist.inference.likelihoods import Likelihoods, Local, find_mode
from sddist.inference.significance import upper_tail
from sddist.numerics.arrays import pick
from sddist.numerics.matrices import quadratic, trace, with_ridge
from sddist.numerics.rows import Floats


def parameters_differ(likelihoods: Likelihoods, typical_p: Floats) -> float:
    """Test one value everywhere, by Q and by the most extreme location, joined by Bonferroni.

        Q = sum of U^2 / (I + c),    Var Q = sum of (2 I^2 + I) / (I + c)^2

    U and I are a location's score and information at the common value, and c is LEAST_INFORMATION.
    The second term of the variance is a Poisson count's, and matters where events are few. Q is
    taken as the scaled chi-squared with its mean and variance. It is NaN for a lone location.
    """
    function, count = likelihoods.function(), len(typical_p)

    def of_all(value: Floats) -> Local:
        parts = function(np.broadcast_to(value, (count, 1)))
        return Local(*(part.sum(0, keepdims=True) for part in parts))

    _, score, information = function(np.full((count, 1), find_mode(of_all, np.zeros(1))))
    information = information.clip(0)
    informed = np.count_nonzero(information > 1e-9)
    if informed < 2:
        return np.nan
    left_free = 1 - information / information.sum()  # by fitting the common value
    weight = 1 / (information + LEAST_INFORMATION)
    mean = (weight * information * left_free).sum()
    variance = (weight**2 * (2 * information**2 + information) * left_free).sum()
    scale = variance / (2 * mean)
    of_q = upper_tail((weight * score**2).sum() / ALLOWANCE / scale, mean / scale)
    return float(min(2 * of_q, 2 * informed * typical_p.min(), 1.0))


def gaps_differ(gaps: GapLikelihood, freedom: Floats, each: Map) -> list[float]:
    """Return two p-values of one gap everywhere: by the sum of Q_i, and by the most extreme.

        r_i = b_i - I_i m,    m = (sum of I)^-1 sum of b,    Q_i = r_i' (I_i + c)^-1 r_i

    Q_i is discounted where the terms are many for the rows. freedom: (n,), of the variances.
    """
    count, size = gaps.diagonal.shape
    if count < 2:
        return []
    parts = [pick(gaps, cut) for cut in chunks(count, size**2)]
    informations, vectors = zip(*each(_summed, parts), strict=True)
    covariance = np.linalg.inv(np.sum(informations, 0) + 1e-6 * np.eye(size))
    departures = each(partial(_departures, covariance @ np.sum(vectors, 0), covariance), parts)
    statistic, directions = map(np.concatenate, zip(*departures, strict=True))
    slopes = (gaps.diagonal[:, 1:] > 1e-3).sum(1)
    statistic = statistic / (1 + CROWDING * slopes / (gaps.diagonal[:, 0] + 1e-12))

    # With fewer rows than terms a gap has next to no information, and its Q is rounding alone.
    of_sum = upper_tail(statistic.sum() / ALLOWANCE, directions.sum().clip(1))
    of_extreme = count * upper_tail(statistic, directions.clip(1), freedom).min()
    return [float(of_sum), float(of_extreme)]


def _unrotated(gaps: GapLikelihood) -> tuple[Floats, Floats]:
    """Return I and b. Each of the two passes builds them anew, so that only a chunk's are held."""
    first_row = np.column_stack([gaps.diagonal[:, 0], gaps.coupling])
    both = gaps.rotate_back(np.stack([first_row, gaps.information_vector], 1))
    return gaps.full_matrices(both[:, 0], gaps.diagonal[:, 1:]), both[:, 1]


def _summed(gaps: GapLikelihood) -> tuple[Floats, Floats]:
    information, vector = _unrotated(gaps)
    return information.sum(0), vector.sum(0)


def _departures(common: Floats, covariance: Floats, gaps: GapLikelihood) -> tuple[Floats, Floats]:
    """Return Q_i, and its expectation under no difference. Each is (n,).

    E Q_i = tr(W (I - I C I)) = tr(W I) - tr(C (I - c W I)),    W = (I + c)^-1

    C is m's covariance. W I = 1 - c W needs no product.
    """
    information, vector = _unrotated(gaps)
    weighting = np.linalg.inv(with_ridge(information, LEAST_INFORMATION))
    informed = np.eye(len(common)) - LEAST_INFORMATION * weighting
    of_fit = np.tensordot(information - LEAST_INFORMATION * informed, covariance)
    return quadratic(vector - information @ common, weighting), trace(informed) - of_fit
