"""How the ranking fares where a plain logistic model's assumptions fail."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import sddist
from tests import real
from tests.generators import planted, traps
from tests.shared import SHARED
from tests.synthetic import QUICK, ranked

SEEDS = (1, 2, 3)
SHAPES = ("plain", "curved", "skewed", "cliff", "interacting", "all", "wild", "local", "wide")
OWN = ("own_curves", "own_cutoffs", "own_everything")
DESIGNS = ("sampled", "clustered", "repeated", "censored", "lost_by_age")


def rank(table, **options):
    """Name the columns that say how the rows were collected, as their user would."""
    options |= {role: role for role in ("unit", "weight") if role in table}
    if "days" in table:
        options |= {"time": "days", "horizon": 365}
    return sddist.rank(table, **planted.ROLES, **QUICK, **options)


def covers(rows, name, truth):
    return ((rows[f"{name}_low"] <= truth) & (truth <= rows[f"{name}_high"])).mean()


def without_disparity(result):
    rows, summary = result.ranking.dropna(subset="p_value"), result.summary.iloc[0]
    return {
        "false alarms": (rows["p_value"] < 0.05).mean(),
        "discoveries": summary["discoveries"],
        "gap, points": 100 * summary["adjusted_gap"],
        "overall gap": 100 * result.overall["gap"][2],
        "gap coverage": covers(rows.dropna(subset="adjusted_gap"), "adjusted_gap", 0),
        "differ": summary["locations_differ"],
        "own shapes": result.run["adjustment"]["own_shapes"],
    }


def with_disparity(result, truth):
    figures = planted.score(result.ranking, truth)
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


def traps_with_and_without(names=SHAPES + OWN + DESIGNS):
    def measure(name, seed):
        null, _ = traps.make(traps.TRAPS[name], seed)
        table, truth = traps.make(traps.TRAPS[name], seed, planted=True)
        return without_disparity(rank(null)) | with_disparity(rank(table), truth)

    yield means(names, measure)


def other_shapes():
    def measure(shape, seed):
        return without_disparity(ranked(traps.confounded(shape, 100, 4000, seed)[0], **QUICK))

    yield means(list(traps.SHAPES)[4:], measure)


def other_own_shapes():
    def measure(shape, seed):
        return without_disparity(ranked(traps.confounded(shape, 80, 5000, seed)[0], **QUICK))

    yield means(traps.OWN_SHAPES, measure)


def non_events_sampled():
    def measure(_, seed):
        table = traps.sampled_by_outcome(traps.make(traps.TRAPS["plain"], seed)[0], 0, 0.2)
        return without_disparity(rank(table.rename(columns={"w": "weight"})))

    yield means(["non-events sampled"], measure)


def cost_of_flexibility():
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
    if not (SHARED / "data").exists():
        yield "real features are skipped: they need ../shared/data"
        return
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
            sddist.rank(
                table.assign(**{roles["outcome"]: outcome}),
                **roles,
                **QUICK,
                accept="repeated_rows",
            )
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


def own_rules_on_real_features():
    """Give each place of a real table cut-offs and a bend of its own, and redraw the outcomes."""
    if not (SHARED / "data").exists():
        yield "own rules on real features are skipped: they need ../shared/data"
        return
    cases = {  # the place, and the two numbers that its rules are in
        "gusto_mi.parquet": ("regl", "age", "sysbp"),
        "cps_voting.parquet": ("STATE", "AGE", "YEAR"),
    }

    def measure(name, seed):
        location, *numbers = cases[name]
        roles, random = real.TABLES[name] | {"location": location}, np.random.default_rng(seed)
        table = real.frame(name).dropna(subset=[roles["group"], *numbers])
        table = pd.concat([table] * -(-300_000 // len(table)))
        place, places = pd.factorize(table[location])
        a, b = (stats.zscore(table[number].to_numpy(float)) for number in numbers)
        u, v, w, intercept = random.normal(size=(4, len(places)))[:, place]
        risk = 0.3 * intercept - 2 + 0.4 * a - 0.3 * b
        risk += 2 * (a > 0.5 + 0.5 * u) + 1.5 * (b < 0.5 * v - 0.7) + 0.3 * w * a * (a + b)
        table[roles["outcome"]] = random.random(len(table)) < expit(risk)
        flexible, linear = (
            sddist.rank(table, **roles, **QUICK, adjust=adjust, accept="repeated_rows")
            for adjust in ("flexible", "linear")
        )
        return without_disparity(flexible) | {
            "false alarms, linear": without_disparity(linear)["false alarms"]
        }

    yield means(cases, measure)


def tiny_locations():
    def log_odds_ratio(table):
        row = rank(table, min_rows=10**6).overall.iloc[2]
        return np.log(row[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]].astype(float)), row

    def measure(has_gap, seed):
        table, _ = traps.make(traps.TRAPS["scattered"], seed, has_gap)
        weight = np.random.default_rng(seed).integers(1, 6, len(table))
        (value, low, high), row = log_odds_ratio(table)
        weighted, truth = log_odds_ratio(table.assign(weight=weight))[0].iloc[0], np.log(1.5)
        return {
            "error": value - truth * has_gap,
            "standard error": (high - low) / 3.92,
            "error, weighted": weighted - truth * has_gap,
            "gap, points": 100 * row["gap"],
        }

    yield means((False, True), measure)
    small = replace(traps.TRAPS["scattered"], sites=300)
    ends = [log_odds_ratio(traps.make(small, seed, True)[0])[0] for seed in range(200)]
    yield f"300 sites, 200 seeds: coverage {covers(pd.DataFrame(ends), 'odds_ratio', np.log(1.5))}"


def grades():
    def measure(_, seed):
        table, truth = traps.make(traps.TRAPS["plain"], seed, planted=True)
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
    other_own_shapes,
    non_events_sampled,
    cost_of_flexibility,
    real_features,
    own_rules_on_real_features,
    tiny_locations,
    grades,
)
