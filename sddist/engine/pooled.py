"""The pooled stage: a look at a sample, then the fits that all locations share."""

from collections.abc import Sequence

import numpy as np

from sddist.design.block import WHOLE_TABLE, Block, each_column, join
from sddist.design.diagnostics import determining_features
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.design.whitening import whiten
from sddist.engine.graph import Lazy, task, tree
from sddist.engine.runner import Runner
from sddist.engine.spread import across
from sddist.model import base
from sddist.model.checkpoints import Checkpoints
from sddist.model.findings import Models, from_arrays, to_arrays
from sddist.numerics.rows import Floats, Integers, Rows
from sddist.spec.method import Method

STAGE = "base"
Sample = tuple[Rows, Integers]  # with each row's cell


def fit_pooled(
    blocks: Sequence[Lazy],
    inventory: Inventory,
    encoding: Encoding,
    method: Method,
    runner: Runner,
    checkpoints: Checkpoints,
) -> tuple[base.Pooled, list[str]]:
    """Return the pooled fits, and warnings about the features."""
    for saved in checkpoints.load(STAGE):
        restored = base.Pooled(
            whiten(saved["moments"]), saved["anchor"], from_arrays(Models, saved)
        )
        return restored, saved["warnings"].tolist()

    rows, terms = int(inventory.rows.sum()), len(encoding.terms)
    look = task(
        _look, _sample(blocks, rows, terms), encoding=encoding, groups=len(inventory.groups)
    )
    warnings = runner.compute(look)
    start = rough_start(blocks, rows, terms, runner)
    pooled = base.fit_pooled(across(blocks, runner)(WHOLE_TABLE), rows, start, method)
    own = {"moments": pooled.whitening.moments, "anchor": pooled.anchor}
    checkpoints.save(STAGE, {**own, **to_arrays(pooled.base), "warnings": np.array(warnings, str)})
    return pooled, warnings


def rough_start(blocks: Sequence[Lazy], rows: int, terms: int, runner: Runner) -> Floats:
    rough = runner.compute(task(_rough_fit, _sample(blocks, rows, terms), terms=terms))
    return base.polish(across(blocks, runner)(WHOLE_TABLE), *rough)


def _sample(blocks: Sequence[Lazy], rows: int, terms: int) -> Lazy:
    stride = base.sample_stride(rows, terms)
    return tree(_join, [task(_thin, block, stride=stride) for block in blocks])


def _thin(block: Block, stride: int) -> Sample:
    cell = block.cells[np.searchsorted(block.bounds, np.arange(0, len(block), stride), "right") - 1]
    return each_column(lambda column: column[::stride].copy(), block.rows), cell


def _join(*samples: Sample) -> Sample:
    return join(*(rows for rows, _ in samples)), np.concatenate([cell for _, cell in samples])


def _look(sample: Sample, encoding: Encoding, groups: int) -> list[str]:
    rows, cell = sample
    return determining_features(rows, cell % groups, encoding)


def _rough_fit(sample: Sample, terms: int) -> tuple[Floats, Floats]:
    return base.rough_fit(sample[0], terms)
