"""The stage that learns the adjustment from the sample, before the records are partitioned."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.own_shapes import Chosen, choose_common_shapes, choose_own_shapes
from sddist.adjustment.score import MOST_TREES, HeldOut, learn_score
from sddist.adjustment.terms import Adjustment
from sddist.adjustment.training import Training
from sddist.adjustment.winsorising import Winsoriser
from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, Records
from sddist.design.sample import QUANTILE_ROWS, Sampler, counts_and_weights, scarcer_rows
from sddist.engine.runner import Runner
from sddist.notices import Notice
from sddist.notices import adjustment as notices
from sddist.numerics.arrays import pick
from sddist.numerics.chunks import as_task
from sddist.numerics.rows import Rows
from sddist.spec.method import Method

# With fewer rows, or fewer of the scarcer outcome, what random halves teach hangs on the seed. So
# small a table has no risk score, and its shapes are chosen by tests on all of its rows.
FEWEST_ROWS_TO_SCORE, FEWEST_EVENTS_TO_SCORE = 10_000, 1000
PLAIN_GAIN = 4.0  # standard errors of held-out loss, for --adjust linear to warn of a misfit
TREES_TO_WARN = 8  # a misfit that plain shows in the first few
NAMED_SHARE = 0.05  # of the misfit, for a feature to be named


class Prepared(NamedTuple):
    sample: Records
    adjustment: Adjustment | None  # None if the paper's terms serve as they are
    held_out: HeldOut | None
    warnings: list[Notice]
    common_shapes: int = 0  # the first so many of the adjustment's shapes

    @property
    def shared_terms(self) -> tuple[int, ...]:
        return self.adjustment.shared_terms if self.adjustment else ()

    def first_rows(self, encoding: Encoding, records: int = QUANTILE_ROWS) -> tuple[Records, Rows]:
        """Return so many records of the sample, and the same in the terms of the gaps' fits."""
        first = pick(self.sample, slice(records))
        return first, (self.adjustment or Adjustment(encoding)).sample_rows(first)

    def to_json(self) -> dict[str, Any]:
        """Say what was really done. Trees and the score's shapes are those of both halves."""
        names, used = ("none", "linear", "flexible"), self.adjustment
        score = used.score if used else None
        return {
            "held_out_loss": {name: getattr(self.held_out, name, None) for name in names},
            "risk_score": score is not None,
            "trees": score.trees if score else 0,
            "score_shapes": score.shapes if score else 0,
            "own_shapes": len(used.own_shapes) if used else 0,
            "common_shapes": self.common_shapes,
            "winsorised": bool(used and used.winsoriser),
        }


def prepare(
    sample: Records, inventory: Inventory, encoding: Encoding, method: Method, runner: Runner
) -> Prepared:
    linear = Adjustment(encoding, len(inventory.periods))
    unadjusted = linear if linear.changes_terms else None
    count, _ = counts_and_weights(sample)
    events = scarcer_rows(count.sum(), count @ sample.outcome, encoding.link)
    if not encoding.features or not events:
        return Prepared(sample, unadjusted, None, [])
    winsoriser = Winsoriser.of(sample, inventory, encoding)
    flexible, terms = replace(linear, winsoriser=winsoriser), len(encoding.terms)
    rows = flexible.linear_rows(sample)
    training = as_task(runner.map, Training.of, sample, rows, terms, linear.periods)
    sampler = Sampler.of(inventory, encoding, method.seed)
    learn = partial(learn_score, training, sampler, linear.periods, runner.map)

    is_small = count.sum() < FEWEST_ROWS_TO_SCORE or events < FEWEST_EVENTS_TO_SCORE
    if is_small:  # the halves then only measure the held-out loss
        common = as_task(runner.map, choose_common_shapes, training, terms)
        learned = learn(most_trees=0, shapes=common.shapes)
    else:
        common = Chosen()
        learned = learn(most_trees=TREES_TO_WARN if method.adjust == "linear" else MOST_TREES)

    if method.adjust == "linear":
        warnings = []
        if learned.held_out and learned.held_out.gain > PLAIN_GAIN:
            names = _misfit_features(replace(flexible, score=learned.score), sample)
            warnings.append(notices.lines_misfit(names))
        return Prepared(sample, unadjusted, learned.held_out, warnings)

    score = None if is_small else learned.score
    own = as_task(runner.map, choose_own_shapes, training, terms, score, common.shapes)
    flexible = replace(flexible, score=score, own_shapes=own.shapes)
    chosen = flexible if flexible.nonlinear_terms or winsoriser.is_needed else unadjusted
    converged = all(fit.converged for fit in (training, common, learned, own))
    warnings = [] if converged else [notices.risk_unconverged()]
    return Prepared(sample, chosen, learned.held_out, warnings, len(common.shapes))


def _misfit_features(flexible: Adjustment, sample: Records) -> list[str]:
    """Name the features that the risk score rests on most."""
    importances = flexible.importances(sample, np.ones(1))
    first, *others = sorted(importances, key=lambda name: -importances[name])
    least = NAMED_SHARE * sum(importances.values())
    return [first, *(name for name in others if importances[name] >= least)]
