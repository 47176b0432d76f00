"""Columns of a table of counts that come from their own row's events, and so hide any gap.

The rate itself, or another count, shows in a few rows of the profile, and is a spare column. What
only follows the rate, as its confidence limits do, takes a model of the coded rows, and is a doubt.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sddist.inspection.association import DETERMINES
from sddist.numerics.rows import Floats
from sddist.tables.profile.crosstabs import Codes
from sddist.tables.records.excerpt import row_hashes
from sddist.tables.records.inventory import Census
from sddist.tables.records.tally import EVENT

# To tell another count: distinct values of it, and how much the rows' trials must vary.
FEWEST_COUNTS, LEAST_LOG_VARIANCE = 30, 0.1
FEWEST_EVENTS = 10  # and non-events, for the noise of a level or a row of counts to be about normal
FEWEST_FREEDOM = 30
MOST_LEVELS = 100  # a number with more values is measured, and does not define the cells
SWEEPS = 10  # enough for a share that is only set against a threshold
WHOLE_WITHIN = 1e-4  # of a last digit, which is far more than a float's error


def repeats_counts(values: Floats, events: Floats, trials: Floats) -> bool:
    return _comes_from_counts(values, events, trials) or _is_another_count(values, trials)


def _comes_from_counts(values: Floats, events: Floats, trials: Floats) -> bool:
    """Tell whether a column is its own row's rate, or count, of either outcome, on any scale."""
    known = np.isfinite(values + events + trials) & (trials > 0)
    values, events, trials = values[known], events[known], trials[known]
    if len(np.unique(values)) < max(4, min(10, len(values) / 2)):
        return False
    # It may be rounded to its last digit, and made from a denominator that was rounded too.
    tolerance = 0.6 * _last_digit(values) + 0.002 * np.abs(values)
    if values.std() < 3 * tolerance.mean():  # then too much would fit
        return False
    for original in (events / trials, 1 - events / trials, events, trials - events):
        if not original.any():
            continue
        scale = np.median(values[original > 0] / original[original > 0])
        if np.mean(np.abs(values - scale * original) <= tolerance) >= 0.9:
            return True
    return False


def _is_another_count(values: Floats, trials: Floats) -> bool:
    """Tell whether a column counts the row's people too, as arrests do beside searches of stops.

    A count is whole, and grows about in proportion to its row's trials. What describes each of the
    people, such as their age, does not.
    """
    known = np.isfinite(values + trials)
    values = values[known]
    if len(np.unique(values)) < FEWEST_COUNTS or (values < 0).any() or (values % 1).any():
        return False
    (of_trials, covariance), (_, of_values) = np.cov(np.log1p([trials[known], values]))
    is_in_proportion = of_trials > LEAST_LOG_VARIANCE and covariance > 0.5 * of_trials
    return bool(is_in_proportion and covariance**2 > 0.2 * of_trials * of_values)


def _last_digit(values: Floats) -> float:
    steps = (10.0**-digits for digits in range(10))
    fitting = (
        s for s in steps if np.allclose(values / s, np.rint(values / s), rtol=0, atol=WHOLE_WITHIN)
    )
    return next(fitting, 0.0)


def features_of_the_rate(census: Census) -> Iterator[str]:
    """Find the features of a table of counts that follow their own row's rate, as its limits do.

    A true predictor can explain nearly all of the differences between large cells. So a feature
    must do more: explain their binomial noise as well, or be all but the rate itself.
    """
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
        x, y = (_residuals(column, precision, factors) for column in (predictor, response))
        chi_square = precision @ y**2
        spread = precision @ x**2
        explained = (precision @ (x * y)) ** 2 / spread if spread else 0.0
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
