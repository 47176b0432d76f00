"""From each pair's reference row to its group row, one feature at a time.

Every pair takes the features in a random order of its own, so the mean over the pairs of the change
in risk at a feature's step is that feature's Shapley value (Strumbelj and Kononenko 2014).
"""

from typing import NamedTuple

import numpy as np

from sddist.adjustment.terms import mix
from sddist.design.algebra import times
from sddist.design.records import Records
from sddist.inference.explained.pairs import Pairs
from sddist.inference.explained.risks import Risks
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats


class Walk(NamedTuple):
    """Each array is (pairs, features)."""

    before: Floats  # the risk, just before the feature takes the group's value
    after: Floats
    nonlinear_steps: Floats  # what that adds to the nonlinear part of the log-odds

    @property
    def changes(self) -> Floats:
        return self.after - self.before


def walk_pairs(records: Records, risks: Risks, pairs: Pairs, random: np.random.Generator) -> Walk:
    by_feature = risks.function.owners * risks.function.of_linear[:, None]
    moment = random.random((len(pairs.group), by_feature.shape[1]))  # at which each feature moves
    nonlinear_steps = _nonlinear_steps(records, risks, pairs, moment)
    steps = nonlinear_steps + times(pick(risks.rows, pairs.group), by_feature)
    steps -= times(pick(risks.rows, pairs.reference), by_feature)

    order, after = np.argsort(moment, axis=1), np.empty_like(steps)
    np.put_along_axis(after, order, np.take_along_axis(steps, order, 1).cumsum(1), 1)
    after += risks.log_odds[pairs.reference, None]
    link = risks.rows.link
    return Walk(link.mean(after - steps), link.mean(after), nonlinear_steps)


def _nonlinear_steps(records: Records, risks: Risks, pairs: Pairs, moment: Floats) -> Floats:
    """Score every pair again after each move of a feature that the nonlinear part rests on."""
    function, steps = risks.function, np.zeros_like(moment)
    encoding, names = function.adjustment.encoding, function.nonlinear_features(records)
    if not names:
        return steps
    columns = [list(encoding.features).index(name) for name in names]
    turn = moment[:, columns].argsort(1).argsort(1)
    group, reference = pick(records, pairs.group), pick(records, pairs.reference)
    path = []
    for moved in range(len(names)):
        is_waiting = dict(zip(names, (turn >= moved).T, strict=True))
        path.append(function.nonlinear(mix(group, reference, encoding, is_waiting)))
    path.append(risks.nonlinear[pairs.group])
    steps[:, columns] = np.take_along_axis(np.diff(path, axis=0).T, turn, 1)
    return steps
