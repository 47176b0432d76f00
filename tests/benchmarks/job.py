"""The whole process, against the scripts that an analyst would otherwise write."""

from statistics import median

import numpy as np
import pandas as pd

import sddist
from tests import oracles
from tests.benchmarks import tables
from tests.benchmarks.timing import SCRATCH, run_peer, run_rank
from tests.generators import places, planted


def against_a_mixed_model():
    """An odds ratio for each of 2,000 places, most of them small, against GPBoost."""
    table, truth = places.make(places.COUNTRIES["varied"], 1)
    path, estimates = tables.stored(table), SCRATCH / "estimates.csv"
    runs = [run_rank(path, roles=places.ROLES) for _ in range(3)]
    yield from (f"sddist: {run}" for run in runs)
    theirs, ours = run_peer("mixed_model", path, estimates)[0], median(run.seconds for run in runs)
    yield f"=> mixed model {theirs:.0f} s, sddist {ours:.1f} s: {theirs / ours:.1f}x"

    true = truth.set_index("location")["level"]
    own = np.log(runs[-1].ranking.set_index("location")["odds_ratio_shrunk"].dropna())
    peers = pd.read_csv(estimates, dtype={"location": str}, index_col="location")["level"]
    errors = [places.root_mean_square((found - true)[own.index]) for found in (own, peers)]
    with_both = (table.groupby("site")["arm"].nunique() == 2).sum()
    yield f"=> sddist answers {len(own):,} places; {with_both:,} of {len(true):,} have both groups"
    yield "=> error there in log odds ratio: sddist {:.4f}, mixed model {:.4f}".format(*errors)


def against_the_script():
    """2M rows in 2,000 locations, against a script that computes sdd alone, for every one."""
    table = tables.national()
    runs = [run_rank(table, roles=planted.ROLES) for _ in range(3)]
    yield from (f"sddist: {run}" for run in runs)
    (theirs, printed), ours = run_peer("baseline", table), median(run.seconds for run in runs)
    yield f"=> script {theirs:.0f} s, sddist {ours:.1f} s: {theirs / ours:.0f}x"
    top = [line.split()[0] for line in printed[:5]]
    checked = _check_scores(pd.read_parquet(table), sddist.load(runs[-1].folder), top)
    yield f"=> sdd of {checked} sites, the script's top five among them, matches SciPy to 1e-6"


def _check_scores(table, result, top):
    """The script's own scores will not do: its folds differ, and folds pick penalty and band."""
    x, y = oracles.design(table, result.run["encoding"]["terms"]), table["event"].to_numpy(float)
    models = dict(list(result.models.groupby("kind")))
    base, cells = models["base"]["weight"].to_numpy(), table.groupby(["site", "arm"]).indices
    kept = models["constrained"].groupby(["location", "group"]).first()
    sdd = result.ranking.set_index("location")["sdd"].dropna()

    def plain(cell):
        rows, chosen = cells[cell], kept.loc[cell, ["penalty", "cv_accuracy"]]
        return oracles.algorithm_1(x[rows], y[rows], base, *chosen, tolerance=0.15)[1]

    sites = {*top, *sdd.index[::40]}
    for site in sites:
        assert abs(np.linalg.norm(plain((site, "a")) - plain((site, "b"))) - sdd[site]) < 1e-6
    return len(sites)
