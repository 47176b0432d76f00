"""The overall figures against known truths, in synthetic tables: the tables of docs/method.md."""

from functools import partial

import numpy as np
import pandas as pd

import sddist
from tests.generators import places
from tests.inference.estimator import simulation
from tests.inference.estimator.simulation import (
    one_heavy_row,
    over_time,
    random_group,
    with_disparity,
)
from tests.synthetic import QUICK

TABLES = 400  # for each line
RATES = 0.02, 0.05, 0.1, 0.2, 0.4

WITHOUT_DISPARITY = {
    "group of 11": partial(random_group, size=11),
    "group of 20": partial(random_group, size=20),
    "reference of 20": partial(random_group, size=20, side=False),
    **{f"one weight of {w:,}": partial(one_heavy_row, weight=w) for w in (999, 9_999, 999_999)},
}
WITH_DISPARITY = {
    "independent rows": {},
    "rare events": {"rate": 0.02, "share": 0.15},
    "four rows a location": {"places": 750, "rows": 4},
    "lognormal weights": {"design": "weights"},
    "non-events sampled": {"design": "sampled"},
    "units and weights": {"design": "units weights"},
    "40 units that cross locations": {"design": "crossing"},
}
OVER_TIME = {
    "no change": {},
    "a trend": {"trend": 0.1},
    "tiny locations, rare events": {"trend": 0.1, "places": 1000, "rows": 20, "rate": 0.05},
    "one location of 200 rows": {"places": 1, "rows": 200},
    "each location a unit": {"design": "units"},
    "crossing units and weights": {"design": "crossing weights"},
    "a bend of 0.7 in one year": {"bend": 0.7},
}


def against_the_truth():
    for part in false_alarms, coverage, common_trends, countries:
        yield from part()


def false_alarms():
    yield "A clear gap or odds ratio, %: raw, within location and adjusted"
    for name, make in WITHOUT_DISPARITY.items():
        # One heavy row leaves so few alarms that fewer tables tell.
        tables = TABLES // 4 if "weight" in name else TABLES
        results = [simulation.false_alarms(partial(make, rate=rate), tables) for rate in RATES]
        alarms, failures = zip(*results, strict=True)
        by_rate = "; ".join(
            f"at {rate:.0%} {np.round(100 * of_steps, 1)}"
            for rate, of_steps in zip(RATES, alarms, strict=True)
        )
        yield f"{name}: {by_rate}; {np.mean(failures):.1%} did not converge"


def coverage():
    yield "Coverage of the adjusted step's intervals"
    for name, options in WITH_DISPARITY.items():
        covered = simulation.coverage(partial(with_disparity, **options), TABLES)
        yield f"{name}: {covered.round(3).to_dict()}"


def common_trends():
    yield "The common trend"
    for name, options in OVER_TIME.items():
        found = simulation.trends(partial(over_time, **options), TABLES)
        yield f"{name}: {_judge(found, options.get('trend', 0))}"


def countries():
    """Whole runs, with the default adjustment, on `places.py`'s countries."""
    for name, truth, seeds, size in (
        ("closing", -0.05, 3, {}),
        ("drifting", 0.0, 100, {"sites": 20, "median_rows": 300}),
    ):
        country = places.Country(**vars(places.COUNTRIES[name]) | size)
        options = places.ROLES | QUICK | {"period": "year", "min_rows": 10**9}
        tables = (places.make(country, seed)[0] for seed in range(1, seeds + 1))
        found = pd.concat(sddist.rank(table, **options).summary for table in tables)
        yield f"{name}, {seeds} tables of {country.sites} locations: {_judge(found, truth)}"


def _judge(found, log_trend):
    errors = np.log(found["trend"]) - log_trend
    covered = (found["trend_low"] < np.exp(log_trend)) & (np.exp(log_trend) < found["trend_high"])
    return (
        f"the log's error is {errors.mean():.4f} +/- {errors.sem():.4f}, coverage "
        f"{covered.mean():.1%}, misfit found in {np.mean(found['trend_misfit_p'] < 0.05):.1%}"
    )
