"""The whole process, against the scripts that an analyst would otherwise write."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import sddist
from tests import oracles
from tests.benchmarks import tables
from tests.benchmarks.timing import SCRATCH, run_peer, run_program, run_rank, take_turns
from tests.generators import amounts, places, planted

PEERS = Path(__file__).with_name("peers")
ESTIMATES = SCRATCH / "estimates.csv"  # that a peer writes


def against_fixest(sites=2000, rounds=3):
    """An odds ratio for each of 2,000 places, most of them small, from a million rows of CSV."""
    country = replace(places.COUNTRIES["varied"], sites=sites)
    yield from _against_fixest(*places.make(country, 1), places.ROLES, "odds_ratio", rounds)


def against_fixest_tenfold():
    """The same with ten times the places."""
    yield from against_fixest(20_000, 2)


def against_fepois():
    """A ratio of mean pay for each of 2,500 places, from a million rows of CSV."""
    country = replace(amounts.COUNTRIES["pay_varied"], sites=2500)
    roles = {"location": "site", "group": "arm", "amount": "amount", "reference": "a"}
    roles |= {"features": "age,score"}
    yield from _against_fixest(*amounts.make(country, 1), roles, "mean_ratio", 3)


def _against_fixest(table, truth, roles, ratio, rounds):
    if not shutil.which("Rscript"):
        raise tables.Skipped("needs Rscript on the PATH, with fixest and data.table")
    path, script = tables.write_csv(table, SCRATCH / "table.csv"), PEERS / "fixest.R"
    yield f"{len(table):,} rows in {len(truth):,} places"
    contenders = {
        "sddist": partial(run_rank, path, roles=roles),
        "fixest": partial(run_program, "Rscript", script, path, ESTIMATES),
    }
    ours, _ = yield from take_turns(contenders, rounds)
    yield from _errors(ours, truth, ratio)


def _errors(run, truth, ratio):
    """Compare our shrunken ratios and the peer's with the truth, where both have one."""
    both = {
        "sddist": np.log(run.ranking.set_index("location")[f"{ratio}_shrunk"]),
        "peer": pd.read_csv(ESTIMATES, dtype={"location": str}, index_col="location")["level"],
    }
    errors = pd.DataFrame(both).sub(truth.set_index("location")["level"], axis=0)
    for name, own in errors.dropna().items():
        yield (
            f"=> {name} answers {errors[name].count():,} places, with an error of "
            f"{places.root_mean_square(own):.4f} in the log ratio over the {len(own):,} in common"
        )


def against_a_mixed_model():
    """An odds ratio for each of 2,000 places, most of them small, against GPBoost."""
    table, truth = places.make(places.COUNTRIES["varied"], 1)
    path = tables.stored(table)
    runs = [run_rank(path, roles=places.ROLES) for _ in range(3)]
    yield from (f"sddist: {run}" for run in runs)
    theirs, ours = run_peer("mixed_model", path, ESTIMATES)[0], median(run.seconds for run in runs)
    yield f"=> mixed model {theirs:.0f} s, sddist {ours:.1f} s: {theirs / ours:.1f}x"
    yield from _errors(runs[-1], truth, "odds_ratio")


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
