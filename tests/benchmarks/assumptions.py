"""How the ranking fares where a plain logistic model's assumptions fail. Needs ../shared."""

import importlib.util
import logging
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

import sddist
from tests import real, traps
from tests.shared import SHARED
from tests.synthetic import QUICK, ranked

SEEDS = (1, 2, 3)
SHAPES = ("plain", "curved", "skewed", "cliff", "interacting", "all", "wild", "local", "wide")
DESIGNS = ("sampled", "clustered", "repeated", "censored", "lost_by_age")
ROLES = {"location": "site", "group": "arm", "outcome": "event", "reference": "a"}


def tool(name):
    logging.getLogger("sddist").setLevel(logging.ERROR)
    spec = importlib.util.spec_from_file_location(name, SHARED / "tools" / f"{name}.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def rank(table, **options):
    """Name the columns that say how the rows were collected, as their user would."""
    options |= {role: role for role in ("unit", "weight") if role in table}
    if "days" in table:
        options |= {"time": "days", "horizon": 365}
    return sddist.rank(table, **ROLES, **QUICK, **options)


def covers(rows, name, truth):
    return ((rows[f"{name}_low"] <= truth) & (truth <= rows[f"{name}_high"])).mean()


def without_disparity(result):
    rows, summary = result.ranking.dropna(subset="p_value"), result.summary.iloc[0]
    return {
        "false alarms": (rows["p_value"] < 0.05).mean(),
        "discoveries": summary["discoveries"],
        "gap, points": 100 * summary["adjusted_gap"],
        "overall gap": 100 * result.overall["gap"][2],
        "gap coverage": covers(rows, "adjusted_gap", 0),
        "differ": summary["locations_differ"],
    }


def with_disparity(result, truth):
    figures = tool("planted").score(result.ranking, truth)
    rows = result.ranking.dropna(subset="p_value").merge(truth[truth["slope"] == 0])
    return {
        "Spearman": figures["spearman_sdd_calibrated"],
        "coverage": figures["coverage"],
        "found": figures["discoveries"],
        "false share": figures["false_discovery_share"],
        "OR coverage": covers(rows, "odds_ratio", np.exp(rows["level"])),
        "shrunken": covers(rows, "odds_ratio_shrunk", np.exp(rows["level"])),
    }


def means(cases, measure):
    table = {case: pd.DataFrame(measure(case, seed) for seed in SEEDS).mean() for case in cases}
    return pd.DataFrame(table).T.round(3).to_string()


def traps_with_and_without(names=SHAPES + DESIGNS):
    generator = tool("traps")

    def measure(name, seed):
        null, _ = generator.make(generator.TRAPS[name], seed)
        planted, truth = generator.make(generator.TRAPS[name], seed, planted=True)
        return without_disparity(rank(null)) | with_disparity(rank(planted), truth)

    yield means(names, measure)


def other_shapes():
    def measure(shape, seed):
        return without_disparity(ranked(traps.confounded(shape, 100, 4000, seed)[0], **QUICK))

    yield means(list(traps.SHAPES)[4:], measure)


def non_events_sampled():
    generator = tool("traps")

    def measure(_, seed):
        table = traps.sampled_by_outcome(generator.make(generator.TRAPS["plain"], seed)[0], 0, 0.2)
        return without_disparity(rank(table.rename(columns={"w": "weight"})))

    yield means(["non-events sampled"], measure)


def cost_of_flexibility():
    planted = tool("planted")

    def measure(name, seed):
        table, truth = planted.make(planted.SCENARIOS[name], seed)
        figures = {}
        for adjust in "flexible", "linear":
            score = planted.score(rank(table, adjust=adjust).ranking, truth)
            figures |= {f"Spearman, {adjust}": score["spearman_sdd_calibrated"]}
            figures |= {f"found, {adjust}": score["discoveries"]}
        return figures

    yield means(("mixed", "large", "rare", "common", "sparse"), measure)


def real_features():
    """Redraw the outcomes of real rows from a boosted model that never saw the group."""
    import lightgbm

    def measure(name, seed):
        roles, table = real.TABLES[name], real.frame(name)
        table = table.dropna(subset=[roles["outcome"], roles["group"]])
        features = table[roles["features"].split(",")]
        features = features.astype(dict.fromkeys(features.select_dtypes("object"), "category"))
        events = table[roles["outcome"]].isin([1, "YES"])
        model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(features, events)
        copies = -(-300_000 // len(table))
        risk = np.tile(model.predict(features, raw_score=True), copies)
        table, random = pd.concat([table] * copies), np.random.default_rng(seed)
        compared = (table[roles["group"]] != roles["reference"]).to_numpy()
        null, shared = (
            sddist.rank(table.assign(**{roles["outcome"]: outcome}), **roles, **QUICK)
            for gap in (0, np.log(1.5))
            for outcome in [random.random(len(table)) < expit(risk + gap * compared)]
        )
        largest = shared.summary["ranked"].idxmax()
        return {
            "false alarms": (null.ranking["p_value"].dropna() < 0.05).mean(),
            "differ": null.summary["locations_differ"].mean(),
            "exp(shared_level), of 1.5": np.exp(shared.summary["shared_level"][largest]),
        }

    yield means(("gusto_mi.parquet", "cps_voting.parquet"), measure)
    result = sddist.rank(real.path("mpls_stops.parquet"), **real.TABLES["mpls_stops.parquet"])
    yield f"mpls_stops, held-out loss: {result.run['adjustment']['held_out_loss']}"


def tiny_locations():
    generator = tool("traps")

    def log_odds_ratio(table):
        row = rank(table, min_rows=10**6).overall.iloc[2]
        return np.log(row[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]].astype(float)), row

    def measure(planted, seed):
        table, _ = generator.make(generator.TRAPS["scattered"], seed, planted)
        weight = np.random.default_rng(seed).integers(1, 6, len(table))
        (value, low, high), row = log_odds_ratio(table)
        weighted, truth = log_odds_ratio(table.assign(weight=weight))[0].iloc[0], np.log(1.5)
        return {
            "error": value - truth * planted,
            "standard error": (high - low) / 3.92,
            "error, weighted": weighted - truth * planted,
            "gap, points": 100 * row["gap"],
        }

    yield means((False, True), measure)
    small = replace(generator.TRAPS["scattered"], sites=300)
    ends = [log_odds_ratio(generator.make(small, seed, True)[0])[0] for seed in range(200)]
    yield f"300 sites, 200 seeds: coverage {covers(pd.DataFrame(ends), 'odds_ratio', np.log(1.5))}"


def grades():
    generator = tool("traps")

    def measure(_, seed):
        table, truth = generator.make(generator.TRAPS["plain"], seed, planted=True)
        rows = rank(table, rank_by="odds_ratio").ranking.dropna(subset="grade").merge(truth)
        size, grade = rows["level"].abs().to_numpy(), rows["grade"].to_numpy(int)
        larger = size[:, None] > size
        parted, wrong = (larger & (grade[:, None] != grade)), (larger & (grade[:, None] > grade))
        return {"parted": parted.sum() / larger.sum(), "wrong": wrong.sum() / parted.sum()}

    yield means(["plain, planted"], measure)
    quiet = 0
    for seed in range(40):
        sizes = np.random.default_rng(seed).lognormal(np.log(3000), 1, 150).clip(200, 40_000)
        table, _ = traps.confounded("straight", 150, sizes.astype(int), seed, np.log(1.5))
        rows = ranked(table, rank_by="odds_ratio", **QUICK).ranking.dropna(subset="grade")
        quiet += (rows["grade"] == 1).all() and (rows["versus_typical"] == "unclear").all()
    yield f"An odds ratio of 1.5 everywhere: {quiet} of 40 tables have one grade and no flag"


PARTS = (
    traps_with_and_without,
    other_shapes,
    non_events_sampled,
    cost_of_flexibility,
    real_features,
    tiny_locations,
    grades,
)
