"""Every study's models: the shared ones from the sample, and the fan-out of the locations' own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sddist.adjustment.terms import Adjustment
from sddist.design.block import Block, Rowset, cell_number
from sddist.design.locations import Locations
from sddist.design.pooled import Pooled
from sddist.design.records import Records
from sddist.engine.fanout import FanOut
from sddist.engine.spread import Spread
from sddist.inference.differences.fits import GapEvidence, fit_gaps
from sddist.inference.differences.pairs import Pairs
from sddist.inference.estimator.own import Models, OwnModels, Study, fit_own_models
from sddist.inference.estimator.shared import learn_shared_models
from sddist.inference.survey import Sampling
from sddist.numerics.arrays import concatenate, gather, pick, where
from sddist.numerics.chunks import Map

SIDE_RECORDS = 50_000  # of the sample, on each side. An error in the shared models barely counts


class Plan(NamedTuple):
    """A study, before its models are learned."""

    group: int
    check: str | None
    change: Callable[[Block], Block]


class Fitted(NamedTuple):
    models: list[Models]  # of each study
    gaps: dict[int, GapEvidence]  # by compared group, of the comparisons whose fits converged
    failures: dict[int, str]  # the error, by location


class _OwnFits(NamedTuple):
    models: OwnModels
    gaps: GapEvidence


def sample_block(sample: Records, adjustment: Adjustment, groups: int) -> Block:
    """Encode each group's first records of the sample, which are a random sample of it."""
    firsts = [np.flatnonzero(sample.group == group)[:SIDE_RECORDS] for group in range(groups)]
    chosen = np.concatenate(firsts)
    cell = cell_number(sample.location[chosen], sample.group[chosen], groups)
    records = pick(sample, chosen[np.argsort(cell, kind="stable")])
    cells, sizes = np.unique(cell, return_counts=True)
    bounds = np.r_[0, sizes.cumsum()]
    return Block(
        adjustment.sample_rows(records), cells, bounds, records.count, period=records.period
    )


def learn_studies(
    sample: Block, plans: Sequence[Plan], groups: int, terms: int, map_tasks: Map
) -> list[Study]:
    """A change that leaves no rows makes no study."""
    blocks = [_of_two_groups(sample, plan.group, groups) for plan in plans]
    studies = map_tasks(partial(_learn_study, groups=groups, terms=terms), blocks, plans)
    return [study for study in studies if study]


def fit_studies(
    rows: Spread,
    studies: Sequence[Study],
    locations: Locations,
    pooled: Pooled,
    sampling: Sampling,
    fan: FanOut,
) -> Fitted:
    """The studies that are no check also get the evidence of their scores."""
    fit = partial(_fit_with_gaps, studies=studies, pooled=pooled, sampling=sampling)
    outcomes = fan.out("gaps", fit, _OwnFits, rows, locations, len(pooled.anchor))
    parts = [where(part.gaps, part.gaps.converged) for part in outcomes.fits]
    gaps = {}
    if parts:
        location = np.concatenate([part.location for part in parts])
        group = np.concatenate([part.group for part in parts])
        everything, group = gather(parts, np.lexsort((location, group))), np.sort(group)
        for own in np.unique(group).tolist():
            gaps[own] = pick(everything, slice(*np.searchsorted(group, [own, own + 1])))
    return Fitted(
        _by_study(studies, [part.models for part in outcomes.fits]), gaps, outcomes.failures
    )


def fit_models(
    rows: Spread, studies: Sequence[Study], locations: Locations, fan: FanOut
) -> list[Models]:
    terms = len(studies[0].shared.outcome)
    outcomes = fan.out(
        "straight lines", partial(_fit_models, studies=studies), OwnModels, rows, locations, terms
    )
    return _by_study(studies, outcomes.fits)


def _of_two_groups(sample: Block, group: int, groups: int) -> Block:
    """Where the sample has missed both, the other groups' rows serve: the models may be rough."""
    block = sample.only(np.isin(sample.cells % groups, (0, group)))
    return block if len(block) else sample


def _learn_study(sample: Block, plan: Plan, groups: int, terms: int) -> Study | None:
    changed = plan.change(sample)
    if not len(changed):
        return None
    shared = learn_shared_models(changed, groups, terms)
    return Study(plan.group, groups, plan.change, shared, plan.check)


def _fit_models(rows: Rowset, batch: Locations, studies: Sequence[Study]) -> OwnModels:
    return concatenate(
        [
            fit_own_models(rows, study, number, batch.location[batch.chosen[:, study.group - 1]])
            for number, study in enumerate(studies)
        ]
    )


def _fit_with_gaps(
    rows: Rowset,
    batch: Locations,
    studies: Sequence[Study],
    pooled: Pooled,
    sampling: Sampling,
) -> _OwnFits:
    models, gaps = _fit_models(rows, batch, studies), []
    for number, study in enumerate(studies):
        own = pick(models, models.study == number)
        if study.check is None and len(own.location):
            pairs = Pairs(rows, study.cells(own.location), pooled, sampling, study.shared.noise)
            gaps.append(fit_gaps(pairs, study.group, own))
    return _OwnFits(models, concatenate(gaps))


def _by_study(studies: Sequence[Study], parts: Sequence[OwnModels]) -> list[Models]:
    if not parts:
        return [Models.of(study, None) for study in studies]
    own = concatenate(parts)
    own = pick(own, np.argsort(own.location))
    return [Models.of(study, pick(own, own.study == k)) for k, study in enumerate(studies)]
