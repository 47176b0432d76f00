"""The likelihood of the gap between two cells' coefficients, in information form.

    L(delta) = exp(b' delta - delta' I delta / 2)

It stays finite under separation, and a level that either cell lacks simply carries no information.
"""

from typing import NamedTuple, Self

import numpy as np

from sddist.inference.cells import GROUP, REFERENCE
from sddist.inference.differences.pairs import Expansion
from sddist.inference.likelihoods import NO_INFORMATION
from sddist.numerics.matrices import divide, matvec
from sddist.numerics.rows import Floats


class GapLikelihood(NamedTuple):
    """b and I, with the slopes rotated to the eigenvectors of their block of I.

    That leaves I zero but for its diagonal, first row and first column, so that every prior costs
    time linear in the terms.
    """

    information_vector: Floats  # (n, d): b
    diagonal: Floats  # (n, d): of I
    coupling: Floats  # (n, d - 1): I's first row without its first entry
    rotation: Floats  # (n, d - 1, d - 1): slopes = rotation @ rotated slopes

    @classmethod
    def of(cls, vector: Floats, information: Floats) -> Self:
        """vector: (n, d), b. information: (n, d, d), I."""
        values, axes = np.linalg.eigh(information[:, 1:, 1:])
        return cls(
            np.column_stack([vector[:, 0], matvec(axes.mT, vector[:, 1:])]),
            np.column_stack([information[:, 0, 0], values]).clip(0),
            matvec(axes.mT, information[:, 1:, 0]),
            axes,
        )

    def unrotated(self) -> tuple[Floats, Floats]:
        """Return b and I."""
        first_row = np.column_stack([self.diagonal[:, 0], self.coupling])
        both = self.rotate_back(np.stack([first_row, self.information_vector], 1))
        return both[:, 1], self.full_matrices(both[:, 0], self.diagonal[:, 1:])

    def with_intercept(self, shift: Floats, variance: Floats) -> Self:
        """Move the intercept, and add noise to it, as far as its variance is under this one.

        b <- b + I e shift,    (b, I) <- (1 - I e e' t / (1 + t I_00)) (b, I),    t the noise
        """
        vector, information = self.unrotated()
        column = information[:, 0]
        vector = vector + column * shift[:, None]
        gain = (1 - 1 / np.maximum(variance * column[:, 0], 1)) / column[:, 0].clip(NO_INFORMATION)
        taken = column * gain[:, None]
        return self.of(
            vector - taken * vector[:, :1], information - taken[..., None] * column[:, None]
        )

    def rotate(self, vectors: Floats) -> Floats:
        """vectors: (n, d), or (1, d) for one that all share."""
        vectors = np.broadcast_to(vectors, self.diagonal.shape)
        return np.column_stack([vectors[:, 0], (vectors[:, None, 1:] @ self.rotation)[:, 0]])

    def rotate_back(self, vectors: Floats) -> Floats:
        """vectors: (n, any number, d)."""
        return np.concatenate([vectors[..., :1], vectors[..., 1:] @ self.rotation.mT], axis=-1)

    def full_matrices(self, first_row: Floats, diagonal: Floats) -> Floats:
        """Build (n, d, d) from a first row that is rotated back, and a diagonal that is not."""
        matrices = np.empty((*first_row.shape, first_row.shape[1]))
        root = self.rotation * np.sqrt(diagonal.clip(0))[:, None]
        matrices[:, 1:, 1:] = root @ root.mT
        matrices[:, 0] = matrices[:, :, 0] = first_row
        return matrices


def gap_likelihood(cells: Expansion, position: Floats) -> tuple[Floats, Floats]:
    """Return b and I, with the model that the two cells have in common profiled out.

    Each cell's own likelihood is normal, with the sandwich's precision (White 1982):

        P = H V^-1 H,    h = H V^-1 (H position - g)
        I = P_g (P_g + P_r)^-1 P_r
        b = P_r (P_g + P_r)^-1 h_g - P_g (P_g + P_r)^-1 h_r

    position: (2, n, d), where the cells were expanded. Returns (n, d) and (n, d, d).
    """
    discount = divide(cells.hessian, cells.variance)
    precision = discount @ cells.hessian
    vector = matvec(discount, matvec(cells.hessian, position) - cells.gradient)
    contrast = contrasts(precision)
    information = -contrast[REFERENCE] @ precision[REFERENCE]
    return matvec(contrast, vector).sum(0), (information + information.mT) / 2


def contrasts(precision: Floats) -> Floats:
    """Return C, so that C_g s_g + C_r s_r is the part of two scores that no common model explains.

    precision, C: (2, n, d, d).
    """
    both = np.concatenate([-precision[GROUP], precision[REFERENCE]], axis=1)
    return np.stack(np.split(divide(both, precision.sum(0)), 2, axis=1))
