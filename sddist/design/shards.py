"""A large location is cut into shards by a hash of its rows' content.

Shards can lie on different workers, and hold the same rows however the input was divided.
"""

import numpy as np

from sddist.design.hashing import Hashes
from sddist.numerics.rows import Integers

SHARD_ROWS = 2**16


def shard_counts(location_rows: Integers) -> Integers:
    return np.maximum(-(-location_rows // SHARD_ROWS), 1)


def shard_within(hashes: Hashes, shards: Integers) -> Integers:
    """Return each row's shard, from 0. shards: (rows,), how many its location has."""
    if shards.max(initial=1) == 1:  # as is usual. Division is slow.
        return np.zeros_like(shards)
    return (hashes >> np.uint64(32)).astype(np.int64) % shards
