"""Newton's step from a gradient, free or within a box. Each fit's Hessian is kept until renewed."""

import numpy as np

from sddist.numerics.cholesky import factorise
from sddist.numerics.kernels.systems import solve
from sddist.numerics.problems import Box, Problems
from sddist.numerics.projected import projected_step
from sddist.numerics.reflective import reflective_step
from sddist.numerics.rows import Floats, Integers, dot

SOLVERS = {"projected": projected_step, "reflective": reflective_step}
MANY_TERMS = 40  # with more, a Hessian and its factors cost dozens of gradients


class FreeSteps:
    """Solves (H + penalty metric) step = -gradient, from the kept factors of that matrix."""

    far = 0.12  # a step this long calls for a new Hessian
    slow = 0.25  # and so does one that is more than this share of the last

    def __init__(self, problems: Problems, hessians: Floats, shared: Integers | None) -> None:
        count, self.penalty = len(problems.cell), problems.penalty.astype(float)
        self.metric = np.require(problems.matrix, float, ["C", "W"])
        # A slot for each fit, then those that fits share. One that is never written costs nothing.
        self.factors = np.empty((count + (shared is not None) * len(hessians), *self.metric.shape))
        if shared is None:
            self.slot = np.arange(count)
            self._factorise(self.slot, self.penalty, hessians)
        else:
            self.slot = count + shared
            used, first = np.unique(shared, return_index=True)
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
    """

    far, slow = 3.0, 0.5

    def __init__(self, problems: Problems, hessians: Floats, shared: Integers | None) -> None:
        super().__init__(problems, hessians, shared)
        self.point, self.gradient = np.zeros((2, *problems.centre.shape))
        self.fresh = np.ones(len(problems.cell), bool)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        super().renew(fits, hessians)
        self.fresh[fits] = True

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        s, y = point - self.point[fits], gradient - self.gradient[fits]
        curvature = dot(s, y)
        r = 1 / np.where(self.fresh[fits] | (curvature < 1e-100), np.inf, curvature)
        self.point[fits], self.gradient[fits], self.fresh[fits] = point, gradient, False

        along = (r * dot(s, gradient))[:, None]
        step, _ = super().__call__(fits, point, gradient - along * y)
        step -= (along + (r * dot(y, step))[:, None]) * s
        return step, np.abs(step).max(1)


class BoxSteps:
    """Lowers the same quadratic model as far as the box allows."""

    far, slow = FreeSteps.far, FreeSteps.slow

    def __init__(self, problems: Problems, hessians: Floats, box: Box) -> None:
        self.penalty, self.metric, self.box = problems.penalty[:, None, None], problems.matrix, box
        self.hessians = np.ascontiguousarray(hessians + self.penalty * self.metric)

    def renew(self, fits: Integers, hessians: Floats) -> None:
        self.hessians[fits] = hessians + self.penalty[fits] * self.metric

    def __call__(self, fits: Integers, point: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.box.lower[fits] - point, self.box.upper[fits] - point
        return SOLVERS[self.box.solver](self.hessians[fits], gradient.copy(), lower, upper)
