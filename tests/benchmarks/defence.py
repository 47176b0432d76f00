"""`robustness` against each study made by hand, and `subgroups` against known truths."""

import logging

import numpy as np
import pandas as pd
from scipy.special import expit

import sddist
from tests import real
from tests.generators import misfits
from tests.shared import SHARED
from tests.synthetic import QUICK

STOPS = {
    "location": "neighborhood",
    "group": "race",
    "outcome": "personSearch",
    "positive": "YES",
    "reference": "White",
    "versus": "Black",
    "features": ["problem", "gender"],
}


def against_the_truth():
    logging.getLogger("sddist").setLevel(logging.ERROR)
    yield from checks()
    yield from subgroups()


def contested(seed, sites=30, median=1500):
    """A synthetic table that is open to every objection: a curve, blanks, weights and unknowns."""
    rng = np.random.default_rng(seed)
    site = misfits.draw_sites(rng, sites, median)
    is_group = rng.random(len(site)) < rng.uniform(0.15, 0.45, sites)[site]
    age, income = rng.normal(50 - 6 * is_group, 14), rng.lognormal(10.5 - 0.2 * is_group, 0.7)
    risk = rng.normal(-2, 0.3, sites)[site] + ((age - 50) / 20) ** 2 - 0.4 * (np.log(income) - 10.5)
    chance = expit(risk + is_group * rng.normal(0.4, 0.2, sites)[site])
    blank = np.where(rng.random(len(site)) < 0.1, np.nan, 1)
    table, options = misfits.as_table(rng, site, is_group, chance, age=age, income=blank * income)
    is_unknown = rng.random(len(site)) < expit((age - 80) / 15)
    table = table.assign(
        arm=table["arm"].mask(is_unknown, "Unknown"), w=rng.lognormal(age / 50, 0.4)
    )
    return table, misfits.ROLES | options | {"versus": "b", "weight": "w"}


def by_hand(table, options):
    """Return each check beside its study: gaps in points, and misses in the study's errors too."""
    group, place, versus = options["group"], options["location"], options["versus"]
    table = table.astype({group: object})
    result = sddist.rank(table, **options, **QUICK)
    checks, gap = result.robustness.set_index("check"), result.overall["gap"].iloc[2]
    is_unknown = table[group].isna() | (table[group] == "Unknown")
    is_event = table[options["outcome"]] == options.get("positive", 1)
    against = np.where(is_event == (gap > 0), options["reference"], versus)
    studies = {
        "without_place": (table[table[place] != checks["detail"]["without_place"]], {}),
        "straight_lines": (table, {"adjust": "linear"}),
        "complete_rows": (table, {"missing": "drop"}),
        "unweighted": (table.drop(columns="w", errors="ignore"), {"weight": None}),
    }
    for name, side in (
        ("as_group", versus),
        ("as_reference", options["reference"]),
        ("against", against),
    ):
        studies[f"unknown_{name}"] = (
            table.assign(**{group: table[group].mask(is_unknown, side)}),
            {},
        )

    lines = {}
    for name, check in checks.iterrows():
        rows, changes = studies[name]
        accepted = {"accept": ["feature_tells_group", "blank_feature"]}
        row = sddist.rank(rows, **(options | changes | accepted), **QUICK).overall.iloc[2]
        ratios = np.log(
            [
                check["odds_ratio"] / row["odds_ratio"],
                row["odds_ratio_high"] / row["odds_ratio_low"],
            ]
        )
        lines[name] = {
            "gap": 100 * check["gap"],
            "by hand": 100 * row["gap"],
            "miss": 3.92 * (check["gap"] - row["gap"]) / (row["gap_high"] - row["gap_low"]),
            "odds ratio's miss": 3.92 * ratios[0] / ratios[1],
            "rows' miss": check["rows"] - row["rows"],
        }
    return pd.DataFrame(lines).T


def checks(seeds=range(1, 3)):
    if (SHARED / "data").exists():
        yield (
            "The Minneapolis stops\n"
            + by_hand(real.frame("mpls_stops.parquet"), STOPS).round(2).to_string()
        )
    for seed in seeds:
        yield f"Synthetic, seed {seed}\n" + by_hand(*contested(seed)).round(2).to_string()


def one_odds_ratio(seed, sites=40, median=600):
    """Return a table whose odds ratio is 1.5 for everyone, and its options."""
    rng = np.random.default_rng(seed)
    site = misfits.draw_sites(rng, sites, median, 1.0)
    is_group = rng.random(len(site)) < rng.uniform(0.1, 0.4, sites)[site]
    age, score = rng.normal(size=(2, len(site))) + np.outer([-0.4, 0.6], is_group)
    kind = np.minimum(rng.poisson(1.5 + is_group), 6)
    risk = rng.normal(-2, 0.4, sites)[site] + 0.3 * age**2 + 0.7 * score + 0.2 * kind
    features = {
        "age": age,
        "score": score,
        "kind": np.array(list("abcdefg"))[kind],
        "flag": rng.random(len(site)) < 0.1,
    }
    return misfits.as_table(rng, site, is_group, expit(risk + np.log(1.5) * is_group), **features)


def subgroups(seeds=range(1, 61)):
    def of(make, seed):
        table, options = make(seed)
        return sddist.rank(table, **misfits.ROLES, **options, **QUICK).subgroups.assign(seed=seed)

    rows = pd.concat(of(one_odds_ratio, seed) for seed in seeds)
    features = rows.groupby(["seed", "feature"])[["differs_p", "differs_q"]].first() < 0.05
    covered = (rows["odds_ratio_low"] < 1.5) & (rows["odds_ratio_high"] > 1.5)
    yield (
        f"One odds ratio: {features['differs_p'].mean():.1%} of features have p under 0.05, "
        f"subgroups are named in {features['differs_q'].groupby('seed').any().sum()} tables of "
        f"{len(seeds)}, and {covered.mean():.1%} of the odds ratios' intervals cover"
    )
    rows = pd.concat(of(misfits.own_rules, seed) for seed in seeds[:30])
    covered = (rows["gap_low"] < 0) & (rows["gap_high"] > 0)
    yield f"own_rules: {covered.mean():.1%} of the gaps' intervals cover zero"
    rows = pd.concat(of(misfits.middle_aged, seed) for seed in seeds[:10])
    named = (rows.groupby(["feature", "seed"])["differs_q"].first() < 0.05).groupby("feature").sum()
    yield f"middle_aged, tables of 10 in which each is named: {named.to_dict()}"
