"""What each format and option costs, beside the plain job on the same rows."""

import logging
import time
from functools import partial

import deltalake
import numpy as np
import pandas as pd
import pyreadstat

import sddist
from tests.benchmarks import tables
from tests.benchmarks.timing import SCRATCH, run_rank, run_sddist, take_turns
from tests.generators import places
from tests.synthetic import plant

ROLES = {"location": "place", "group": "side", "outcome": "event", "reference": "ref"}
SIZES = {"small": [250] * 20, "large": [1000] * 400}  # of each location
WORKBOOK_ROWS = 50_000  # more take minutes to write
WRITERS = {
    "csv": tables.write_csv,
    "csv.gz": tables.write_csv,
    "feather": pd.DataFrame.to_feather,
    "delta": lambda table, path: deltalake.write_deltalake(path, table, mode="overwrite"),
    "dta": partial(pd.DataFrame.to_stata, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
    "xlsx": lambda table, path: table[:WORKBOOK_ROWS].to_excel(path, index=False),
}
OPTIONS = {
    "weights": {"weight": "weight"},
    "units": {"unit": "person"},
    "follow-up": {"time": "days", "horizon": 365},
    "periods": {"period": "year"},
    "peers": {"peers": "region"},
    "a filter": {"where": "x0 > -4"},
    "amounts": {"outcome": None, "amount": "cost"},
    "12 groups": {"group": "dozen"},
    "suppression": {"suppress_below": 11},
    "local workers": {"cluster": "local"},
}


def groups_and_gzip():
    """A million rows of CSV: as they are, with the compared group split in five, and in gzip."""
    table, _ = places.make(places.COUNTRIES["varied"], 1)
    fifth = np.random.default_rng(0).choice(list("bcdef"), len(table))
    split = table.assign(arm=table["arm"].where(table["arm"] == "a", fifth))
    paths = {
        "plain": tables.write_csv(table, SCRATCH / "plain.csv"),
        "five groups": tables.write_csv(split, SCRATCH / "five.csv"),
        "gzip": tables.write_csv(table, SCRATCH / "plain.csv.gz"),
    }
    run = partial(run_rank, roles=places.ROLES)
    yield from take_turns({name: partial(run, path) for name, path in paths.items()}, 3)


def every_feature(sizes=tuple(SIZES)):
    """Seconds of the whole command, and of `sddist.rank` in a process that has run it before."""
    logging.getLogger("sddist").setLevel(logging.ERROR)
    seconds = {}
    for size in sizes:
        for name, command, by_python in _timings(SIZES[size]):
            seconds.setdefault(name, {})[size, "command"] = command.seconds
            seconds[name][size, "Python"] = by_python
            yield f"{size}, {name}: {command}"
    yield pd.DataFrame(seconds).T.round(2).to_string()


def _timings(sizes):
    table = plant(sizes, 7, **tables.TEN_TERMS).table
    features = ",".join(table.columns.difference(ROLES.values()))
    plain = ROLES | {"features": features}
    path = tables.stored(_with_other_roles(table))
    sddist.rank(path, **plain)
    yield "parquet", *_both_ways(path, plain)
    for suffix, write in WRITERS.items():
        write(table.astype({"event": int}), saved := SCRATCH / f"table.{suffix}")
        yield suffix, *_both_ways(saved, plain)
    for name, options in OPTIONS.items():
        yield name, *_both_ways(path, plain | options)

    wide = tables.stored(plant(sizes[:200], 7, numeric=100, levels=[]).table, "wide")
    yield "100 features", *_both_ways(wide, ROLES | {"exclude": ""})

    results = [SCRATCH / f"result-{name}" for name in ("weights", "periods", "peers")]
    for folder in results:
        sddist.rank(path, **plain | OPTIONS[folder.name.removeprefix("result-")]).save(folder)
    report = run_sddist("report", *results, "--out", SCRATCH / "report.html")
    yield "a report of three", report, np.nan


def _with_other_roles(table):
    random, rows = np.random.default_rng(0), len(table)
    other = random.choice([f"group {number}" for number in range(11)], rows)
    return table.assign(
        weight=random.lognormal(0, 0.5, rows),
        person=random.integers(rows // 10, size=rows),
        days=np.where(table["event"], random.uniform(1, 365, rows), random.uniform(1, 2000, rows)),
        year=random.integers(2018, 2024, rows),
        region="R" + (table["place"].factorize()[0] % 5).astype(str).astype(object),
        cost=random.gamma(2, 50 * np.exp(0.2 * table["x0"])).round(2),
        dozen=np.where(table["side"] == "ref", "ref", other),
    )


def _both_ways(path, options):
    options = {name: value for name, value in options.items() if value is not None}
    command = run_rank(path, roles=options)
    started = time.perf_counter()
    sddist.rank(path, **options)
    return command, time.perf_counter() - started
