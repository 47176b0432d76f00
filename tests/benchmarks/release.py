"""Whole processes against the last release, unpacked beside the checkout from its git history."""

from functools import partial
from tempfile import mkdtemp

from tests.benchmarks import tables
from tests.benchmarks.timing import RELEASE, SCRATCH, run_rank, take_turns
from tests.generators import places, planted


def small():
    """2,000 rows of CSV in ten locations, whose time is nearly all in starting and ending."""
    country = places.Country(sites=10, median_rows=200, size_spread=0, share=-0.5)
    table = tables.write_csv(places.make(country, 1)[0], SCRATCH / "small.csv")
    yield from _compare(partial(run_rank, table, roles=places.ROLES), 7)


def national():
    """2M rows in 2,000 locations."""
    yield from _compare(partial(run_rank, tables.national(), roles=planted.ROLES), 3)


def first_run():
    """The same, with no kernel compiled yet."""

    def run(commit=None):
        empty = mkdtemp(dir=SCRATCH)
        return run_rank(
            tables.national(), roles=planted.ROLES, commit=commit, NUMBA_CACHE_DIR=empty
        )

    yield from _compare(run, 2)


def wide():
    """A feature of 450 levels in 20 locations, then 200 terms in 200 locations of 5,000 rows."""
    for sizes, shape in [
        ([400] * 20, {"levels": [450]}),
        ([5000] * 200, {"numeric": 9, "levels": [20] * 10}),
    ]:
        yield from _compare(partial(run_rank, tables.planted(sizes, **shape)), 1)


def _compare(run, rounds):
    runs = yield from take_turns({"release": partial(run, commit=RELEASE), "checkout": run}, rounds)
    old, new = (run.ranking.set_index("location")["sdd"].dropna() for run in runs)
    differs = ~(old - new).abs().le(1e-6)
    yield f"=> sdd differs by over 1e-6 in {differs.sum()} of {len(old)} locations"
