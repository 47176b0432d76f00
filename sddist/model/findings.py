"""What the fan-out sends back: a few numbers for each model and each comparison.

Each kind is a tuple of arrays with one entry a record, so it joins, slices and saves generically.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from sddist.model.checkpoints import Arrays
from sddist.numerics.rows import Flags, Floats, Integers

KINDS = ("base", "free", "constrained")
BASE, FREE, CONSTRAINED = range(3)


class Models(NamedTuple):
    kind: Integers
    location: Integers  # -1 where it does not apply
    group: Integers
    coefficients: Floats
    penalty: Floats
    cv_accuracy: Floats
    accuracy: Floats
    width: Floats
    converged: Flags


class Gaps(NamedTuple):
    """The likelihood of each gap d, exp(b'd - d'Id / 2), in whitened coordinates.

    The slopes are turned to the eigenvectors of their block of I, which leaves I zero but for its
    diagonal, first row and first column. Every prior then costs time linear in the terms.
    """

    score: Floats  # b, turned
    diagonal: Floats  # I's diagonal, turned
    coupling: Floats  # I's first row without its first entry, turned
    axes: Floats  # the turn: slopes = axes @ turned slopes


class Comparisons(NamedTuple):
    """One group against the reference in one location."""

    location: Integers
    group: Integers
    ranked: Flags  # if not, it only informs the prior and the summary
    sdd: Floats
    widest: Flags  # Algorithm 1 found no acceptable box for one of the cells
    converged: Flags
    statistic: Floats  # of the score test
    freedom: Integers
    raw_gap: Floats
    adjusted_gap: Floats
    adjusted_low: Floats
    adjusted_high: Floats
    adjusted_variance: Floats
    mass: Floats  # the group's total weight
    separation: Floats  # Mahalanobis distance between the groups' mean features
    shift: Floats  # the difference of those means, whitened


class Findings(NamedTuple):
    models: Models
    comparisons: Comparisons
    gaps: Gaps


Columns = TypeVar("Columns", Models, Comparisons, Gaps)


def concatenate(parts: Sequence[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return type(parts[0])._make(map(np.concatenate, zip(*parts, strict=True)))


def pick(columns: Columns, index: NDArray[Any] | slice) -> Columns:
    return type(columns)._make(column[index] for column in columns)


def merge(parts: Sequence[Findings]) -> Findings:
    return Findings._make(map(concatenate, zip(*parts, strict=True)))


def to_arrays(columns: Columns) -> Arrays:
    return {f"{type(columns).__name__}.{name}": value for name, value in columns._asdict().items()}


def from_arrays(kind: type[Columns], arrays: Arrays) -> Columns:
    return kind._make(arrays[f"{kind.__name__}.{name}"] for name in kind._fields)
