"""One group against the reference over the whole table: raw, within location, and adjusted.

The three steps are one estimator. `raw` has all rows in one place and no features;
`within_location` has the locations that hold both groups as places; `adjusted` adds the features.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from sddist.columns import interval
from sddist.design.algebra import times
from sddist.design.block import Block, Rowset, add_by
from sddist.design.hashing import hash_columns
from sddist.design.records import FEWEST_UNITS, Inventory
from sddist.design.units import UnitSums
from sddist.inference.overall.common_odds_ratio import (
    PLACE_RIDGE,
    SIGN,
    Model,
    Solution,
    place_scores,
    row_factors,
    solve,
)
from sddist.inference.significance import margin
from sddist.inference.survey.variance import Sampling, corrected, stratum_factors, unit_variance
from sddist.inference.survey.weights import squared_weights
from sddist.notices import Notice
from sddist.numerics.arrays import concatenate
from sddist.numerics.rows import Floats, Integers, Rows

# Squared standard errors. The second saves passes over the table: its last step is still taken.
EXACT, CLOSE = 1e-14, 0.02
# A place's reference counts as at least this much of a row, or one all but certain row that
# surprises would outweigh thousands.
LEAST_REFERENCE = 0.25


class Overall(NamedTuple):
    steps: list[dict[str, Any]]  # rows of the overall table
    # The variance of a sum over locations, over the sum of their variances. Units that cross
    # locations move it from 1.
    cross_location_design_effect: float
    coefficients: Floats  # (terms,): an unused first entry, then the adjusted step's slopes
    periods: list[dict[str, Any]]  # rows of the periods table
    trend: dict[str, Any]  # the summary's common trend
    warnings: list[Notice]

    @property
    def crossing(self) -> float:
        return self.cross_location_design_effect


def estimate_overall(
    rows: Rowset, inventory: Inventory, anchor: Floats, sampling: Sampling
) -> list[Overall]:
    """Return the figures of each compared group. anchor: (terms,), where the slopes start."""
    sums = concatenate(rows.each(_cell_sums)) if sampling.is_weighted else _cell_counts(inventory)
    collapsed = _collapsed(sums)
    weight = np.zeros((inventory.rows.size, 2))
    weight[collapsed.cells.repeat(np.diff(collapsed.bounds)), collapsed.rows.outcome] = (
        collapsed.weight
    )
    weight = weight.reshape(*inventory.rows.shape, 2)
    groups = range(1, len(inventory.groups))
    return [_one_group(rows, collapsed, weight, g, inventory, anchor, sampling) for g in groups]


def _one_group(
    rows: Rowset,
    collapsed: Block,
    weight: Floats,
    group: int,
    inventory: Inventory,
    anchor: Floats,
    sampling: Sampling,
) -> Overall:
    weight, counts = weight[:, [0, group]], inventory.rows[:, [0, group]]
    anyone, both = counts.any(1), counts.all(1)
    # Only a variance across units needs to see the rows of a model without features.
    plain = rows if sampling.has_units else collapsed
    steps: list[dict[str, Any]] = []
    crossing, coefficients = 1.0, anchor

    def add(step: str, used: Any, figures: dict[str, Any]) -> None:
        sizes = {"rows": counts[used].sum(), "locations": used.sum()}
        steps.append({"step": step, **figures, **sizes})

    def start(place: Integers, weight: Floats) -> Model:
        rate = (weight[:, 0, 1].sum() + 1e-9) / (weight[:, 0].sum() + 2e-9)
        levels = np.full(len(weight), special.logit(rate).clip(-10, 10))
        return Model(group, len(inventory.groups), place, levels, np.zeros(1))

    raw = within = adjusted = dict[str, Any]()
    if counts.any(0).all():
        whole = weight.sum(0, keepdims=True)
        solution = solve(collapsed, start(np.where(anyone, 0, -1), whole), EXACT)
        raw, _ = _figures(plain, solution, whole, counts.sum()[None], sampling)
    if both.any():
        weight, sizes = weight[both], counts[both].sum(1)
        if inventory.units is not None:
            units = inventory.units[both, group - 1]
            sizes = np.where(units < FEWEST_UNITS, units, sizes)
        solution = solve(collapsed, start(np.where(both, both.cumsum() - 1, -1), weight), EXACT)
        within, influences = adjusted, _ = _figures(plain, solution, weight, sizes, sampling)
        if len(anchor) > 1:
            model, gamma = solution.model, solution.model.parameters[0].clip(-10, 10)
            centre = anchor[0] - gamma * weight[:, 1].sum() / weight.sum()
            levels = model.levels - model.levels.mean() + centre
            model = replace(model, levels=levels, parameters=np.r_[gamma, anchor[1:]])
            solution = solve(rows, model, CLOSE)
            adjusted, influences = _figures(rows, solution, weight, sizes, sampling)
            coefficients = solution.model.parameters + solution.step
        if inventory.units is not None:
            crossing = _crossing(rows, influences, sampling)
    add("raw", anyone, raw)
    add("within_location", both, within)
    add("adjusted", both, adjusted)
    return Overall(steps, crossing, coefficients, [], {}, [])


class Influences(NamedTuple):
    """How each row moves gamma and the gap. Tables are by label: (places, 2, 2, ...)."""

    model: Model
    directions: Floats  # (terms, 2): each moves by direction' U
    along: Floats  # times paired direction' z
    opposite: Floats  # (..., 2): times paired
    normaliser: Floats  # (..., 2): times variance
    of_residual: Floats  # the gap alone
    leverage: Floats  # times a row's curvature
    information: Floats  # times curvature

    def of(self, block: Block) -> tuple[Block, Floats]:
        """Return the rows that count, and their two influences and their information: (rows, 3)."""
        terms = self.model.terms(block)
        label, block, variance = terms.label(terms.side), terms.block, terms.variance()
        residual, curvature = terms.residual_and_curvature()
        values = np.empty((3, len(block)))
        for k, (value, direction) in enumerate(zip(values, self.directions.T, strict=False)):
            along = times(block.rows, np.r_[0, direction[1:]]) + direction[0] * (label >> 1 & 1)
            value[:] = self.along.take(label) * along - self.opposite[..., k].take(label)
            value *= terms.paired
            value -= variance * self.normaliser[..., k].take(label)
        leverage = curvature * self.leverage.take(label)
        leverage /= 1 if block.count is None else block.count
        values[1] += residual * self.of_residual.take(label) / np.sqrt(1 - leverage.clip(0, 0.5))
        values[2] = curvature * self.information.take(label)
        return block, values.T


def _figures(
    rows: Rowset, solution: Solution, weight: Floats, sizes: Integers, sampling: Sampling
) -> tuple[dict[str, Any], Influences]:
    """Return a step's row. Its gap standardises the reference to the group, place by place.

        gap = sum over places of (A_g B_r - A_r B_g) / V_r, over the group's weight

    On each side, A sums w (1 - pi) over events, B sums w pi over non-events, and V sums
    w pi (1 - pi). In a large place A_r = B_r = V_r, which leaves the group's sum of w (y - pi).
    In a tiny one it still has mean zero where there is no gap. Without features it is the group's
    events less those that the reference's rate gives it.

    weight: (places, 2, 2). sizes: (places,), in independent rows or units.
    """
    model, totals, inverse, step, _ = solution
    gamma, of_side, variance = model.parameters[0], weight.sum(2), totals.variance
    one_row = variance.sum(1) * np.minimum(of_side[:, 0] / of_side.sum(1), 1 / sizes)
    reference = np.maximum(variance[:, 0], LEAST_REFERENCE * one_row) * of_side[:, 1].sum()
    of_residual = np.column_stack([-variance[:, 1], variance[:, 0]]) / reference[:, None]
    means = totals.paired.sum(2) / totals.paired.sum(2)[..., :1]
    derivative = -(of_residual * variance)[:, 1] @ (means[:, 1] - means[:, 0])  # in beta
    (b_r, a_r), (b_g, a_g) = totals.paired[..., 0].transpose(1, 2, 0)
    gap = ((a_g * b_r - a_r * b_g) / reference).sum() + derivative @ step

    # Linearised in the rows' weights (Binder 1983). Comparing within a place uses up one row.
    directions = np.column_stack([inverse[0], inverse @ derivative])
    bessel = np.sqrt(sizes / np.maximum(sizes - 1, 1))[:, None, None] * np.ones((2, 2))
    opposite = (totals.a_and_b(gamma)[1] @ directions)[:, None, ::-1]
    normaliser = place_scores(totals, gamma) @ directions / variance.sum(1)[:, None]
    curvature = totals.curvature
    influences = Influences(
        model,
        directions,
        bessel * SIGN * row_factors(totals, gamma),
        (bessel * SIGN * totals.factors(gamma))[..., None] * opposite,
        bessel[..., None] * normaliser[:, None, None],
        of_residual[..., None].repeat(2, 2),
        (1 / (curvature.sum(1) + PLACE_RIDGE)).repeat(4),
        ((curvature[:, ::-1] / curvature.sum(1)[:, None]) ** 2).repeat(2),
    )
    margins = margin(*_variances(rows, influences, sampling))[:, None] * [0, -1, 1]
    # Unless some pairs go each way, the odds ratio is zero or infinite.
    is_finite = ((weight[:, 0, ::-1] * weight[:, 1]).sum(0) > 0).all()
    odds_ratio = np.exp((gamma + step[0] + margins[0]).clip(-50, 50)) if is_finite else [np.nan] * 3
    rate = weight[:, 1, 1].sum() / of_side[:, 1].sum()
    figures = {"rate_group": rate, "rate_expected": rate - gap}
    figures |= zip(interval("odds_ratio"), odds_ratio, strict=True)
    figures |= zip(interval("gap"), (gap + margins[1]).clip(-1, 1), strict=True)
    return figures, influences


def _variances(rows: Rowset, influences: Influences, sampling: Sampling) -> tuple[Floats, float]:
    """Return the variances of gamma and of the gap, and their degrees of freedom."""
    if not sampling.has_units:
        return np.sum(rows.each(partial(_squares, influences)), 0), np.inf
    moments = rows.by_unit(partial(_by_unit, influences), stratum_factors(sampling.drawn))
    covariance, freedom = corrected(unit_variance(moments, 1, sampling.drawn), sampling)
    return np.diag(covariance[0]).clip(0), float(freedom[0])


def _crossing(rows: Rowset, influences: Influences, sampling: Sampling) -> float:
    moments = rows.by_unit(
        partial(_whole_and_split, influences), np.ones_like(sampling.drawn, float)
    )
    whole, split = (moments.squares[moments.total == total, 0, 0].sum() for total in (0, 1))
    return float(whole / split) if whole > split else 1.0


def _squares(influences: Influences, block: Block) -> Floats:
    block, values = influences.of(block)
    squares: Floats = (values.T[:2] ** 2 / (1 if block.count is None else block.count)).sum(1)
    return squares


def _by_unit(influences: Influences, block: Block) -> UnitSums:
    block, values = influences.of(block)
    return block.unit_sums(0, values)


def _whole_and_split(influences: Influences, block: Block) -> UnitSums:
    """Return two totals: one of units as they are, and one of units cut at locations' borders."""
    block, values = influences.of(block)
    whole = block.unit_sums(0, values[:, :1])
    location = (block.cells // influences.model.groups).repeat(np.diff(block.bounds))
    split = hash_columns([whole.unit, location], len(block), 0)
    return concatenate([whole, whole._replace(total=whole.total + 1, unit=split)])


class _CellSums(NamedTuple):
    label: Integers  # 2 cell + outcome
    weight: Floats
    squares: Floats


def _cell_sums(block: Block) -> _CellSums:
    label = (2 * np.arange(len(block.cells))).repeat(np.diff(block.bounds)) + block.rows.outcome
    weight, squares = add_by(label, block.weight), add_by(label, squared_weights(block))
    own = np.flatnonzero(weight)
    return _CellSums(2 * block.cells[own // 2] + own % 2, weight[own], squares[own])


def _cell_counts(inventory: Inventory) -> _CellSums:
    """Without weights, the sums need no pass over the rows."""
    counts = np.stack([inventory.rows - inventory.events, inventory.events], -1).ravel() * 1.0
    label = np.flatnonzero(counts)
    return _CellSums(label, counts[label], counts[label])


def _collapsed(sums: _CellSums) -> Block:
    """Make one record of each cell's events and one of its non-events, with Kish's (1965) count."""
    labels, label = np.unique(sums.label, return_inverse=True)
    weight, squares = add_by(label, sums.weight), add_by(label, sums.squares)
    cells, starts = np.unique(labels // 2, return_index=True)
    nothing, outcome = np.zeros((len(labels), 0)), (labels % 2).astype(np.uint8)
    rows = Rows(nothing, nothing.astype(np.uint16), outcome, weight, np.ones_like(outcome), 0, 1)
    return Block(rows, cells, np.r_[starts, len(labels)], weight**2 / squares)
