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
USUAL_LIMITS = (3, 5, 6, 10, 11, 16, 20)
# Rows that the histogram's slope would put just under its least value: at a usual limit, or not.
MISSED_ROWS, MISSED_ROWS_ELSEWHERE = 9, 14
MARKED_ROWS = 3


def suppressed_counts(census: Census) -> Iterator[Notice]:
    book, tally, inventory = census
    small = tally.small_counts
    if small is None or np.count_nonzero(small.frequency) < 3:
        return
    (counts,) = np.nonzero(small.frequency)
    # Counts that are rounded to fives begin at 5, and nothing is withheld.
    least, step = int(counts[0]), int(np.gcd.reduce(counts))
    if least < max(3, 2 * step) or least > HIGHEST_LIMIT:
        return

    width = step * ceil(sqrt(least) / 2 / step)  # half of a count's standard deviation
    near = int(small.frequency[least : least + width].sum())
    further = int(small.frequency[least + width : least + 2 * width].sum())
    copies = int(np.gcd.reduce(small.frequency))  # a table given twice is no more evidence
    missed = near * near / max(near, further) / copies
    # Less of a cliff will do if the rows that lack a count are those where a small one is due.
    expected = small.their_trials * inventory.events.sum() / inventory.rows.sum()
    are_marked = small.lacking_events_alone >= MARKED_ROWS and (
        expected <= least * small.lacking_events_alone
    )
    if are_marked or missed >= (MISSED_ROWS if least in USUAL_LIMITS else MISSED_ROWS_ELSEWHERE):
        column = book.roles.count or book.roles.outcome
        yield doubts.suppressed_counts(column, least, near, small.lacking)
