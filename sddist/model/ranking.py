"""From the fan-out's findings to the ranking, its drivers and its summary."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.design.encoding import Encoding
from sddist.design.whitening import Whitening
from sddist.model.calibration import calibrate, rank_intervals
from sddist.model.chunks import Map
from sddist.model.drivers import attribute, driver_names
from sddist.model.evidence import Z_95
from sddist.model.findings import Comparisons, Gaps, pick
from sddist.model.frames import text
from sddist.model.posterior import Priors
from sddist.model.prior import Shared, learn
from sddist.model.significance import chi_squared_tail, heterogeneity
from sddist.numerics.rows import Floats
from sddist.spec.method import Method

SIGNIFICANT = 0.05
APART = 3.0  # two normal populations this many deviations apart overlap by 13%


class GroupRanking(NamedTuple):
    scores: pd.DataFrame  # indexed by location number
    drivers: pd.DataFrame
    summary: dict[str, Any]


def rank_group(
    found: Comparisons,
    gaps: Gaps,
    whitening: Whitening,
    encoding: Encoding,
    method: Method,
    each: Map,
) -> GroupRanking:
    """Rank one compared group's locations, which must come in the order of their names."""
    priors, shared = learn(gaps, each)
    summary = _summary(found, heterogeneity(gaps, each), shared)
    priors = Priors._make(field[found.ranked] for field in priors)
    found, gaps = pick(found, found.ranked), pick(gaps, found.ranked)
    calibration = calibrate(gaps, priors, method.seed, each)
    names = driver_names(encoding)
    drivers = attribute(calibration.gap, whitening, encoding)
    apart_in = attribute(found.shift, whitening, encoding).share.argmax(1)
    scores = pd.DataFrame(
        {
            "sdd": found.sdd,
            "sdd_calibrated": calibration.score,
            "sdd_calibrated_low": calibration.low,
            "sdd_calibrated_high": calibration.high,
            "p_value": chi_squared_tail(found.statistic, found.freedom.astype(float)),
            "raw_gap": found.raw_gap,
            "adjusted_gap": found.adjusted_gap,
            "adjusted_gap_low": found.adjusted_low,
            "adjusted_gap_high": found.adjusted_high,
            "top_driver": text(names, drivers.share.round(9).argmax(1)),
            "apart_in": text(names, np.where(found.separation > APART, apart_in, -1)),
            "widest": found.widest,
        },
        index=found.location,
    )

    draws = calibration.draws
    if method.rank_by == "adjusted_gap":
        noise = np.random.default_rng(method.seed).standard_normal(draws.shape)
        draws = abs(found.adjusted_gap[:, None] + np.sqrt(found.adjusted_variance)[:, None] * noise)
    low, high = rank_intervals(draws, method.seed, each)
    # Rounded, so that scores equal but for rounding fall to the order of the names.
    rank = scores[method.rank_by].abs().round(9).rank(method="first", ascending=False)
    scores = scores.assign(rank=rank, rank_low=rank.clip(upper=low), rank_high=rank.clip(high))

    driver_rows = pd.DataFrame(
        {
            "location": found.location.repeat(len(names)),
            "feature": text(names, np.tile(np.arange(len(names)), len(scores))),
            "share": drivers.share.ravel(),
            "direction": drivers.direction.ravel(),
            "term": text(encoding.terms, drivers.term.ravel()),
        }
    )
    return GroupRanking(scores, driver_rows, summary)


def _summary(found: Comparisons, spread: float, shared: Shared) -> dict[str, Any]:
    portion = found.mass / found.mass.sum()
    return {
        "shared_sdd": float(np.linalg.norm(shared.mean)),
        **_with_interval("shared_level", shared.mean[0], shared.covariance[0, 0]),
        **_with_interval(
            "adjusted_gap", portion @ found.adjusted_gap, portion**2 @ found.adjusted_variance
        ),
        "heterogeneity_p": spread,
        "locations_differ": spread < SIGNIFICANT,
    }


def _with_interval(name: str, value: Floats, variance: Floats) -> dict[str, float]:
    margin = Z_95 * float(np.sqrt(variance))
    middle = float(value)
    return {name: middle, f"{name}_low": middle - margin, f"{name}_high": middle + margin}
