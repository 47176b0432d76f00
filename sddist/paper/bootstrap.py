"""The paper's section 5.2: what `sdd` would be if both data sets came from one source."""

import numpy as np
import pandas as pd

from sddist.design.block import WHOLE_TABLE, Block, one_range_each
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Floats, Integers, Rows
from sddist.paper import fits
from sddist.spec.method import Method

# sdd often sits exactly at its cap, so a tie within this must count as "at least as large".
ROUNDING = 1e-8


def null_sdd(pool: Rows, sizes: Integers, start: Floats, method: Method, replicate: int) -> float:
    """Draw both sets from the pooled rows, with replacement, and repeat every fit on them."""
    random = np.random.default_rng([method.seed, replicate])
    sets = [_resample(pool, size, random) for size in sizes]
    both = np.arange(2)
    block = Block(concatenate(sets), both, np.cumsum([0, *(len(rows.outcome) for rows in sets)]))
    base = fits.fit_bases(block.select(WHOLE_TABLE), both[:1], sizes.sum()[None], start, method)
    evaluate = block.select(one_range_each(both))
    _, kept, _ = fits.fit_cells(evaluate, both, both, sizes, base.coefficients[[0, 0]], method)
    return float(np.linalg.norm(kept.coefficients[0] - kept.coefficients[1]))


def with_significance(ranking: pd.DataFrame, null: list[float]) -> pd.DataFrame:
    """Add p = (1 + the replicates at least as large as `sdd`) / (1 + the replicates)."""
    sdd = ranking["sdd"].iloc[0]
    as_large = sum(distance >= sdd - ROUNDING for distance in null)
    return ranking.assign(sdd_p_value=np.nan if np.isnan(sdd) else (1 + as_large) / (1 + len(null)))


def _resample(pool: Rows, size: int, random: np.random.Generator) -> Rows:
    # Repeats become weights, so that no row is both trained on and held out.
    repeats = np.bincount(
        random.integers(len(pool.outcome), size=size), minlength=len(pool.outcome)
    )
    weighted = pool._replace(
        sample_weight=repeats * (pool.sample_weight if len(pool.sample_weight) else 1.0)
    )
    return pick(weighted, repeats > 0)
