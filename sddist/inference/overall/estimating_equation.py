"""Mantel and Haenszel's (1959) estimating equation, extended to features.

An intercept for each tiny stratum would bias the odds ratio. So each event is set against each
non-event of its stratum, with weights that are blind to which of the two rows had the event. With
z = (g design, x), and sums within a stratum:

    a = w (1 - pi) exp(-g gap / 2) for events,    b = w pi exp(g gap / 2) for non-events
    U = sum over strata and their pairs of a b (z_event - z_non-event) / N
    J = sum over strata and their pairs of a b (z_event - z_non-event)^2 / (2 N) = -E(dU)

U has mean zero whatever the intercepts are. The sums over pairs follow from sums over rows: with
A and B the sums of a and b, m_a and m_b the means of z under them, and d = m_a - m_b, a stratum has

    U = A B d / N
    J = (B/N (sum a z z' - A m_a m_a') + A/N (sum b z z' - B m_b m_b') + A B d d' / N) / 2

A worker finishes the strata that it holds whole. Only the others' sums of z reach the driver.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.design.algebra import gram, sums_by
from sddist.inference.overall.strata import Subsets
from sddist.inference.overall.stratified_rows import Batch, StratifiedRows
from sddist.inference.overall.working_model import (
    Model,
    PartialSums,
    StratumSums,
    partial_sums,
    row_values,
    whole_sums,
)
from sddist.numerics.arrays import concatenate, each_array, pick
from sddist.numerics.rows import Floats, Integers


class Equation(NamedTuple):
    """Sums over strata. The parameters are the gap's coefficients and then the slopes."""

    score: Floats  # (parameters,): U
    jacobian: Floats  # (parameters, parameters): J
    # (slopes,): how the group's expected events grow with each slope. It is the sum of the group's
    # w pi (1 - pi), times its mean x less the reference's.
    case_mix: Floats
    weighted_terms: Floats  # (terms,): the sum of w |y - pi| x, with x's leading 1


class _TermSums(NamedTuple):
    """What `_finish` needs of some strata."""

    strata: Integers
    surprise: Floats  # (strata, 2, 2, terms): the sum of w |y - pi| x
    variance: Floats  # (strata, 2)


class _Summary(NamedTuple):
    finished: Equation
    unfinished: _TermSums
    sums: PartialSums


def evaluate(
    rows: StratifiedRows, model: Model, last_factors: Floats, jacobian: Floats | None
) -> tuple[Equation, StratumSums]:
    """Return the equation at a model, in one pass.

    last_factors: (strata, 2), the `pair_factors` of the round before. A worker that holds only part
    of a stratum cannot know today's, so J takes these there. U is exact.
    jacobian: one that still serves, which saves the costly sums of x x'.
    """
    summary = rows.reduce(partial(_summarise, model, last_factors, jacobian is None), _combine)
    equation = summary.finished
    if len(summary.unfinished.strata):
        strata, entry = np.unique(summary.unfinished.strata, return_inverse=True)
        terms = each_array(Subsets(entry, len(strata)).total, summary.unfinished)
        rest = _finish(model, terms._replace(strata=strata), last_factors[strata])
        equation = each_array(np.add, equation, rest)
    if jacobian is not None:
        equation = equation._replace(jacobian=jacobian)
    return equation, whole_sums(summary.sums, rows.strata.size)


def pair_factors(sums: StratumSums, tilt: Floats) -> Floats:
    """Return (strata, 2): A / N, which multiplies a non-event's b, and B / N for an event's a."""
    tilted = sums.surprise * tilt
    by_outcome = tilted[:, 0] + tilted[:, 1]
    return by_outcome[:, ::-1] / sums.normaliser[:, None]


def _summarise(model: Model, last_factors: Floats, needs_squares: bool, batch: Batch) -> _Summary:
    rows, label, terms = batch.records.rows, batch.records.label, len(model.slopes) + 1
    values = row_values(model, batch)
    part = partial_sums(batch, values)
    surprise = sums_by(rows, values.surprise, label, 4 * len(batch.strata), terms)
    term_sums = _TermSums(batch.strata, surprise.reshape(-1, 2, 2, terms), part.sums.variance)

    tilt = model.tilt(batch.strata)
    factors = pair_factors(part.sums, tilt)
    factors[batch.may_be_cut] = last_factors[batch.strata[batch.may_be_cut]]
    is_whole = ~batch.may_be_cut
    finished = _finish(model, pick(term_sums, is_whole), factors[is_whole])

    if needs_squares:  # the one part of J that the strata's sums of x do not give
        row_weight = values.surprise * batch.spread(tilt * factors[:, None])
        squares = np.pad(gram(rows, row_weight, terms)[1:, 1:], (len(model.gap_coefficients), 0))
        finished = finished._replace(jacobian=finished.jacobian + squares / 2)
    return _Summary(finished, pick(term_sums, batch.may_be_cut), part)


def _combine(summaries: Sequence[_Summary]) -> _Summary:
    finished, unfinished, sums = zip(*summaries, strict=True)
    total = each_array(lambda *arrays: np.sum(arrays, 0), *finished)
    return _Summary(total, concatenate(unfinished), concatenate(sums))


def _finish(model: Model, sums: _TermSums, factors: Floats) -> Equation:
    """Return the part of the equation that whole strata make, but for J's sums of x x'."""
    design, gaps = model.design[sums.strata], len(model.gap_coefficients)
    tilted = sums.surprise * model.tilt(sums.strata)[..., None]
    in_group, in_both = tilted[:, 1], tilted[:, 0] + tilted[:, 1]  # (strata, outcomes, terms)
    design_sums = in_group[..., :1] * design[:, None]
    mass = in_both[..., 0]  # B and A
    means = np.concatenate([design_sums, in_both[..., 1:]], 2) / np.maximum(mass, 1e-300)[..., None]

    pair_mass = mass[:, 0] * mass[:, 1] / (sums.variance[:, 0] + sums.variance[:, 1])
    difference = means[:, 1] - means[:, 0]
    between = _weighted_squares(difference, pair_mass)
    centring = _weighted_squares(means.reshape(-1, means.shape[2]), (factors * mass).ravel())
    of_group = np.einsum("sy,syt->st", factors, in_group)
    gap_by_gap = _weighted_squares(design, of_group[:, 0])
    gap_by_slope = design.T @ of_group[:, 1:]
    squares = np.zeros_like(between)
    squares[:gaps] = np.hstack([gap_by_gap, gap_by_slope])
    squares[gaps:, :gaps] = gap_by_slope.T

    by_side = sums.surprise[:, :, 0] + sums.surprise[:, :, 1]
    side_means = by_side[..., 1:] / by_side[..., :1]
    return Equation(
        score=pair_mass @ difference,
        jacobian=(squares - centring + between) / 2,
        case_mix=sums.variance[:, 1] @ (side_means[:, 1] - side_means[:, 0]),
        weighted_terms=by_side.sum((0, 1)),
    )


def _weighted_squares(vectors: Floats, weights: Floats) -> Floats:
    return (vectors * weights[:, None]).T @ vectors
