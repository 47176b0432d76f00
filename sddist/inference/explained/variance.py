"""The variance of each feature's part, which is the sum of two.

Other rows would have had other features: that is the variance of the case mix. They would also have
had other outcomes, and so given another risk: that is the variance of the fit, by the delta method.
Both are sums of the records' influences, so units and strata count as they do elsewhere.
"""

import numpy as np

from sddist.adjustment.shapes import with_numeric
from sddist.design.algebra import gram, sums_by, times
from sddist.design.block import add_by, effective_size
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.design.units import UnitSums, moments_of
from sddist.inference.estimator.shared import possible_mean
from sddist.inference.explained.pairs import Pairs
from sddist.inference.explained.risks import Risks
from sddist.inference.explained.walk import Walk
from sddist.inference.survey import Sampling, corrected, stratum_factors, unit_variance
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Integers, Rows

WORKING_RIDGE = 0.05  # finite, though wide, where two features say the same
INTERCEPT_RIDGE = 1.0  # as a place's intercept is held in the fit, which bounds a tiny one's pull


def variance_of_parts(
    records: Records,
    place: Integers,
    risks: Risks,
    pairs: Pairs,
    walk: Walk,
    sampling: Sampling,
    sampled_share: float,
) -> tuple[Floats, float]:
    """Return (features,), and the degrees of freedom. sampled_share: of the table's rows.

    The case mix's is the variance of a mean that is clustered in two ways, by each pair's two rows
    (Cameron, Gelbach and Miller 2011). A sum over the rows counts every pair's own square twice,
    where it should count once.
    """
    count, _ = counts_and_weights(records)
    # A record enters the sample whole, so its rows are independent only as far as all records do.
    independent_rows = 1 / (sampled_share / count + 1 - sampled_share)
    if records.unit is not None:
        count = independent_rows = np.ones_like(count)

    deviations = (walk.changes - walk.changes.mean(0)) / len(pairs.group)
    influences = add_by(pairs.group, deviations, len(place))
    influences += add_by(pairs.reference, deviations, len(place))
    by_rows, dof = _of_sum(influences, records, independent_rows, sampling)
    times_counted = 1 / independent_rows[pairs.group] + 1 / independent_rows[pairs.reference]
    of_case_mix = np.maximum(by_rows + (1 - times_counted) @ deviations**2, by_rows / 2)
    influences = _influences_on_fit(records, place, risks, pairs, walk)
    of_fit, _ = _of_sum(influences, records, count, sampling)
    return of_case_mix + of_fit, dof


def _influences_on_fit(
    records: Records, place: Integers, risks: Risks, pairs: Pairs, walk: Walk
) -> Floats:
    """Return how each record's outcome moves each part: (records, features).

        influence = w (y - p) ((z - mean z)' H^-1 D + L / the place's information)

    z holds the working terms, whose mean and information H are taken within places. L is a part's
    derivative in a place's intercept, and D that in z's coefficients, with the place's rate held.
    """
    rows, owners = _working_terms(records, risks)
    terms, places = len(owners), int(place[-1]) + 1
    link = rows.link
    chance = possible_mean(link, link.mean(risks.log_odds))
    curvature = rows.sample_weight * link.curvature(chance)
    sums = sums_by(rows, curvature, place, places, terms)
    means = sums / sums[:, :1]
    information = gram(rows, curvature, terms) - sums.T @ means + WORKING_RIDGE * np.eye(terms)

    # At a feature's step its own terms change, and the others are taken to be halfway.
    before, after = (link.curvature(risk) / len(risk) for risk in (walk.before, walk.after))
    slope, rise = (after + before) / 2, after - before
    group, reference = pick(rows, pairs.group), pick(rows, pairs.reference)
    derivative = owners * (_cross(group, slope, terms) - _cross(reference, slope, terms))
    derivative += (_cross(group, rise, terms) + _cross(reference, rise, terms)) / 2
    nonlinear_term, group_term = rows.numeric.shape[1] - 1, rows.numeric.shape[1]
    derivative[nonlinear_term] += (slope * walk.nonlinear_steps).sum(0)
    derivative[group_term] = 0  # the risk is the reference's all the way
    by_intercept = add_by(place[pairs.group], rise, places)

    direction = np.linalg.solve(information, derivative - means.T @ by_intercept)
    of_place = by_intercept / (sums[:, :1] + INTERCEPT_RIDGE) - means @ direction
    residual = rows.sample_weight * (rows.outcome - chance)
    return residual[:, None] * (times(rows, direction) + of_place[place])


def _working_terms(records: Records, risks: Risks) -> tuple[Rows, Floats]:
    """Return the rows in terms that stand in for the fit, and whose each is: (terms, features).

    After the numbers come their squares, the nonlinear part, and the group. The squares stand for
    the freedom of a flexible risk, since a curve is what a difference in spread acts through.
    """
    rows, owners = risks.rows, risks.function.owners
    numbers = rows.numeric.shape[1]
    curved = numbers if len(risks.function.of_nonlinear) else 0
    squares = rows.numeric[:, :curved] ** 2
    numeric = np.column_stack([rows.numeric, squares, risks.nonlinear, records.group > 0])
    more_owners = np.pad(owners[1 : 1 + curved], ((0, 2), (0, 0)))
    return with_numeric(rows, numeric), np.insert(owners, [1 + numbers], more_owners, axis=0)


def _of_sum(
    influences: Floats, records: Records, independent_rows: Floats, sampling: Sampling
) -> tuple[Floats, float]:
    """Return the variance of each column's sum, and the degrees of freedom."""
    count, weight = counts_and_weights(records)
    if not sampling.has_units:
        sides = (records.group > 0).astype(np.int64)
        effective_rows = effective_size(add_by(sides, weight), add_by(sides, weight**2 / count))
        return (1 / independent_rows) @ influences**2, max(effective_rows.min() - 1, 1)
    size = len(weight)
    unit = np.arange(size, dtype=np.uint64) if records.unit is None else records.unit
    stratum = np.zeros(size, np.int32) if records.stratum is None else records.stratum
    values = np.column_stack(
        [influences / np.sqrt(independent_rows)[:, None], weight * (records.group > 0)]
    )
    sums = UnitSums(np.zeros(size, np.int64), unit, stratum, values)
    moments = moments_of(sums, factors=stratum_factors(sampling.drawn))
    covariance, dof = corrected(unit_variance(moments, 1, sampling.drawn), sampling)
    return np.diag(covariance[0]).clip(0), float(dof[0])


def _cross(rows: Rows, values: Floats, terms: int) -> Floats:
    """Return X' values: (terms, k)."""
    product = np.zeros((terms, values.shape[1]))
    for codes in rows.codes.T:
        product += add_by(codes.astype(np.int64), values, terms)
    product[0] = values.sum(0)
    product[1 : 1 + rows.numeric.shape[1]] = rows.numeric.T @ values
    return product
