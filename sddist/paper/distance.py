"""The paper's score for a batch of locations."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sddist.design.block import Rowset, cell_number, one_range_each
from sddist.design.locations import Locations
from sddist.numerics.arrays import concatenate, pick
from sddist.numerics.rows import Flags, Floats, Integers
from sddist.paper.constrained import BAND
from sddist.paper.fits import fit_bases, fit_cells
from sddist.paper.models import CONSTRAINED, Models
from sddist.spec.method import Method


class Distances(NamedTuple):
    """One entry for each comparison that was fitted."""

    location: Integers
    group: Integers
    sdd: Floats  # NaN where a fit did not converge
    widest: Flags  # Algorithm 1 found no acceptable box for one of the cells

    def of(self, group: int) -> "pd.Series[float]":
        """Return a group's sdd, by location."""
        own = self.group == group
        return pd.Series(self.sdd[own], self.location[own])


class PaperFits(NamedTuple):
    models: Models
    distances: Distances

    @classmethod
    def of(cls, models: Models) -> Self:
        """Hold models that are no part of a comparison."""
        none = np.zeros(0, np.int64)
        return cls(models, Distances(none, none, np.zeros(0), np.zeros(0, bool)))


def fit_distances(
    rows: Rowset, batch: Locations, start: Floats, pooled: Models, method: Method
) -> PaperFits:
    """Fit each cell within a box round the base model, and measure how far apart they end.

        sdd = |W_group - W_reference|      (Eq. 11)

    start: (terms,), where the locations' own base models start. pooled: the one base, if any.
    """
    groups = batch.rows.shape[1]
    own, group = np.nonzero(np.column_stack([batch.chosen.any(1), batch.chosen]))
    location = batch.location[own]
    if method.base == "location":
        whole = rows.select(one_range_each(cell_number(batch.location, 0, groups), groups))
        bases = fit_bases(whole, batch.location, batch.rows.sum(1), start, method)
        base = pick(bases, own)
    else:
        bases, base = pick(pooled, slice(0)), pick(pooled, np.zeros_like(own))
    cells = rows.select(one_range_each(cell_number(location, group, groups)))
    free, kept, accepted = fit_cells(
        cells, location, group, batch.rows[own, group], base.coefficients, method
    )
    compared = np.flatnonzero(group)
    pairs = np.stack([compared, np.flatnonzero(group == 0)[own[compared]]])
    sdd = np.linalg.norm(np.subtract(*kept.coefficients[pairs]), axis=1)
    sdd[~(base.converged & free.converged & kept.converged)[pairs].all(0)] = np.nan
    distances = Distances(location[compared], group[compared], sdd, ~accepted[pairs].all(0))
    return PaperFits(concatenate([bases, free, kept]), distances)


def first_band_share(models: Models) -> float:
    """Return the share of the cells that Algorithm 1 left in its first band of widths."""
    widths = models.width[models.kind == CONSTRAINED]
    return float(np.mean(widths <= BAND / 100)) if len(widths) else 0.0
