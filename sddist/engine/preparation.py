"""The stage that learns the adjustment from the sample, before the records are partitioned."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.own_shapes import choose_own_shapes
from sddist.adjustment.risk import MOST_TREES
from sddist.adjustment.score import HeldOut, learn_score
from sddist.adjustment.terms import Adjustment
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import QUANTILE_ROWS, Sampler, effective_weights
from sddist.engine.runner import Runner
from sddist.inference.estimates.chunks import elsewhere
from sddist.notices import Notice
from sddist.notices import adjustment as notices
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Rows
from sddist.spec.method import Method

PLAIN_GAIN = 4.0  # standard errors of held-out loss, for --adjust linear to warn of a misfit
TREES_TO_WARN = 8  # a misfit that plain shows in the first few
NAMED_SHARE = 0.05  # of the misfit, for a feature to be named


class Prepared(NamedTuple):
    sample: Records
    adjustment: Adjustment | None  # None if the paper's terms serve as they are
    held_out: HeldOut | None
    warnings: list[Notice]

    @property
    def shared_terms(self) -> tuple[int, ...]:
        return self.adjustment.shared_terms if self.adjustment else ()

    def first_rows(self, encoding: Encoding, records: int = QUANTILE_ROWS) -> tuple[Records, Rows]:
        """Return so many records of the sample, and the same in the terms of the gaps' fits."""
        first = pick(self.sample, slice(records))
        return first, (self.adjustment or Adjustment(encoding)).sample_rows(first)

    def to_json(self) -> dict[str, Any]:
        names = "none", "linear", "flexible"
        score = self.adjustment.score if self.adjustment else None
        return {
            "held_out_loss": {name: getattr(self.held_out, name, None) for name in names},
            "risk_score": score is not None,
            "trees": score.trees if score else 0,
            "own_shapes": len(self.adjustment.own_shapes) if self.adjustment else 0,
        }


def prepare(
    sample: Records, inventory: Inventory, encoding: Encoding, method: Method, runner: Runner
) -> Prepared:
    linear = Adjustment(encoding, len(inventory.periods))
    if not encoding.features or encoding.mean_amount is not None:
        return Prepared(sample, linear if linear.changes_terms else None, None, [])
    winsoriser = Winsoriser.of(sample, inventory, encoding)
    flexible = replace(linear, winsoriser=winsoriser)
    rows = flexible.linear_rows(sample)._replace(sample_weight=effective_weights(sample))
    sampler = Sampler.of(inventory, encoding, method.seed)
    in_second_half = elsewhere(runner.map, sampler.in_second_half, sample)
    trees = TREES_TO_WARN if method.adjust == "linear" else MOST_TREES
    learned = learn_score(sample, rows, in_second_half, encoding, linear.periods, runner.map, trees)
    flexible = replace(flexible, score=learned.score)

    chosen, warnings = linear, []
    if method.adjust == "linear":
        if learned.held_out and learned.held_out.gain > PLAIN_GAIN:
            warnings.append(notices.lines_misfit(_misfit_features(flexible, sample)))
    else:
        own = elsewhere(runner.map, choose_own_shapes, flexible, sample)
        flexible = replace(flexible, own_shapes=own.shapes)
        if flexible.nonlinear_terms or winsoriser.is_needed:
            chosen = flexible
        if not (learned.converged and own.converged):
            warnings.append(notices.risk_unconverged())
    return Prepared(sample, chosen if chosen.changes_terms else None, learned.held_out, warnings)


def _misfit_features(flexible: Adjustment, sample: Records) -> list[str]:
    """Name the features that the risk score rests on most."""
    importances = flexible.importances(sample, np.ones(1))
    first, *others = sorted(importances, key=lambda name: -importances[name])
    least = NAMED_SHARE * sum(importances.values())
    return [first, *(name for name in others if importances[name] >= least)]
