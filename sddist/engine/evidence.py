"""The two fan-outs that gather every comparison's evidence."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.records import Inventory
from sddist.design.status import has_both_groups, has_own_model
from sddist.engine.fanout import FanOut
from sddist.engine.spread import Spread
from sddist.errors import RunError
from sddist.inference.estimates.inputs import Evidence
from sddist.inference.evidence.gaps import GapEvidence
from sddist.inference.evidence.large import LargeEvidence, weigh_large
from sddist.inference.evidence.odds import OddsEvidence, PeriodEvidence
from sddist.inference.evidence.odds_ratio import SlopePrior
from sddist.inference.evidence.small import weigh_small
from sddist.inference.survey.variance import Sampling
from sddist.numerics.arrays import gather, where
from sddist.numerics.rows import Floats
from sddist.spec.method import Method

Entries = TypeVar("Entries", OddsEvidence, GapEvidence, PeriodEvidence)
SMALL_TERMS = 8  # a small comparison costs what a model of so many terms would


def gather_evidence(
    rows: Spread,
    inventory: Inventory,
    pooled: Pooled,
    prior: SlopePrior,
    sampling: Sampling,
    method: Method,
    fan: FanOut,
) -> Evidence:
    is_large, times = has_own_model(inventory, method), _times(inventory.periods)
    locations = Locations.of(inventory.rows, is_large)
    weigh = partial(weigh_large, pooled=pooled, prior=prior, sampling=sampling, times=times)
    large = fan.out("gaps", weigh, LargeEvidence, rows, locations, len(pooled.anchor))

    locations = Locations.of(inventory.rows, has_both_groups(inventory) & ~is_large)
    lend = partial(weigh_small, pooled=prior.centres, sampling=sampling, times=times)
    small = fan.out("small places", lend, OddsEvidence, rows, locations, SMALL_TERMS)

    failures = small.failures | large.failures
    of_large = [where(part.odds, part.gaps.converged) for part in large.fits]
    odds = _in_order([*of_large, *small.fits])
    if odds is None and has_both_groups(inventory).any():
        cause = next(iter(failures.values()), "A fit did not converge.")
        raise RunError(f"No location could be fitted. {cause}")
    gaps = _in_order([where(part.gaps, part.gaps.converged) for part in large.fits])
    return Evidence(odds, gaps, _in_order([part.periods for part in large.fits]), failures)


def _times(periods: Sequence[float]) -> Floats:
    """Put the periods on a scale from 0 to 1, so that one prior suits trends in any unit."""
    if len(periods) < 2:
        return np.zeros(0)
    times: Floats = (np.array(periods) - periods[0]) / (periods[-1] - periods[0])
    return times


def _in_order(parts: Sequence[Entries]) -> Entries | None:
    if not any(len(part.location) for part in parts):
        return None
    location = np.concatenate([part.location for part in parts])
    group = np.concatenate([part.group for part in parts])
    return gather(parts, np.lexsort((location, group)))
