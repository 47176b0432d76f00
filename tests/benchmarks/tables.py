"""The benchmarks' synthetic tables, in a scratch folder.

The long ones take minutes to write. They are kept if SDDIST_BENCHMARK_TABLES names a folder.
"""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

from tests.benchmarks.timing import SCRATCH
from tests.generators import planted as planter
from tests.synthetic import plant

KEPT = Path(os.environ.get("SDDIST_BENCHMARK_TABLES", SCRATCH))
WITH_UNITS, WITHOUT_UNITS = "--unit=person", "--exclude=person"  # for the tables in pieces
TEN_TERMS = {"numeric": 5, "levels": (4, 2)}
PIECE_ROWS = 1_000_000
DISK_BYTES_A_ROW = 250  # the file, and what the workers may spill


class Skipped(Exception):
    """The benchmark cannot run here."""


def stored(table, name="table"):
    table.to_parquet(path := SCRATCH / f"{name}.parquet", row_group_size=50_000)
    return path


def write_csv(table, path):
    """Write what pandas would, in a tenth of its time. A name that ends in .gz is compressed."""
    with pa.output_stream(str(path)) as sink:
        sink.write(f"{','.join(table.columns)}\n".encode())
        unquoted = csv.WriteOptions(include_header=False, quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), sink, unquoted)
    return path


def planted(sizes, **shape):
    return stored(plant(sizes, **shape).table)


@cache
def national():
    """2M rows in 2,000 locations, whose risk is linear in ten terms."""
    return stored(planter.make(planter.SCENARIOS["national"], 1)[0], "national")


def in_pieces(rows, locations, largest_share=1 / 3):
    """Write a table of any length, a file at a time. Return its folder and each location's score.

    Every file has rows of every location. Half of the locations have a gap, in level and along x0.
    A person has ten rows on average, in any locations and files.
    """
    folder = KEPT / f"{rows}-rows-{locations}-locations-{largest_share:.2f}"
    if shutil.disk_usage(KEPT).free < rows * DISK_BYTES_A_ROW:
        raise Skipped(f"needs {rows * DISK_BYTES_A_ROW / 1e9:.0f} GB free in {KEPT}")
    random, names = np.random.default_rng(0), [f"{number:06d}" for number in range(locations)]
    level, slope = random.normal(0, 0.5, (2, locations)) * (random.random(locations) < 0.5)
    baseline, slopes = random.normal(-0.5, 0.3, locations), random.normal(0, 0.4, 5)
    truth = pd.Series(np.hypot(level, slope), names)
    if folder.exists():
        return folder, truth
    (unfinished := KEPT / f"unfinished-{folder.name}").mkdir(exist_ok=True)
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
            person=random.integers(rows // 10, size=size),
        ).to_parquet(unfinished / f"{first:012d}.parquet")
    return unfinished.rename(folder), truth
