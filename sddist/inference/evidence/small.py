"""The evidence of comparisons with too few rows, or units, for a model of their own.

They take the slopes that all locations share. A misfit in those is small beside their noise.
"""

from functools import partial

import numpy as np

from sddist.design.block import Block, Rowset
from sddist.design.locations import Locations
from sddist.design.units import UnitSums
from sddist.inference.evidence import odds
from sddist.inference.evidence.conditional import adder
from sddist.inference.evidence.odds import Dispersion, OddsEvidence, Parameter
from sddist.inference.evidence.pairs import cells_of
from sddist.inference.evidence.risk_table import StratumTotals, tabulate_risks
from sddist.inference.survey.variance import Sampling
from sddist.numerics.rows import Floats, Integers


def weigh_small(
    rows: Rowset, batch: Locations, pooled: Floats, sampling: Sampling, times: Floats
) -> OddsEvidence:
    """pooled: (compared groups, p), each one's model. times: (periods,), from 0 to 1."""
    location, group, cells = cells_of(batch)
    zero = np.zeros(len(location))
    table = tabulate_risks(rows, cells, np.stack([pooled[group - 1]] * 2))
    scale = _weight_scale(table.strata, len(location))
    if sampling.has_units:
        scale = np.maximum(scale, _unit_scale(rows, cells, sampling))
    found = odds.stratum_likelihoods(table, scale, zero)
    known = Dispersion(zero + 1, zero + np.inf)
    level = odds.level_of(found, known, zero)
    trend = odds.trend_of(found, times, level.own.mode, known) if len(times) else Parameter.none()
    return odds.odds_evidence(location, group, table.strata, level, trend)


def _weight_scale(strata: StratumTotals, count: int) -> Floats:
    """Return the weight that is worth one row, (2, n): the larger of two estimates.

        Kish's:      s = sum w^2 / sum w
        by outcome:  s_1 (1 - rate) + s_0 rate,    s_y being Kish's among the rows with outcome y

    The second holds where events were sampled. Alone, it would be fooled by one heavy row.
    """
    add = adder(strata.comparison, count)
    weight, squares = (
        add(sums.reshape(-1, 4)).reshape(-1, 2, 2)
        for sums in (strata.weight, strata.squared_weight)
    )
    kish = squares.sum(2) / weight.sum(2)
    of_outcome = np.divide(squares, weight, out=np.zeros_like(weight), where=weight > 0)
    by_outcome = (of_outcome * weight[..., ::-1]).sum(2) / weight.sum(2)
    scale: Floats = np.maximum(kish, by_outcome).T
    return scale


def _unit_scale(rows: Rowset, cells: Integers, sampling: Sampling) -> Floats:
    """Count each unit as one row, which is safe however alike its rows are: (2, n)."""
    distinct, position = np.unique(cells.ravel(), return_inverse=True)
    moments = rows.by_unit(partial(_weights, distinct), np.ones(len(sampling.drawn)))
    squares = np.bincount(moments.total, moments.squares[:, 0, 0])
    weight = np.bincount(moments.strata.total, moments.strata.values[:, 0])
    return (squares / weight)[position].reshape(cells.shape)


def _weights(cells: Integers, block: Block) -> UnitSums:
    block, cell = block.among(cells)
    return block.unit_sums(0, block.weight[:, None])._replace(total=cell)
