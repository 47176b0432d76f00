"""An intercept for each cell in each band of periods, as a sum of normal effects.

    intercept = group + location + location:group + band + location:band

The effects' priors let a tiny cell borrow from its location and its group. No effect joins the
group to the band, since a gap's drift is slight beside the gap.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from sddist.adjustment.periods import band_of_rows, count_bands
from sddist.design.block import add_by, cell_number, renumber
from sddist.design.records import Records
from sddist.numerics.rows import Floats, Integers, Rows

PRECISIONS = (0.01, 1.0, 10.0, 1.0, 10.0)  # of the effects' priors, in the order above
LOCATION_PRECISIONS = (0.1, 25.0)  # the least and the most that may be learned
LONGEST_STEP = 1.5  # in log-odds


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
        values: Floats = np.sum(list(map(np.take, self.effects, self.owners)), 0)
        return values

    def raised(self, log_odds: float) -> Self:
        of_groups, *others = self.effects
        return self._replace(effects=[of_groups + log_odds, *others])

    def with_learned_spread(self, cell: Integers, curvature: Floats) -> Self:
        """Take a step toward the precision that the locations' effects u imply (MacKay 1992).

        precision = sum of H / (H + precision), over sum of u^2,    H = a location's information
        """
        of_groups, of_locations, *others = self.precisions
        information = add_by(self.owners[1][cell], curvature)
        determined = (information / (information + of_locations)).sum()
        learned = np.clip(determined / ((self.effects[1] ** 2).sum() + 1e-12), *LOCATION_PRECISIONS)
        return self._replace(precisions=(of_groups, float(learned), *others))

    def improved(self, rows: Rows, cell: Integers, offset: Floats) -> tuple[Self, Floats, Floats]:
        """Take Newton's step in each kind of effect in turn. offset: the rest of the log-odds.

        Also return the rows' residuals w (y - p) after it, and their curvatures w p (1 - p).
        """
        before = self.values
        chance = special.expit(offset + before[cell])
        residual = rows.sample_weight * (rows.outcome - chance)
        curvature = rows.sample_weight * chance * (1 - chance)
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
