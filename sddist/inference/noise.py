"""How much one row's outcome varies round its mean.

    yes or no    Var y = mean (1 - mean)
    an amount    Var y = dispersion[side] mean^exponent

A small place's own residuals understate the noise of a skewed amount, since it has usually missed
the tail. So an amount's noise is learned from all places, and a place's own only counts beside it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.block import add_by
from sddist.numerics.links import LOGIT, Link
from sddist.numerics.rows import Floats, Integers

# With so many effective events, residuals may halve the variance that the model implies. An amount
# needs more, because its squared residuals have a long tail.
TRUSTED_EVENTS, TRUSTED_AMOUNTS = 10.0, 200.0
EXPONENTS = 1.0, 2.0  # from a count's noise to noise in proportion to the mean
SKEWS = 1.05, 1.95  # inside Tweedie's family, whose ends have likelihoods of another form
LEAST_AMOUNT = 0.01  # of the table's mean: a smaller mean is given the noise of this one
BANDS = 10  # of the mean, across which the exponent is read
# The sides share their dispersion as far as so many rows would say, and it is never quite zero.
SHARED_ROWS, LEAST_DISPERSION = 200.0, 1e-4


class Noise(NamedTuple):
    link: Link = LOGIT
    dispersion: tuple[float, float] = (1.0, 1.0)  # of the reference and the group
    exponent: float = 1.0
    skew: float = 1.0  # Tweedie's power for the likelihood of a mean: 1 is Poisson's, 2 the gamma's

    @classmethod
    def learn(
        cls, link: Link, outcome: NDArray[Any], mean: Floats, side: Integers, rows: Floats
    ) -> Self:
        """Learn from fitted records, each of which counts for so many rows."""
        if link == LOGIT:
            return cls()
        mean = mean.clip(LEAST_AMOUNT)
        exponent = _exponent((outcome / mean - 1) ** 2, np.log(mean), rows)
        squares = add_by(side, rows * (outcome - mean) ** 2 / mean**exponent, 2)
        of_sides = add_by(side, rows, 2)
        pooled = max(squares.sum() / of_sides.sum(), LEAST_DISPERSION)
        reference, group = (squares + SHARED_ROWS * pooled) / (of_sides + SHARED_ROWS)
        zeros = np.average(outcome == 0, weights=rows)
        return cls(link, (reference, group), exponent, _skew(zeros, pooled))

    @property
    def trusted_events(self) -> float:
        return TRUSTED_EVENTS if self.link == LOGIT else TRUSTED_AMOUNTS

    def variance(self, mean: Floats, side: Integers) -> Floats:
        if self.link == LOGIT:
            return self.link.curvature(mean)
        return mean * self.over_curvature(mean, side)

    def over_curvature(self, mean: Floats, side: Integers) -> Floats:
        """Return by how much a row varies more than its loss's curvature says."""
        if self.link == LOGIT:
            return np.ones_like(mean)
        return np.take(self.dispersion, side) * mean.clip(LEAST_AMOUNT) ** (self.exponent - 1)


def _exponent(relative_squares: Floats, log_mean: Floats, rows: Floats) -> float:
    """Regress the log of the bands' mean relative squares on the log of their means."""
    band = np.searchsorted(np.quantile(log_mean, np.arange(1, BANDS) / BANDS), log_mean)
    size, centre, squares = (add_by(band, rows * each) for each in (1, log_mean, relative_squares))
    size, centre, squares = size[squares > 0], centre[squares > 0], squares[squares > 0]
    if len(size) < 2:
        return EXPONENTS[1]
    centred = centre / size - centre.sum() / size.sum()
    # One row's worth of ridge keeps the gamma's exponent where the means hardly vary.
    slope = (size * centred) @ np.log(squares / size) / (size @ centred**2 + 1)
    return float(np.clip(2 + slope, *EXPONENTS))


def _skew(zeros: float, dispersion: float) -> float:
    """Return the power at which Tweedie's family has so many zeros: exp(-1 / (d (2 - power)))."""
    if not 0 < zeros < 1:
        return SKEWS[1]
    return float(np.clip(2 + 1 / (dispersion * np.log(zeros)), *SKEWS))
