"""Small counts that the table's publisher withheld.

Counts of events are noisy, so their histogram tails off toward its least value. Where the small
ones were withheld it ends in a cliff instead.
"""

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np

from sddist.notices import Notice, doubts
from sddist.tables.records.inventory import Census

HIGHEST_LIMIT = 100
# Rows that the histogram's slope would put just under its least value. If some rows are marked as
# missing, less is needed.
MISSED_ROWS, MISSED_ROWS_IF_MARKED = 10, 3


def suppressed_counts(census: Census) -> Iterator[Notice]:
    tally, roles = census.tally, census.book.roles
    if tally.small_counts is None:
        return
    frequency = tally.small_counts[:-1]
    (counts,) = np.nonzero(frequency)
    if len(counts) < 3:
        return
    # Counts that are rounded to fives begin at 5, and nothing is withheld.
    least, step = int(counts[0]), int(np.gcd.reduce(counts))
    if least < max(3, 2 * step) or least > HIGHEST_LIMIT:
        return
    width = step * ceil(sqrt(least) / 2 / step)  # half of a count's standard deviation
    near = int(frequency[least : least + width].sum())
    further = int(frequency[least + width : least + 2 * width].sum())
    missed = near * near / max(near, further)
    if missed >= MISSED_ROWS or min(missed, tally.uncounted) >= MISSED_ROWS_IF_MARKED:
        yield doubts.suppressed_counts(roles.count or roles.outcome, least, near, tally.uncounted)
