"""A synthetic patient registry whose disparities are planted, and so are known."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ACROSS, DOWN = 8, 5
COUNTIES = ACROSS * DOWN
NAMES = np.array([f"Synthetic county {number:02d}" for number in range(1, COUNTIES + 1)])
PLANTED = 8
OPTIONS = {
    "location": "county",
    "group": "race",
    "outcome": "survived",
    "reference": "White",
    "features": ["age", "stage", "tumour_mm", "insurance"],
}
STAGES = np.array(["I", "II", "III", "IV"])
PAYERS = np.array(["private", "public", "none"])


class Registry(NamedTuple):
    patients: pd.DataFrame
    truth: pd.DataFrame  # by county: the true score, and what carries the disparity


def registry(seed: int = 0) -> Registry:
    random = np.random.default_rng(seed)
    patients_in = random.lognormal(7.4, 0.6, COUNTIES).astype(int)
    patients_in[-1] = 40  # too few to rank
    county = np.arange(COUNTIES).repeat(patients_in)
    count = len(county)
    black_share = random.uniform(0.2, 0.5, COUNTIES)
    black = random.random(count) < black_share[county]

    # The groups differ in case mix everywhere, so raw gaps appear where none is planted. Risk is
    # curved in age, so adjusting by straight lines would leave false gaps too.
    age = random.normal(65 - 6 * black, 11).round()
    stage = np.digitize(random.normal(0.3 * black, 1), [-0.3, 0.6, 1.4])
    tumour = random.lognormal(2.8 + 0.15 * stage, 0.4).round(1)
    payer = np.digitize(random.random(count) + 0.05 * black, [0.55, 0.9])
    log_odds = 2.3 - 0.0025 * (age - 60) ** 2 - 0.7 * stage - 0.015 * (tumour - 20) - 0.2 * payer
    log_odds += random.normal(0.7 - 2 * black_share, 0.2)[county]

    shapes = {"(level)": np.ones(count), "age": _standard(age), "stage": _standard(stage)}
    size, shape = np.zeros(COUNTIES), np.zeros(COUNTIES, int)
    planted = random.choice(COUNTIES - 1, PLANTED, replace=False)
    size[planted], shape[planted] = np.linspace(1.2, 0.5, PLANTED), np.arange(PLANTED) % len(shapes)
    # Each shape has a mean square of one, so a county's size is its true score.
    log_odds -= black * size[county] * np.choose(shape[county], list(shapes.values()))

    patients = pd.DataFrame(
        {
            "county": NAMES[county],
            "race": np.where(black, "Black", "White"),
            "survived": np.where(random.logistic(size=count) < log_odds, "yes", "no"),
            "age": age,
            "stage": STAGES[stage],
            "tumour_mm": np.where(random.random(count) < 0.05, np.nan, tumour),
            "insurance": PAYERS[payer],
        }
    )
    driver = np.where(size > 0, np.array(list(shapes))[shape], "none")
    return Registry(patients, pd.DataFrame({"score": size, "driver": driver}, index=NAMES))


def county_map() -> dict[str, Any]:
    """Return GeoJSON for the counties: a wall of bricks, warped, in the open Atlantic."""
    side = np.linspace(0, 1, 8, endpoint=False)
    brick = np.concatenate([side, 1 + 1j * side, 1 + 1j - side, 1j - 1j * side, [0]])
    features = []
    for number, name in enumerate(NAMES):
        down, across = divmod(number, ACROSS)
        ring = brick + across + down % 2 / 2 - 1j * down
        x, y = ring.real, ring.imag
        east = x + 0.25 * np.sin(1.3 * y + 0.9 * x) + 0.06 * np.sin(7 * y + 2 * x)
        north = y + 0.25 * np.sin(1.1 * x - 0.8 * y) + 0.06 * np.sin(6 * x - 3 * y)
        degrees = np.column_stack([east, north]) / 4 - (25, 0)
        geometry = {"type": "Polygon", "coordinates": [degrees.tolist()]}
        features.append({"type": "Feature", "properties": {"name": name}, "geometry": geometry})
    return {"type": "FeatureCollection", "features": features}


def _standard(values: NDArray[np.float64] | NDArray[np.intp]) -> NDArray[np.float64]:
    return np.asarray((values - values.mean()) / values.std())
