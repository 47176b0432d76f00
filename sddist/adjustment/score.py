"""The risk score: all that straight lines miss of the pooled risk, as one term.

    risk score = flexible log-odds - linear log-odds

Each half of the sample teaches a model, which keeps only what the other half confirms: a small
table would otherwise find its own noise. The score is the mean of the two. The locations' fits then
stay small and linear.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from sddist.adjustment.binning import Binning, learn_binning
from sddist.adjustment.intercepts import Intercepts
from sddist.adjustment.risk import MOST_TREES, Half, RiskModel, learn_risk
from sddist.design.encoding import Encoding
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Rows

FEWEST_EVENTS = 20  # of each outcome in each half, for anything to be learned
USEFUL_GAIN = 2.0  # standard errors by which a score must lower the held-out loss, to be used


class RiskScore(NamedTuple):
    binning: Binning
    models: tuple[RiskModel, ...]

    def of(self, numeric: Floats, rows: Rows) -> Floats:
        """Score some records from their numbers as they were read, and their winsorised terms."""
        bins = cache(lambda feature: self.binning[feature].of(numeric, rows))
        score: Floats = np.mean([model.score(rows, bins) for model in self.models], 0)
        return score

    @property
    def trees(self) -> int:
        return sum(len(model.forest.leaves) for model in self.models)


class HeldOut(NamedTuple):
    """Mean log loss on the half that each model did not see: without features, then with them."""

    none: float
    linear: float
    flexible: float
    gain: float  # of the flexible model over the linear, in standard errors


class LearnedScore(NamedTuple):
    score: RiskScore | None = None  # none if straight lines do as well
    held_out: HeldOut | None = None  # none if events are too few to tell
    converged: bool = True


def learn_score(
    sample: Records,
    rows: Rows,
    in_second_half: Floats,
    encoding: Encoding,
    periods: int,
    map_halves: Callable[..., Iterable[Any]] = map,
    most_trees: int = MOST_TREES,
) -> LearnedScore:
    """rows: the sample's. in_second_half: how many of each record's rows are.

    `map_halves` may give each half's learning to another worker.
    """
    count, _ = counts_and_weights(sample)
    counts = [count - in_second_half, in_second_half]
    if min(np.bincount(sample.outcome, half, 2).min() for half in counts) < FEWEST_EVENTS:
        return LearnedScore()
    binning = learn_binning(sample.numeric, encoding)
    intercepts, cell = Intercepts.of(sample, periods)

    def half_of(in_half: Floats) -> Half:
        members = np.flatnonzero(in_half)
        weight = rows.sample_weight * (in_half / count)
        its_rows = pick(rows._replace(sample_weight=weight), members)
        numeric = sample.numeric[members]
        bins = [feature.of(numeric, its_rows) for feature in binning]
        return Half(its_rows, cell[members], np.array(bins))

    halves = [half_of(in_half) for in_half in counts]
    learn = partial(
        learn_risk, intercepts=intercepts, terms=len(encoding.terms), most_trees=most_trees
    )
    models, losses, converged = zip(*map_halves(learn, halves, halves[::-1]), strict=True)

    none, linear, flexible = np.concatenate(losses, axis=1)
    tested_count = np.concatenate([half[half > 0] for half in counts[::-1]])
    gains = linear - flexible
    gain = float(gains.sum() / np.sqrt((gains**2 / tested_count).sum() + 1e-9))
    score = RiskScore(binning, models) if gain >= USEFUL_GAIN else None
    totals = np.sum([none, linear, flexible if score else linear], axis=1)
    held_out = HeldOut._make([*(totals / rows.sample_weight.sum()).tolist(), gain])
    return LearnedScore(score, held_out, all(converged))
