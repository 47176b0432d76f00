"""An intercept for each cell in each band of periods, and fits of the sample beside them.

    intercept = group + location + location:group + band + location:band

The effects' normal priors let a tiny cell borrow from its location and its group. No effect joins
the group to the band, since a gap's drift is slight beside the gap.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.adjustment.periods import band_of_rows, count_bands
from sddist.design.algebra import times
from sddist.design.block import WHOLE_TABLE, Block, add_by, cell_number, renumber
from sddist.design.records import Records
from sddist.numerics.newton import minimise
from sddist.numerics.problems import one_problem
from sddist.numerics.rows import Floats, Integers, Rows

PRECISIONS = (0.01, 1.0, 10.0, 1.0, 10.0)  # of the effects' priors, in the order above
LOCATION_PRECISIONS = (0.1, 25.0)  # the least and the most that may be learned
LONGEST_STEP = 1.5  # of an effect. It stands in for a line search
LEAST_SQUARES = 1e-12  # of the locations' effects, which are all zero where there is one location
START_SWEEPS = 3  # enough for a start: the fits go on improving the intercepts
TERM_RIDGE = 2.0  # worth a few rows, and keeps a separated level or a needless shape near zero
TERM_TOLERANCE = 0.05  # on a coefficient in one turn, since the intercepts then move again
MOST_TURNS = 50


class Intercepts(NamedTuple):
    owners: list[Integers]  # for each kind of effect, the one that each cell has: (cells,)
    effects: list[Floats]
    precisions: tuple[float, ...] = PRECISIONS

    @classmethod
    def of(cls, sample: Records, periods: int) -> tuple[Self, Integers]:
        """Return intercepts of zero, and each record's cell."""
        groups, bands = int(sample.group.max()) + 1, count_bands(periods)
        label = cell_number(sample.location, sample.group, groups) * bands
        labels, cell = renumber(label + band_of_rows(sample, periods))
        location_and_group, band = np.divmod(labels, bands)
        location, group = np.divmod(location_and_group, groups)
        owners = [group, location, renumber(location_and_group)[1]]
        if bands > 1:
            owners += [band, renumber(location * bands + band)[1]]
        return cls(owners, [np.zeros(owner.max() + 1) for owner in owners]), cell

    @property
    def values(self) -> Floats:
        return np.sum(list(map(np.take, self.effects, self.owners)), 0)

    def raised(self, by: Floats | float) -> Self:
        of_groups, *others = self.effects
        return self._replace(effects=[of_groups + by, *others])

    def fitted_alone(self, rows: Rows, cell: Integers) -> Self:
        """Fit intercepts of zero roughly, without features."""
        mean = np.average(rows.outcome, weights=rows.sample_weight)
        intercepts = self.raised(rows.link.predictor(mean))
        for _ in range(START_SWEEPS):
            intercepts, _, _ = intercepts.improved(rows, cell, np.zeros(len(cell)))
        return intercepts

    def with_learned_spread(self, cell: Integers, curvature: Floats) -> Self:
        """Take a step toward the precision that the locations' effects u imply (MacKay 1992).

        precision = sum of H / (H + precision), over sum of u^2,    H = a location's information
        """
        of_groups, of_locations, *others = self.precisions
        information = add_by(self.owners[1][cell], curvature)
        determined = (information / (information + of_locations)).sum()
        learned = np.clip(
            determined / ((self.effects[1] ** 2).sum() + LEAST_SQUARES), *LOCATION_PRECISIONS
        )
        return self._replace(precisions=(of_groups, float(learned), *others))

    def improved(self, rows: Rows, cell: Integers, offset: Floats) -> tuple[Self, Floats, Floats]:
        """Backfit each kind of effect once, to the loss's quadratic. offset: the other terms' sum.

        Also return the rows' weighted residuals after that, and their weighted curvatures.
        """
        before = self.values
        mean = rows.link.mean(offset + before[cell])
        residual = rows.sample_weight * (rows.outcome - mean)
        curvature = rows.sample_weight * rows.link.curvature(mean)
        score = add_by(cell, residual, len(before))
        information = add_by(cell, curvature, len(before))
        effects = []
        kinds = zip(self.effects, self.owners, self.precisions, strict=False)
        for effect, owner, precision in kinds:
            step = add_by(owner, score) - precision * effect
            step /= add_by(owner, information) + precision
            step = step.clip(-LONGEST_STEP, LONGEST_STEP)
            effects.append(effect + step)
            score = score - information * step[owner]
        after = self._replace(effects=effects)
        return after, residual - curvature * (after.values - before)[cell], curvature


class Fit(NamedTuple):
    coefficients: Floats  # (terms,)
    intercepts: Intercepts
    converged: bool


def fit_with_intercepts(rows: Rows, cell: Integers, intercepts: Intercepts, start: Floats) -> Fit:
    """Fit the intercepts, which are too many for one Hessian, and the terms by turns.

    A fit has converged once a turn moves it by less than its own noise. start: (terms,).
    """
    terms = len(start)
    problem = one_problem(np.r_[PRECISIONS[0], np.full(terms - 1, TERM_RIDGE)])
    coefficients, fitted = start, times(rows, start)
    for _ in range(MOST_TURNS):
        intercepts, _, curvature = intercepts.improved(rows, cell, fitted)
        evaluate = Block.whole(rows._replace(offset=intercepts.values[cell])).select(WHOLE_TABLE)
        fit = minimise(evaluate, problem, coefficients[None], tolerance=TERM_TOLERANCE)
        coefficients, before = fit.coefficients[0], fitted
        fitted = times(rows, coefficients)
        if curvature @ (fitted - before) ** 2 < terms:
            return Fit(coefficients, intercepts, converged=True)
    return Fit(coefficients, intercepts, converged=False)
