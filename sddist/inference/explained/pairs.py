"""Pairs of a compared group's row and a reference's, from the same place.

A place is a location in a band of periods.
"""

from typing import NamedTuple

import numpy as np

from sddist.adjustment.periods import band_of_rows, count_bands
from sddist.design.block import add_by, renumber
from sddist.design.records import Records
from sddist.design.sample import counts_and_weights
from sddist.numerics.arrays import pick
from sddist.numerics.rows import Floats, Integers

# With these, the luck of the pairing adds little to the noise of the rows, or under 0.1 point.
PAIRS_A_ROW, FEWEST_PAIRS, MOST_PAIRS = 4, 2000, 60_000
MOST_STEPS = 1e6  # pairs times features


class Pairs(NamedTuple):
    """Indices of records. Every pair has the same weight."""

    group: Integers
    reference: Integers


def comparable_records(sample: Records, group: int, periods: int) -> tuple[Records, Integers]:
    """Return the two sides' records in the places that have both, by place, and their places."""
    label = sample.location.astype(np.int64) * count_bands(periods) + band_of_rows(sample, periods)
    in_group, in_reference = sample.group == group, sample.group == 0
    has_both = (np.bincount(label, in_group) > 0) & (np.bincount(label, in_reference) > 0)
    members = np.flatnonzero(has_both[label] & (in_group | in_reference))
    members = members[np.argsort(label[members], kind="stable")]
    return pick(sample, members), renumber(label[members])[1]


def draw_pairs(
    records: Records, place: Integers, features: int, random: np.random.Generator
) -> Pairs:
    """Draw both sides in proportion to their weights, and match them at random within places.

    The draws are systematic, so each record is used as nearly as can be in its due share of pairs.
    """
    count, weight = counts_and_weights(records)
    in_group, in_reference = np.flatnonzero(records.group > 0), np.flatnonzero(records.group == 0)
    wanted = np.clip(PAIRS_A_ROW * count[in_group].sum(), FEWEST_PAIRS, MOST_PAIRS)
    pairs = int(min(wanted, MOST_STEPS / features))
    evenly = (np.arange(pairs) + random.random()) / pairs
    group = in_group[_at(weight[in_group] / weight[in_group].sum(), evenly)]

    # The reference's weights sum to 1 in each place, so place p spans the positions p to p + 1.
    of_pair, of_reference = place[group], place[in_reference]
    shares = weight[in_reference] / add_by(of_reference, weight[in_reference])[of_reference]
    sizes = np.bincount(of_pair)
    shuffled = np.argsort(of_pair + random.random(pairs))
    turn = shuffled - (sizes.cumsum() - sizes)[of_pair]
    position = of_pair + (turn + random.random(len(sizes))[of_pair]) / sizes[of_pair]
    return Pairs(group, in_reference[_at(shares, position)])


def _at(lengths: Floats, positions: Floats) -> Integers:
    """Lay the lengths end to end, and return the one that each position falls in."""
    return np.searchsorted(lengths.cumsum()[:-1], positions)
