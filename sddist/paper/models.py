"""The paper's fitted models, one entry each."""

from typing import NamedTuple, Self

import numpy as np

from sddist.numerics.rows import Flags, Floats, Integers

KINDS = ("base", "free", "constrained")
BASE, FREE, CONSTRAINED = range(3)


class Models(NamedTuple):
    kind: Integers
    location: Integers  # -1 where it does not apply
    group: Integers
    coefficients: Floats  # (models, terms)
    penalty: Floats
    cv_accuracy: Floats
    accuracy: Floats
    width: Floats
    converged: Flags

    @classmethod
    def none(cls, terms: int) -> Self:
        keys, figures = np.zeros((3, 0), np.int64), np.zeros((4, 0))
        return cls._make([*keys, np.zeros((0, terms)), *figures, np.zeros(0, bool)])
