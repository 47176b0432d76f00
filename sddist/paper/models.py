"""The paper's fitted models, one entry each."""

from typing import NamedTuple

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
