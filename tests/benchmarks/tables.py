"""The benchmarks' synthetic tables, as Parquet in a scratch folder."""

import shutil
import sys
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.benchmarks.timing import SCRATCH
from tests.shared import SHARED
from tests.synthetic import plant

TOOLS = SHARED / "tools"
TOOL_ROLES = {"location": "site", "group": "arm", "outcome": "event", "reference": "a"}
TEN_TERMS = {"numeric": 5, "levels": (4, 2)}
PIECE_ROWS = 1_000_000
DISK_BYTES_A_ROW = 250  # the file, and what the workers may spill


class Skipped(Exception):
    """The benchmark cannot run here."""


def stored(table, name="table"):
    table.to_parquet(path := SCRATCH / f"{name}.parquet", row_group_size=50_000)
    return path


def planted(sizes, **shape):
    return stored(plant(sizes, **shape).table)


def tool(name):
    if not (TOOLS / f"{name}.py").exists():
        raise Skipped(f"needs ../shared/tools/{name}.py, which is not part of the project")
    sys.path.append(str(TOOLS))
    return import_module(name)


@cache
def national():
    """2M rows in 2,000 locations, whose risk is linear in ten terms."""
    planter = tool("planted")
    return stored(planter.make(planter.SCENARIOS["national"], 1)[0], "national")


def curved():
    """2M rows in 420 locations, whose risk has a curve, a skew, a step and an interaction."""
    traps = tool("traps")
    return stored(traps.make(traps.Trap(**vars(traps.TRAPS["all"]) | {"sites": 420}), 1)[0])


def in_pieces(rows, locations, largest_share=1 / 3):
    """Write a table of any length, a file at a time. Return its folder and each location's score.

    Every file has rows of every location. Half of the locations have a gap, in level and along x0.
    """
    folder = SCRATCH / "pieces"
    shutil.rmtree(folder, ignore_errors=True)
    if shutil.disk_usage(SCRATCH).free < rows * DISK_BYTES_A_ROW:
        raise Skipped(f"needs {rows * DISK_BYTES_A_ROW / 1e9:.0f} GB free in {SCRATCH.parent}")
    folder.mkdir()
    random, names = np.random.default_rng(0), [f"{number:06d}" for number in range(locations)]
    level, slope = random.normal(0, 0.5, (2, locations)) * (random.random(locations) < 0.5)
    baseline, slopes = random.normal(-0.5, 0.3, locations), random.normal(0, 0.4, 5)
    for first in range(0, rows, PIECE_ROWS):
        size = min(PIECE_ROWS, rows - first)
        place = random.integers(locations, size=size) * (random.random(size) >= largest_share)
        x, side = random.standard_normal((size, 5), np.float32), random.integers(2, size=size)
        stage, smoker = random.integers(4, size=size), random.integers(2, size=size)
        log_odds = baseline[place] + x @ slopes + 0.2 * stage - 0.3 * smoker
        log_odds += (side - 0.5) * (level[place] + slope[place] * x[:, 0])
        pd.DataFrame(x).add_prefix("x").assign(
            place=pd.Categorical.from_codes(place, names),
            side=pd.Categorical.from_codes(side, ["ref", "other"]),
            event=random.random(size) < expit(log_odds),
            stage=pd.Categorical.from_codes(stage, ["I", "II", "III", "IV"]),
            smoker=pd.Categorical.from_codes(smoker, ["no", "yes"]),
        ).to_parquet(folder / f"{first:012d}.parquet")
    return folder, pd.Series(np.hypot(level, slope), names)
