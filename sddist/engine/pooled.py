"""The pooled fit: first on every so-many-th row, then by map-reduce."""

from collections.abc import Sequence

import numpy as np

from sddist.checkpoints import Checkpoints
from sddist.design import pooled
from sddist.design.block import WHOLE_TABLE, Block
from sddist.design.whitening import whiten
from sddist.engine.graph import task, together
from sddist.engine.spread import Spread
from sddist.numerics.arrays import concatenate, each_array
from sddist.numerics.rows import Floats, Rows


def fit_pooled(
    rows: Spread,
    records: int,
    terms: int,
    checkpoints: Checkpoints,
    stage: str = "pooled",
    shared_terms: Sequence[int] = (),
) -> pooled.Pooled:
    for saved in checkpoints.load(stage):
        whitening = whiten(saved["moments"], shared_terms)
        return pooled.Pooled(whitening, saved["anchor"], bool(saved["converged"]))
    start = rough_start(rows, records, terms)
    fit = pooled.fit_pooled(rows.select(WHOLE_TABLE), start, shared_terms)
    arrays = {"moments": fit.whitening.moments, "anchor": fit.anchor}
    checkpoints.save(stage, arrays | {"converged": np.array(fit.converged)})
    return fit


def rough_start(rows: Spread, records: int, terms: int) -> Floats:
    stride = pooled.sample_stride(records, terms)
    sample = task(
        concatenate, together([task(_thin, block, stride=stride) for block in rows.blocks])
    )
    rough = rows.runner.compute(task(pooled.rough_fit, sample, terms=terms))
    return pooled.polish(rows.select(WHOLE_TABLE), *rough)


def _thin(block: Block, stride: int) -> Rows:
    return each_array(lambda column: column[::stride].copy(), block.rows)
