"""Synthetic tables in which each feature's part of the gap is known."""

from functools import cache
from math import comb

import numpy as np
import pandas as pd
from scipy.special import expit

# Each feature is a standard normal in the reference, but for `insured`, which is 0 or 1.
FEATURES = ("masking", "idle", "bowl", "twin", "other twin", "insured")


def features_of(random, compared, shift):
    """In the group, `bowl` has the same mean and a wider spread. The twins correlate at 0.7."""
    x = random.normal(size=(len(compared), len(FEATURES)))
    x[:, 4] = 0.7 * x[:, 3] + 0.71 * x[:, 4]
    x[:, 2] *= 1 + 0.4 * compared
    x += np.outer(compared * shift, [-0.5, 0.8, 0, 0.6, 0.4, -0.5])
    x[:, 5] = x[:, 5] > -0.3
    return x


def log_odds(x, curve):
    masking, _, bowl, twin, other_twin, insured = x.T
    straight = 0.5 * masking + 0.6 * twin + 0.3 * other_twin - 0.6 * insured
    return straight + curve * (0.4 * (bowl**2 - 1) + 0.3 * twin * insured)


def places_of(places):
    """Return each place's intercept, the group's share of it, and how far the case mixes differ."""
    evenly = (np.arange(places) + 0.5) / places
    return -1.6 + 1.2 * evenly, 0.2 + 0.3 * evenly, 0.5 + evenly * 7 % 1


def make(rows, seed, places=20, curve=1.0, unit_rows=1):
    """Rows of one unit are copies of each other but for the outcome, and share some risk."""
    random = np.random.default_rng(seed)
    intercept, share, shift = places_of(places)
    unit = np.arange(rows) // unit_rows
    place = random.integers(places, size=unit[-1] + 1)
    compared = random.random(len(place)) < share[place]
    x = features_of(random, compared, shift[place])
    risk = expit(intercept[place] + log_odds(x, curve) + 0.3 * compared)
    # A row that follows its unit's luck keeps its own risk, so the truth is the same.
    luck = np.where(random.random(rows) < 0.5, random.random(len(place))[unit], random.random(rows))
    table = pd.DataFrame(x[unit], columns=FEATURES).assign(
        place=place[unit],
        side=np.where(compared, "other", "ref")[unit],
        event=luck < risk[unit],
        insured=np.where(x[unit, 5], "yes", "no"),
    )
    return table.assign(unit=unit) if unit_rows > 1 else table


@cache
def true_parts(places=20, curve=1.0, pairs=400_000):
    """Return the Shapley values by their definition, a sum over all subsets of the features."""
    random, size = np.random.default_rng(0), len(FEATURES)
    intercept, share, shift = places_of(places)
    place = random.choice(places, pairs, p=share / share.sum())
    group, reference = (features_of(random, np.full(pairs, g), shift[place]) for g in (1, 0))
    parts = np.zeros(size)
    for subset in np.indices([2] * size).reshape(size, -1).T.astype(bool):
        rate = expit(intercept[place] + log_odds(np.where(subset, group, reference), curve)).mean()
        for j, is_in in enumerate(subset):
            parts[j] += (rate if is_in else -rate) / size / comb(size - 1, subset.sum() - is_in)
    return pd.Series(parts, FEATURES)


def thinned(table, seed):
    """Keep a third of the rows with a high `twin`, and weight them back."""
    chance = np.where(table["twin"] > 0.3, 1 / 3, 1)
    return table.assign(weight=1 / chance)[
        np.random.default_rng([seed, 1]).random(len(table)) < chance
    ]
