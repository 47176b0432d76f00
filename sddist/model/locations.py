"""The work of the fan-out: every fit and summary for a batch of locations."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from sddist.design.block import Select, one_range_each
from sddist.design.records import Inventory
from sddist.design.status import statuses
from sddist.model import evidence, paper
from sddist.model.base import Pooled
from sddist.model.checkpoints import Arrays
from sddist.model.findings import (
    Comparisons,
    Findings,
    Gaps,
    Models,
    concatenate,
    from_arrays,
    merge,
    pick,
    to_arrays,
)
from sddist.numerics.rows import Flags, Floats, Integers
from sddist.spec.method import Method

WORKING_BYTES = 3e7  # a comparison holds about 60 matrices at once


class Batch(NamedTuple):
    location: Integers
    rows: Integers  # locations by groups
    rankable: Flags  # locations by compared groups
    # A pair that is unranked for lack of events still informs the prior. Leaving it out would keep
    # a small group only where it happened to have many events, and so invent a shared disparity.
    informative: Flags

    @classmethod
    def of(cls, inventory: Inventory, method: Method) -> Self:
        status = statuses(inventory, method)
        rows, events = (
            counts[:, :1] + counts[:, 1:] for counts in (inventory.rows, inventory.events)
        )
        rankable = status == "ok"
        scarce = (status == "too_few_events") & (events > 0) & (events < rows) & rankable.any(0)
        return cls(np.arange(len(status)), inventory.rows, rankable, rankable | scarce)

    def part(self, index: Integers | slice) -> Self:
        return type(self)._make(column[index] for column in self)


@dataclass
class Harvest:
    findings: list[Findings] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)  # by location

    def add(self, other: Self) -> None:
        self.findings += other.findings
        self.failures |= other.failures

    def restore(self, arrays: Arrays) -> None:
        models, comparisons = from_arrays(Models, arrays), from_arrays(Comparisons, arrays)
        self.findings.append(Findings(models, comparisons, from_arrays(Gaps, arrays)))


def as_arrays(findings: Findings) -> Arrays:
    models, comparisons, gaps = findings
    return {**to_arrays(models), **to_arrays(comparisons), **to_arrays(gaps)}


def examine(select: Select, batch: Batch, pooled: Pooled, method: Method) -> Harvest:
    """Fit a batch. A numerical failure is narrowed down to its location, and the rest go on."""
    harvest, count = Harvest(), len(batch.location)
    size = max(int(WORKING_BYTES / (480 * pooled.anchor.size**2 * batch.rankable.shape[1])), 1)
    waiting = [batch.part(slice(first, first + size)) for first in range(0, count, size)]
    while waiting:
        some = waiting.pop()
        try:
            harvest.findings.append(_fit(select, some, pooled, method))
        except (ArithmeticError, ValueError) as error:
            if half := len(some.location) // 2:
                waiting += some.part(slice(half)), some.part(slice(half, None))
            else:
                harvest.failures[int(some.location[0])] = f"{type(error).__name__}: {error}"
    if harvest.findings:
        harvest.findings = [merge(harvest.findings)]
    return harvest


def _fit(select: Select, batch: Batch, pooled: Pooled, method: Method) -> Findings:
    own, other = np.nonzero(batch.informative)
    location, group, ranked = batch.location[own], other + 1, batch.rankable[own, other]
    reference = location * batch.rows.shape[1]
    columns, gaps = evidence.weigh(select, np.column_stack([reference + group, reference]), pooled)

    models, sdd, widest = pick(pooled.base, slice(0)), np.zeros(len(own)), np.zeros_like(ranked)
    if ranked.any():
        fitted = batch.part(np.flatnonzero(batch.rankable.any(1)))
        models, sdd[ranked], widest[ranked], converged = _paper(select, fitted, pooled, method)
        columns["converged"][ranked] &= converged
    comparisons = Comparisons(location, group, ranked, sdd, widest, **columns)
    if not all(np.isfinite(column).all() for column in (*comparisons, *gaps)):
        raise FloatingPointError("a fit gave a number that is not finite")
    return Findings(models, comparisons, gaps)


def _paper(
    select: Select, batch: Batch, pooled: Pooled, method: Method
) -> tuple[Models, Floats, Flags, Flags]:
    """Return the paper's models and, for each rankable pair, `sdd`, `widest` and `converged`."""
    groups = batch.rows.shape[1]
    own, group = np.nonzero(np.column_stack([batch.rankable.any(1), batch.rankable]))
    location = batch.location[own]
    if method.base == "location":
        whole = select(one_range_each(batch.location * groups, groups))
        bases = paper.fit_bases(whole, batch.location, batch.rows.sum(1), pooled.anchor, method)
        base = pick(bases, own)
    else:
        bases, base = pick(pooled.base, slice(0)), pick(pooled.base, np.zeros_like(own))
    cells = select(one_range_each(location * groups + group))
    free, kept, accepted = paper.fit_cells(
        cells, location, group, batch.rows[own, group], base.coefficients, method
    )
    compared = np.flatnonzero(group)
    pairs = np.stack([compared, np.flatnonzero(group == 0)[own[compared]]])
    return (
        concatenate([bases, free, kept]),
        np.linalg.norm(np.subtract(*kept.coefficients[pairs]), axis=1),
        ~accepted[pairs].all(0),
        (base.converged & free.converged & kept.converged)[pairs].all(0),
    )
