"""What is learned from the records before they are partitioned: weights and the adjustment."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.censoring import Censoring, RiskSets
from sddist.adjustment.shapes import Binning
from sddist.adjustment.terms import PLAIN, Adjustment, HeldOut, learn_adjustment
from sddist.adjustment.winsorising import ENOUGH, Winsoriser
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import Sampler, counts_and_weights, each_field
from sddist.engine.graph import Lazy, constant, task, tree
from sddist.engine.runner import Runner
from sddist.engine.sampling import draw_sample
from sddist.notices import Notice
from sddist.notices import model as notices
from sddist.numerics.rows import Rows
from sddist.spec.method import Method


class Prepared(NamedTuple):
    sample: Records
    adjustment: Adjustment | None  # None if the paper's terms serve as they are
    held_out: HeldOut | None
    warnings: list[Notice]

    @property
    def shared_terms(self) -> tuple[int, ...]:
        return self.adjustment.shared_terms if self.adjustment else ()

    def first_rows(self, encoding: Encoding) -> tuple[Records, Rows]:
        """Return some of the sample, and the same in the terms that the gaps are fitted in."""
        some = each_field(lambda field: field[:ENOUGH], [self.sample])
        terms = encoding.standardise(some.numeric), encoding.codes(some)
        rows = Rows(*terms, some.outcome, np.zeros(0), np.ones_like(some.outcome), *encoding.dense)
        return some, self.adjustment.rows(some, rows) if self.adjustment else rows

    def to_json(self) -> dict[str, Any]:
        names = "none", "linear", "flexible"
        models = self.adjustment.models if self.adjustment else ()
        return {
            "held_out_loss": {name: getattr(self.held_out, name, None) for name in names},
            "risk_score": bool(models),
            "trees": sum(len(model.forest.leaves) for model in models),
        }


def prepare(
    sample: Records, inventory: Inventory, encoding: Encoding, method: Method, runner: Runner
) -> Prepared:
    sampler = Sampler.of(inventory, encoding, method.seed)
    winsoriser, periods = Winsoriser.of(sample, inventory, encoding), len(inventory.periods)
    linear = None
    if periods > 1:
        binning = Binning.of(sample.numeric, encoding)
        linear = Adjustment(sampler, winsoriser, binning, is_fenced=False, periods=periods)
    if not encoding.features:
        return Prepared(sample, linear, None, [])
    with ThreadPoolExecutor(runner.own_threads) as pool:
        adjustment, held_out = learn_adjustment(sample, sampler, winsoriser, periods, pool.map)
    warnings: list[Notice] = []
    if method.adjust == "flexible" and adjustment.changes_terms:
        return Prepared(sample, replace(adjustment, periods=periods), held_out, warnings)
    if held_out and held_out.gain > PLAIN:
        warnings.append(notices.lines_misfit(adjustment.misfit_features(sample)))
    return Prepared(sample, linear, held_out, warnings)


def weight_for_censoring(
    pieces: Sequence[Lazy], inventory: Inventory, encoding: Encoding, method: Method, runner: Runner
) -> tuple[Inventory, list[Lazy]]:
    """Return the pieces without their lost rows, and the inventory with the new mean weight."""
    sample = draw_sample(pieces, Sampler.of(inventory, encoding, method.seed), inventory, runner)
    model = Censoring.of(
        sample, encoding, Winsoriser.of(sample, inventory, encoding), inventory.rows.shape
    )
    totals = np.zeros((2, inventory.rows.size, len(model.times)))

    def receive(sets: RiskSets) -> None:
        totals[:, sets.cells] += sets.lost, sets.at_risk

    runner.each([task(model.risk_sets, piece) for piece in pieces], receive)
    lost, at_risk = totals.reshape(2, *inventory.rows.shape, -1)
    chances = constant(model.log_chances(lost, at_risk, inventory.mean_weight))
    weighted = runner.persist([task(model.weighted, piece, chances) for piece in pieces])
    total = runner.compute(tree(_add, [task(_total_weight, piece) for piece in weighted]))
    return replace(inventory, mean_weight=total / inventory.rows.sum()), weighted


def _total_weight(records: Records) -> float:
    return float(counts_and_weights(records)[1].sum())


def _add(*parts: float) -> float:
    return sum(parts)
