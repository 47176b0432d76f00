"""Whole processes on synthetic tables that are long, skewed, finely divided or wide."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from sddist.clusters import memory
from sddist.design.sample import sample_size
from sddist.tables import limits
from tests.benchmarks import tables
from tests.benchmarks.timing import SCRATCH, local_workers, run_rank, take_turns


def two_workers_against_one():
    """2M rows in 2,000 locations, on threads and on processes."""
    table = tables.planted([1000] * 2000, **tables.TEN_TERMS)
    for kind in "threads", "local":
        run = partial(run_rank, table, f"--cluster={kind}")
        contenders = {f"{count} {kind}": partial(run, f"--workers={count}") for count in (2, 1)}
        runs = yield from take_turns(contenders, 2)
        scores = (run.ranking["sdd_calibrated"] for run in runs)
        assert np.allclose(*scores, rtol=0, atol=1e-6)


def twenty_million_rows():
    """20M rows in 20,000 locations, a third of them in one, on two workers of 1 GB."""
    yield from _long_table(20_000_000, tables.WITHOUT_UNITS, "1GB")


def twenty_million_lines():
    """The same rows as one CSV file."""
    folder, _ = tables.in_pieces(20_000_000, 20_000)
    path = tables.write_csv(pd.read_parquet(folder), SCRATCH / "long.csv")
    run = run_rank(path, tables.WITHOUT_UNITS, *local_workers(2, "1GB"))
    yield f"=> {path.stat().st_size / 1e9:.1f} GB of text: {run}"


def hundred_million_rows():
    """100M rows of ten million people, likewise, on two workers of 2 GB."""
    yield from _long_table(100_000_000, tables.WITH_UNITS, "2GB")


def _long_table(rows, study, limit):
    folder, truth = tables.in_pieces(rows, 20_000)
    run = run_rank(folder, study, *local_workers(2, limit))
    found = run.ranking.set_index("location")["sdd_calibrated"][truth.index]
    # Locations without a gap tie, so only the others have a true order.
    order = spearmanr(found[truth > 0], truth[truth > 0], nan_policy="omit").statistic
    yield f"=> {rows:,} rows: {run}"
    yield f"=> the driver: {run.driver_seconds:.1f} s, {run.driver_bytes / 1e9:.2f} GB"
    yield f"=> Spearman with the planted scores {order:.3f}"


def most_locations(locations=limits.LOCATIONS):
    """The driver's memory with 250,000 locations of 100 rows, on two workers of 2 GB."""
    folder, _ = tables.in_pieces(100 * locations, locations, largest_share=0)
    # Choosing penalties would take most of the time, and none of the driver's memory.
    run = run_rank(
        folder, tables.WITHOUT_UNITS, *local_workers(2, "2GB"), "--penalty=1", "--folds=2"
    )
    yield f"{run.ranking['rank'].count():,} ranked: {run}"
    yield f"=> the driver's peak is {run.driver_bytes / 1e9:.2f} GB"


def memory_estimate():
    """The peak on threads, beside what --cluster auto expects. Then the widest under a cap."""
    for locations, size, numeric, levels in [
        (2000, 1000, 5, [4, 2]),
        (200, 300, 9, [20] * 10),
        (200, 1000, 0, [3] * 50),
        (200, 1000, 100, []),
    ]:
        table = tables.planted([size] * locations, numeric=numeric, levels=levels)
        run = run_rank(table, "--cluster=threads")
        rows, features = locations * size, numeric + len(levels)
        values = min(rows, sample_size(rows, features)) * features
        terms = 1 + numeric + sum(levels) - len(levels)
        in_driver = memory.bytes_in_driver(values, terms, locations, 2)
        expected = memory.bytes_on_threads(rows * 8 * (features + 1), in_driver)
        yield f"=> {rows:,} rows of {terms} terms, expected {expected / 1e9:.2f} GB: {run}"
    run = run_rank(table, "--workers=1", "--memory-limit=1.2GB")
    assert "using worker processes" in run.printed
    yield f"=> under 1.2 GB, on a worker, with {run.driver_bytes / 1e9:.2f} GB in the driver: {run}"


def at_the_limits():
    """Tables just inside the limits on terms, levels and groups."""
    widest = limits.TERMS - 1
    for name, shape in {
        f"{widest} numeric features": {"numeric": widest, "levels": []},
        f"a feature of {limits.LEVELS} levels": {"numeric": 0, "levels": [limits.LEVELS]},
    }.items():
        table = tables.planted([400] * 20, **shape)
        yield f"=> {name}, 8,000 rows in 20 locations: {run_rank(table)}"

    table = tables.plant([100 * limits.GROUPS] * 20, **tables.TEN_TERMS).table
    names = np.array(["ref", *(f"group {number}" for number in range(1, limits.GROUPS))])
    table["side"] = np.random.default_rng(0).choice(names, len(table))
    yield f"=> {limits.GROUPS} groups in 20 locations: {run_rank(tables.stored(table))}"
