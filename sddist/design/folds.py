"""Cross-validation folds that depend on the rows' content and the seed, and on nothing else.

Within a cell, rows are ordered by outcome and then by a hash of their features, and dealt round
the folds like cards. That stratifies the folds, and spreads identical rows over them.
Each of a large location's `shards` is dealt on its own.
"""

import numpy as np
from numpy.typing import NDArray

from sddist.design.encoding import Encoding
from sddist.design.hashing import Hashes, hash_columns
from sddist.design.shards import shard_within
from sddist.numerics.rows import Floats, Integers


def content_hash(
    encoding: Encoding, numeric: Floats, codes: NDArray[np.uint16], seed: int
) -> Hashes:
    # Single precision, so that a spreadsheet's rounding of the last digits changes no fold.
    # Measured from the minimum, which unlike the mean is exact in any row order.
    spreads = (
        ((numeric[:, j] - feature.minimum) / (feature.maximum - feature.minimum)).astype(np.float32)
        for j in encoding.varying
        for feature in [encoding.numeric[j]]
    )
    columns = (*(np.fmin(spread, 2).view(np.uint32) for spread in spreads), *codes.T)
    return hash_columns(columns, len(numeric), seed)


def deal(
    deck: Integers, outcome: NDArray[np.uint8], hashes: Hashes, weight: Floats | None, folds: int
) -> tuple[Integers, NDArray[np.uint8]]:
    """Return the rows in their canonical order, and their folds. Decks are numbered from 0."""
    bits = np.uint64((2 * int(deck.max(initial=0)) + 1).bit_length())
    key = (2 * deck + outcome).astype(np.uint64) << (np.uint64(64) - bits) | hashes >> bits
    order = np.argsort(key) if weight is None else np.lexsort((weight, key))
    sizes = np.bincount(deck)
    starts = np.cumsum(sizes) - sizes
    # Each deck starts at a fold of its own, or small cells would crowd the pooled first fold.
    offsets = shard_within(hashes[order[starts]], np.full(len(starts), folds))
    fold = (np.arange(len(order)) + np.repeat(offsets - starts, sizes)) % folds + 1
    return order, fold.astype(np.uint8)
