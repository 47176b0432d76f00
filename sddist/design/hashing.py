"""Hashes of rows' content. Whatever is chosen by them is the same in any order of the rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def hash_columns(columns: Iterable[NDArray[Any]], rows: int, seed: int) -> Hashes:
    """Hash each row of some columns of whole numbers. The high bits are the well-mixed ones."""
    hashes = np.full(rows, np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])
    for column in columns:
        np.bitwise_xor(hashes, column, out=hashes, dtype=np.uint64, casting="unsafe")
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    return hashes
