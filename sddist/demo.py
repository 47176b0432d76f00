"""A synthetic patient registry whose disparities are planted, and so are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

COUNTIES = 40
PLANTED = 8
OPTIONS = {"location": "county", "group": "race", "outcome": "survived", "reference": "White"}
STAGES = np.array(["I", "II", "III", "IV"])
PAYERS = np.array(["private", "public", "none"])


class Registry(NamedTuple):
    patients: pd.DataFrame
    truth: pd.DataFrame  # by county: the true score, and what carries the disparity


def registry(seed: int = 0) -> Registry:
    random = np.random.default_rng(seed)
    names = np.array([f"Synthetic county {number:02d}" for number in range(1, COUNTIES + 1)])
    county = np.arange(COUNTIES).repeat(random.lognormal(7.4, 0.6, COUNTIES).astype(int))
    count = len(county)
    black = random.random(count) < random.uniform(0.2, 0.5, COUNTIES)[county]

    # The groups differ in case mix everywhere, so raw gaps appear where none is planted.
    age = random.normal(64 - 3 * black, 11).round()
    stage = np.digitize(random.normal(0.3 * black, 1), [-0.3, 0.6, 1.4])
    tumour = random.lognormal(2.8 + 0.15 * stage, 0.4).round(1)
    payer = np.digitize(random.random(count) + 0.05 * black, [0.55, 0.9])
    log_odds = 1.9 - 0.035 * (age - 63) - 0.7 * stage - 0.015 * (tumour - 20) - 0.2 * payer
    log_odds += random.normal(0, 0.25, COUNTIES)[county]

    shapes = {"(level)": np.ones(count), "age": _standard(age), "stage": _standard(stage)}
    size, shape = np.zeros(COUNTIES), np.zeros(COUNTIES, int)
    planted = random.choice(COUNTIES, PLANTED, replace=False)
    size[planted], shape[planted] = np.linspace(1.2, 0.5, PLANTED), np.arange(PLANTED) % len(shapes)
    # Each shape has a mean square of one, so a county's size is its true score.
    log_odds -= black * size[county] * np.choose(shape[county], list(shapes.values()))

    patients = pd.DataFrame(
        {
            "county": names[county],
            "race": np.where(black, "Black", "White"),
            "survived": np.where(random.logistic(size=count) < log_odds, "yes", "no"),
            "age": age,
            "stage": STAGES[stage],
            "tumour_mm": np.where(random.random(count) < 0.05, np.nan, tumour),
            "insurance": PAYERS[payer],
        }
    )
    driver = np.where(size > 0, np.array(list(shapes))[shape], "none")
    return Registry(patients, pd.DataFrame({"score": size, "driver": driver}, index=names))


def _standard(values: NDArray[np.float64] | NDArray[np.intp]) -> NDArray[np.float64]:
    return np.asarray((values - values.mean()) / values.std())
