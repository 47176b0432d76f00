"""Weighting the records for follow-up that ended before the horizon."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sddist.adjustment.censoring import add_risk_sets, learn_censoring
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import Sampler, counts_and_weights
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.engine.sampling import draw_sample
from sddist.notices import Notice
from sddist.notices import adjustment as notices


class FollowedUp(NamedTuple):
    """The table without its lost rows, for which the others now stand."""

    pieces: list[Lazy]
    inventory: Inventory  # with the new mean weight
    sample: Records
    warnings: list[Notice]


def follow_up(
    pieces: Sequence[Lazy], inventory: Inventory, sample: Records, seed: int, runner: Runner
) -> FollowedUp:
    """sample: of these pieces, with the lost rows."""
    model, converged = learn_censoring(sample, inventory)
    sets = runner.compute(tree(add_risk_sets, [task(model.risk_sets, piece) for piece in pieces]))
    chances = constant(model.log_chances(sets, inventory.mean_weight))
    weighted = runner.persist([task(model.weighted, piece, chances) for piece in pieces])
    total = runner.compute(tree(_add, [task(_total_weight, piece) for piece in weighted]))
    inventory = replace(inventory, mean_weight=total / inventory.rows.sum())
    sampler = Sampler.of(inventory, Encoding.of(inventory), seed)
    sample = draw_sample(weighted, sampler, inventory, runner)
    warnings = [] if converged else [notices.follow_up_unconverged()]
    return FollowedUp(weighted, inventory, sample, warnings)


def _total_weight(records: Records) -> float:
    return float(counts_and_weights(records)[1].sum())


def _add(*parts: float) -> float:
    return sum(parts)
