"""Features of a table of counts that follow their own row's rate, as its confidence limits do.

A true predictor can explain nearly all of the differences between large cells. So a feature must
do more: explain their binomial noise as well, or be all but the rate itself.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sddist.tables.profile.association import DETERMINES
from sddist.tables.records.excerpt import row_hashes
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

FEWEST_EVENTS = 10  # and non-events, for a row's noise to be about normal
FEWEST_FREEDOM = 30
MOST_LEVELS = 100  # a number with more values is measured, and does not define the cells
SWEEPS = 10  # enough for a share that is only set against a threshold


def features_of_the_rate(census: Census) -> Iterator[str]:
    book, rows = census.book, census.tally.excerpt.rows
    if not rows or not book.roles.size:
        return
    _, first, which = np.unique(row_hashes(rows), return_index=True, return_inverse=True)
    trials = np.bincount(which, rows.role["count"]).astype(float)
    events = np.bincount(which, rows.role["count"] * (rows.role["outcome"] == EVENT)).astype(float)
    is_full = np.minimum(events, trials - events) >= FEWEST_EVENTS
    events, trials, first = events[is_full], trials[is_full], first[is_full]

    features = {name: values[first] for name, values in rows.feature.items()}
    most = min(MOST_LEVELS, len(first) // 5)
    measured = [name for name in book.numeric if len(np.unique(features[name])) > most]
    factors = [rows.role[r][first] for r in ("location", "group", "period") if r in rows.role]
    factors += [values for name, values in features.items() if name not in measured]
    for name in measured:
        known = ~np.isnan(features[name])
        codes = [np.unique(factor[known], return_inverse=True)[1] for factor in factors]
        if _follows_rate(features[name][known], events[known], trials[known], codes):
            yield name


def _follows_rate(values: Floats, events: Floats, trials: Floats, factors: Sequence[Codes]) -> bool:
    freedom = len(values) - 2 - sum(int(codes.max(initial=0)) for codes in factors)
    if freedom < FEWEST_FREEDOM:
        return False
    rate = events / trials
    scales = [(values, rate, trials / (rate * (1 - rate)))]
    scales.append((values, np.log(rate / (1 - rate)), trials * rate * (1 - rate)))
    is_like_rate = False
    if (values > 0).all():
        scales.append((np.log(values), np.log(rate), events / (1 - rate)))
        decades = np.log10(values / rate)
        is_like_rate = np.median(np.abs(decades - np.rint(np.median(decades)))) < 0.15
    for predictor, response, precision in scales:
        x, y = (_residuals(each, precision, factors) for each in (predictor, response))
        chi_square = precision @ y**2
        explained = (precision @ (x * y)) ** 2 / max(float(precision @ x**2), 1e-300)
        beats_noise = chi_square - explained < freedom / 2 < chi_square
        if explained > DETERMINES * chi_square and (beats_noise or is_like_rate):
            return True
    return False


def _residuals(values: Floats, weight: Floats, factors: Sequence[Codes]) -> Floats:
    """Take out an additive effect of each factor, by backfitting."""
    for _ in range(SWEEPS):
        for codes in factors:
            means = np.bincount(codes, weight * values) / np.bincount(codes, weight)
            values = values - means[codes]
    return values
