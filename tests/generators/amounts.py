"""Synthetic countries whose outcome is an amount, with a known ratio of means in every place.

The group lives where amounts are higher, and has another case mix. The mean is curved in age.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

ROLES = {
    "location": "site",
    "group": "arm",
    "amount": "amount",
    "reference": "a",
    "features": "age,score",
}


@dataclass(frozen=True)
class Country:
    # "pay" is lognormal. "sentence" has three zeros in ten, and a long tail. "stay" is whole days.
    noise: str
    shared: float = 0.0  # the log ratio that all places have
    spread: float = 0.0  # each place's own part
    sites: int = 400
    median_rows: int = 250
    wider: float = 1.0  # the group's spread, over the reference's


COUNTRIES = {
    "pay_none": Country("pay"),
    "pay_varied": Country("pay", shared=-0.1, spread=0.1),
    "sentence_none": Country("sentence"),
    "sentence_varied": Country("sentence", shared=0.1, spread=0.25),
    "stay_none": Country("stay"),
    "stay_varied": Country("stay", shared=0.1, spread=0.15),
}


def make(country: Country, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table and each place's truth."""
    rng, count = np.random.default_rng(seed), country.sites
    size, mix = rng.normal(size=(2, count))
    level = country.shared + rng.normal(0, country.spread, count)
    rows = np.clip(country.median_rows * np.exp(size), 10, 20_000).astype(int)
    site = np.repeat(np.arange(count), rows)
    minority = rng.random(len(site)) < special.expit(mix[site] - 1.5)
    age, score = rng.normal(size=(2, len(site))) + np.outer([-0.4, 0.5], minority)
    baseline = 0.15 * mix + rng.normal(0, 0.15, count)
    mean = np.exp(
        baseline[site] + 0.2 * age - 0.08 * age**2 + 0.25 * score + minority * level[site]
    )
    amount = draw(rng, country.noise, mean, np.where(minority, country.wider, 1.0))
    names = np.array([f"{index:05d}" for index in range(count)])
    columns = {"site": names[site], "arm": np.where(minority, "b", "a"), "amount": amount}
    table = pd.DataFrame(columns | {"age": 45 + 11 * age, "score": score})
    truth = pd.DataFrame({"location": names, "level": level})
    return table.sample(frac=1, random_state=seed).reset_index(drop=True), truth


def draw(rng, noise, mean, wider):
    """`wider` multiplies the standard deviation of each row's lognormal or gamma factor."""

    def lognormal(sigma):
        variance = np.log1p(wider**2 * np.expm1(sigma**2))
        return rng.lognormal(-variance / 2, np.sqrt(variance))

    if noise == "pay":
        return (50_000 * mean * lognormal(0.5)).round()
    if noise == "sentence":
        is_sent = rng.random(len(mean)) < 0.7
        return (40 * mean * lognormal(1.2) * is_sent / 0.7).round(1)
    return rng.poisson(3 * mean * rng.gamma(1.5 / wider**2, wider**2 / 1.5))


def score(ranking: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """Compare the shrunken ratios with the truth."""
    both = ranking[(ranking["n_group"] > 0) & (ranking["n_reference"] > 0)]
    rows = both.dropna(subset="mean_ratio_shrunk").merge(truth, on="location")
    ends = rows["mean_ratio_shrunk_low"], rows["mean_ratio_shrunk_high"]
    figures = {
        "answered": len(rows) / len(both),
        "error": np.sqrt(np.mean((np.log(rows["mean_ratio_shrunk"]) - rows["level"]) ** 2)),
        "coverage": np.exp(rows["level"]).between(*ends).mean(),
        "p_under_0.05": (rows["p_value"] < 0.05).mean(),
        "in_small_places": (rows["p_value"] < 0.05)[rows["n_group"] < 30].mean(),
        "ratio_p_under_0.05": (rows["mean_ratio_p"] < 0.05).mean(),
        "any_discovery": rows[["q_value", "mean_ratio_q"]].lt(0.05).any(axis=None),
        "discoveries": (rows["mean_ratio_q"] < 0.05).sum(),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}
