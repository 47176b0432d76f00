"""Numbers that were stored in fewer than eight bytes, as the decimals that were written.

In four bytes 5.7 is 5.69999981, which no filter or marker would match. Each value is therefore read
as the shortest decimal that would have been stored so, which is also what its own program shows.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
IsStoredAs = Callable[[Floats, Floats], NDArray[np.bool_]]  # of decimals, and the stored values

CACHED_ROWS = 1 << 14  # within the processor's cache, the work takes half the time
EXACT_POWERS = np.array([float(10**power) for power in range(23)])
# Whole numbers are often codes, whose last digits must not be rounded away.
LARGEST_SHORT_CODE, LARGEST_CODE = 1e6, 1e15


def widen_rounded(values: NDArray[np.floating]) -> Floats:
    """Widen half or single precision."""

    def is_stored_as(decimals: Floats, stored: Floats) -> NDArray[np.bool_]:
        with np.errstate(over="ignore"):
            return np.asarray(decimals.astype(values.dtype) == stored)

    return _shortest(values.astype(np.float64), np.finfo(values.dtype).precision, is_stored_as)


def widen_truncated(values: Floats, stored_bytes: int) -> Floats:
    """Widen SAS's short numbers, which are doubles without their last bytes."""
    step = 2.0 ** (12 - 8 * stored_bytes)  # relative; the sign and the exponent take 12 bits

    def is_stored_as(decimals: Floats, stored: Floats) -> NDArray[np.bool_]:
        lost = np.abs(decimals) - np.abs(stored)
        return np.asarray((lost >= 0) & (lost < step * np.abs(stored)) & (stored % 1 != 0))

    return _shortest(values, max(int(-np.log10(2 * step)), 1), is_stored_as)


def _shortest(stored: Floats, sure_digits: int, is_stored_as: IsStoredAs) -> Floats:
    """Try ever more digits, from as many as the storage always keeps to as many as it may need."""
    widened = stored.copy()
    is_whole = (stored == np.rint(stored)) & (np.abs(stored) < LARGEST_CODE)
    is_exact = is_whole & (np.abs(stored) < LARGEST_SHORT_CODE)
    inexact = np.flatnonzero(np.isfinite(stored) & ~is_exact)
    for start in range(0, len(inexact), CACHED_ROWS):
        rows = inexact[start : start + CACHED_ROWS]
        values = stored[rows]
        exponents = np.floor(np.log10(np.abs(values))).astype(np.int64)
        for digits in range(sure_digits, sure_digits + 4):
            decimals = _rounded(values, digits - 1 - exponents)
            fits = is_stored_as(decimals, values)
            widened[rows] = np.where(fits, decimals, values)
            left = np.flatnonzero(~(fits | is_whole[rows]))
            rows, values, exponents = rows[left], values[left], exponents[left]
    return widened


def _rounded(values: Floats, places: NDArray[np.int64]) -> Floats:
    """Round to so many decimal places, giving just the double that a parser makes of them."""
    scale = EXACT_POWERS.take(places, mode="clip")
    rounded = np.rint(values * scale) / scale
    large = np.flatnonzero(places < 0)
    scale = EXACT_POWERS.take(-places[large], mode="clip")
    rounded[large] = np.rint(values[large] / scale) * scale
    for row in np.flatnonzero(np.abs(places) >= len(EXACT_POWERS)):
        rounded[row] = round(float(values[row]), int(places[row]))
    return np.asarray(rounded)
