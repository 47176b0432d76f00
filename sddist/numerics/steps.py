"""Newton's step from a gradient, free or within a box. Each fit's Hessian is kept until renewed."""

from typing import NamedTuple

import numpy as np

from sddist.numerics.cholesky import factorise
from sddist.numerics.kernels.systems import solve
from sddist.numerics.problems import Box, Problems
from sddist.numerics.projected import projected_step
from sddist.numerics.reflective import reflective_step
from sddist.numerics.rows import Floats, Integers, dot

SOLVERS = {"projected": projected_step, "reflective": reflective_step}
MANY_TERMS = 40  # with more, a Hessian and its factors cost dozens of gradients


class Shared(NamedTuple):
    """Hessians that several fits begin with, where each knows only the diagonal of its own."""

    slot: Integers  # (fits,): which Hessian
    diagonal: Floats  # (fits, terms)


class FreeSteps:
    """Solves (H + penalty metric) step = -gradient, from the kept factors of that matrix."""

    slow = 0.25  # a step that is more than this share of the last calls for a new Hessian

    def __init__(self, problems: Problems, hessians: Floats, slot: Integers | None = None) -> None:
        """Fits with the same penalty may begin with one Hessian: `slot` says whose is which."""
        count, self.penalty = len(problems.cell), problems.penalty.astype(float)
        self.metric = np.require(problems.matrix, float, ["C", "W"])
        # A slot for each fit, then those that fits share. One that is never written costs nothing.
        self.factors = np.empty((count + (slot is not None) * len(hessians), *self.metric.shape))
        if slot is None:
            self.slot = np.arange(count)
            self._factorise(self.slot, self.penalty, hessians)
        else:
            self.slot = count + slot
            used, first = np.unique(slot, return_index=True)
            self._factorise(count + used, self.penalty[first], hessians[used])

    def renew(self, fits: Integers, hessians: Floats) -> None:
        self.slot[fits] = fits
        self._factorise(fits, self.penalty[fits], hessians)

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """Return the steps, (fits, terms), and the size of each: its largest entry."""
        step = np.negative(gradient, order="C")
        slots = self.slot[fits]  # fits that share factors go together, while those are in the cache
        solve(self.factors, slots, step, np.argsort(slots, kind="stable"))
        return step, np.abs(step).max(1)

    def _factorise(self, slots: Integers, penalty: Floats, hessians: Floats) -> None:
        self.factors[slots] = hessians
        factorise(self.factors, slots, penalty, self.metric)


class SecantSteps(FreeSteps):
    """Makes a costly Hessian last, by correcting its inverse M with what the last move showed.

    With s the move, y the change in the gradient and r = 1 / s'y, the BFGS update is

        (I - r s y') M (I - r y s') + r s s'

    A shared M is first scaled on both sides, to be the inverse of a matrix with the fit's diagonal.
    """

    slow = 0.5

    def __init__(self, problems: Problems, hessians: Floats, shared: Shared | None) -> None:
        super().__init__(problems, hessians, shared and shared.slot)
        self.scale: Floats = np.ones_like(problems.centre)
        if shared:
            ridge = self.penalty[:, None] * self.metric.diagonal() + 1e-100
            common = hessians.diagonal(0, 1, 2)[shared.slot]
            self.scale = np.sqrt((common + ridge) / (shared.diagonal + ridge))
        self.point, self.gradient = np.zeros((2, *problems.centre.shape))
        self.fresh = np.ones(len(problems.cell), bool)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        super().renew(fits, hessians)
        self.fresh[fits], self.scale[fits] = True, 1.0

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        s, y = point - self.point[fits], gradient - self.gradient[fits]
        curvature = dot(s, y)
        r = 1 / np.where(self.fresh[fits] | (curvature < 1e-100), np.inf, curvature)
        self.point[fits], self.gradient[fits], self.fresh[fits] = point, gradient, False

        along, scale = (r * dot(s, gradient))[:, None], self.scale[fits]
        step = scale * super().__call__(fits, point, scale * (gradient - along * y))[0]
        step -= (along + (r * dot(y, step))[:, None]) * s
        return step, np.abs(step).max(1)


class BoxSteps:
    """Lowers the same quadratic model as far as the box allows."""

    slow = FreeSteps.slow

    def __init__(self, problems: Problems, hessians: Floats, box: Box) -> None:
        self.penalty, self.metric, self.box = problems.penalty[:, None, None], problems.matrix, box
        self.hessians = np.ascontiguousarray(hessians + self.penalty * self.metric)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        self.hessians[fits] = hessians + self.penalty[fits] * self.metric

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.box.lower[fits] - point, self.box.upper[fits] - point
        return SOLVERS[self.box.solver](self.hessians, fits, gradient.copy(), lower, upper)
