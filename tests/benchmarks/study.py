"""What defining the study inside sddist costs: counts, filters and derived columns."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.benchmarks import tables
from tests.benchmarks.timing import local_workers, run_rank, take_turns

# The filter keeps nearly every row, and each derived column replaces one, so the model is the same.
STUDY = "--where=x0 > -4", "--derive=x1=x1 + 0.5 * x2", "--derive=x3=x3 / (1 + 0.01 * abs(x4))"


def a_billion_people():
    """A table of 100,000 counts, in 1,000 locations, that stands for a billion people."""
    random = np.random.default_rng(0)
    shape = {"place": 1000, "side": 2, "age": 5, "stage": 5, "event": 2}
    place, side, age, stage, event = np.indices(shape.values()).reshape(len(shape), -1)
    gap = random.normal(0, 0.3, shape["place"])
    risk = expit(-2 + 0.3 * age + 0.4 * stage + side * gap[place])
    table = pd.DataFrame(
        {
            "place": place,
            "side": np.array(["ref", "other"])[side],
            "age": 30 + 10 * age,
            "stage": np.array(list("ABCDE"))[stage],
            "event": event,
            "people": random.poisson(20_000 * np.where(event, risk, 1 - risk)),
        }
    )
    run = run_rank(tables.stored(table), "--count=people")
    found = np.log(run.ranking.astype({"location": int}).set_index("location")["odds_ratio"])
    assert np.abs(found - gap[found.index]).max() < 0.05
    yield f"=> {len(table):,} rows for {table['people'].sum():,} people: {run}"


def filter_and_derive():
    """One filter and two derived columns on 2M rows of Parquet."""
    run = partial(
        run_rank, tables.in_pieces(2_000_000, 2000, largest_share=0)[0], tables.WITHOUT_UNITS
    )
    yield from take_turns({"plain": run, "filtered and derived": partial(run, *STUDY)}, 2)


def filter_under_the_cap(rows=20_000_000):
    """The same on 20M rows, a third of them in one location, on two workers of 1 GB."""
    folder, _ = tables.in_pieces(rows, 20_000)
    yield f"=> {run_rank(folder, *STUDY, tables.WITHOUT_UNITS, *local_workers(2, '1GB'))}"
