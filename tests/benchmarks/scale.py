"""Whole processes on synthetic tables that are long, skewed, finely divided or wide."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sddist.numerics import compile_all
from tests.benchmarks.timing import run_rank
from tests.synthetic import plant

TEN_TERMS = {"numeric": 5, "levels": (4, 2)}
ROUNDS = 3


@contextmanager
def _stored(sizes, **shape):
    compile_all()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        plant(sizes, **shape).table.to_parquet(path, row_group_size=250_000)
        yield path


def two_workers_against_one():
    tables = {
        "4M rows, 97 terms": ([2000] * 2000, {"numeric": 20, "levels": [20] * 4}),
        "20M rows, 10 terms": ([1000] * 20_000, TEN_TERMS),
    }
    for name, (sizes, shape) in tables.items():
        with _stored(sizes, **shape) as table:
            for kind in "threads", "local":
                yield from (f"{name}, {kind}: {line}" for line in _take_turns(table, kind))


def _take_turns(table, kind):
    seconds = []
    for _ in range(ROUNDS):
        one, two = (run_rank(table, "--cluster", kind, "--workers", count) for count in "12")
        scores = one.ranking["sdd_calibrated"], two.ranking["sdd_calibrated"]
        assert np.allclose(*scores, rtol=0, atol=1e-6)
        seconds.append((one.seconds, two.seconds))
        yield from (f"one worker {one}", f"two workers {two}")
    each = ", ".join(f"{one / two:.2f}" for one, two in seconds)
    yield f"{np.divide(*np.median(seconds, 0)):.2f}x by the median times; the rounds gave {each}"


def larger_than_memory():
    runs = []
    for rows in 2_000_000, 20_000_000:
        sizes = [rows // 3, *[1000] * (rows * 2 // 3000)]
        with _stored(sizes, **TEN_TERMS) as table:
            runs.append(
                run_rank(table, "--cluster", "local", "--workers", "2", "--memory-limit", "1GB")
            )
        yield f"{rows:,} rows, a third in one location, two workers of 1 GB: {runs[-1]}"
    yield f"{runs[1].seconds / runs[0].seconds:.1f} times as long"


def many_locations_and_many_terms():
    for locations in 5_000, 50_000:
        with _stored([200] * locations, **TEN_TERMS) as table:
            yield f"{locations:,} locations of 200 rows: {run_rank(table)}"
    for locations in 20, 200:
        with _stored([5000] * locations, numeric=9, levels=[20] * 10) as table:
            yield f"200 terms, {locations} locations of 5,000 rows: {run_rank(table)}"
