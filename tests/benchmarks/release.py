"""Whole processes against release 0.1.1, installed beside the checkout from its git history."""

from functools import partial
from tempfile import mkdtemp

from tests.benchmarks import tables
from tests.benchmarks.tables import TOOL_ROLES
from tests.benchmarks.timing import RELEASE, SCRATCH, run_rank, run_sddist, take_turns
from tests.synthetic import ROLES


def national():
    """2M rows in 2,000 locations: the default job, and --adjust linear."""
    yield from _race(tables.national(), 3, TOOL_ROLES, linear=["--adjust=linear"])


def curved():
    """2M rows in 420 locations, where the adjustment has work to do."""
    yield from _race(tables.curved(), 2, TOOL_ROLES)


def many_levels():
    """8,000 rows in 20 locations, with one feature of 450 levels."""
    yield from _race(tables.planted([400] * 20, levels=[450]), 1)


def many_terms():
    """200 terms in 200 locations of 5,000 rows."""
    yield from _race(tables.planted([5000] * 200, numeric=9, levels=[20] * 10), 1)


def first_demo():
    """The demo with nothing compiled yet, against the release's with its kernels cached."""
    contenders = {
        "0.1.1, cached": partial(run_sddist, "demo", commit=RELEASE),
        "first": lambda: run_sddist("demo", NUMBA_CACHE_DIR=mkdtemp(dir=SCRATCH)),
        "cached": partial(run_sddist, "demo"),
    }
    yield from take_turns(contenders, 3)


def _race(table, rounds, roles=ROLES, **variants):
    run = partial(run_rank, table, roles=roles)
    contenders = {"0.1.1": partial(run, commit=RELEASE), "default": run}
    contenders |= {name: partial(run, *flags) for name, flags in variants.items()}
    runs = yield from take_turns(contenders, rounds)
    old, new = (run.ranking.set_index("location")["sdd"].dropna() for run in runs[:2])
    differs = ~(old - new).abs().le(1e-6)
    yield f"=> sdd differs from 0.1.1's by over 1e-6 in {differs.sum()} of {len(old)} locations"
