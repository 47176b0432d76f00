"""How well small places, peers and trends are answered, where the truth is known."""

import logging
from functools import partial

import numpy as np
import pandas as pd

import sddist
from tests import real
from tests.benchmarks import tables
from tests.benchmarks.timing import run_rank, take_turns
from tests.generators import places
from tests.shared import SHARED
from tests.synthetic import QUICK

SEEDS = 1, 2, 3


def levels(names=None, seeds=SEEDS):
    """The countries without years, and one of equal places that expect an event or two."""
    studies = {name: (name, {}) for name, country in places.COUNTRIES.items() if country.years == 1}
    studies["with peers"] = "by_peers", {"peers": "region,rural"}
    studies["equal"] = None, {"features": None}
    means = {}
    for name in names or studies:
        country, options = studies[name]
        figures = []
        for seed in seeds:
            table, truth = _make(country, seed)
            result = _rank(table, **options)
            differ = {"said to differ": result.summary["locations_differ"][0]}
            figures.append(places.score(result.ranking, truth) | differ)
        means[name] = pd.DataFrame(figures).mean()
    yield pd.DataFrame(means).round(3).to_string()


def trends(seeds=SEEDS):
    means = {}
    for name in "drifting", "closing", "trending":
        figures = []
        for seed in seeds:
            table, truth = _make(name, seed)
            result = _rank(table, period="year")
            summary = result.summary.iloc[0]
            common = {"common trend": np.log(summary["trend"]), "differ": summary["trends_differ"]}
            of_places = (
                places.score(result.ranking, truth),
                places.score_trends(result.ranking, truth),
            )
            figures.append(of_places[0] | of_places[1] | common)
        means[name] = pd.DataFrame(figures).astype(float).mean()
    yield pd.DataFrame(means).round(3).to_string()


def cost_of_periods():
    """Whole processes: six periods against none, and then 200 periods in 3,000 places."""
    six = tables.stored(places.make(places.COUNTRIES["trending"], 1)[0])
    run = partial(run_rank, six, roles=places.ROLES)
    yield from take_turns({"without": run, "with --period": partial(run, "--period=year")}, 2)
    long = places.Country(sites=3000, median_rows=500, years=200, drift=0.005)
    table = tables.stored(places.make(long, 1)[0])
    yield f"=> 200 periods: {run_rank(table, '--period=year', roles=places.ROLES)}"


def thinned_searches(seeds=SEEDS):
    """Estimate from 2% of real searches, and take the odds ratios of the other 98% as the truth."""
    if not (SHARED / "data").exists():
        yield "skipped: needs the Open Policing counties"
        return
    table = real.frame("openpolicing_counties.parquet").dropna(subset=["searches", "stops"])
    table = table[["location", "race", "searches", "stops"]].astype({"searches": int, "stops": int})
    for seed in seeds:
        random = np.random.default_rng(seed)
        searches = random.binomial(table["searches"], 0.02)
        others = random.binomial(table["stops"] - table["searches"], 0.02)
        thin = table.assign(searches=searches, stops=searches + others)
        rest = table.set_index(["race", "location"]) - thin.set_index(["race", "location"])
        roles = {"location": "location", "group": "race", "reference": "White"}
        rows = sddist.rank(thin, **roles, outcome="searches", trials="stops", **QUICK).ranking
        for group in "Black", "Hispanic":
            enough = rest[rest["searches"] >= 30]
            log_odds = np.log(enough["searches"] / (enough["stops"] - enough["searches"]))
            truth = (log_odds[group] - log_odds["White"]).dropna()
            own = rows[rows["group"] == group].set_index("location").reindex(truth.index)
            covered = places.covers(own, "odds_ratio_shrunk", truth).mean()
            correlation = np.log(own["odds_ratio_shrunk"]).corr(truth)
            yield (
                f"seed {seed}, {group}: {covered:.1%} of {len(own)} places covered, "
                f"correlation {correlation:.2f}"
            )


def _make(country, seed):
    if country is None:
        return places.equal_places(seed)
    return places.make(places.COUNTRIES[country], seed)


def _rank(table, **options):
    logging.getLogger("sddist").setLevel(logging.ERROR)
    return sddist.rank(table, **(places.ROLES | options), **QUICK)
