"""Synthetic countries of many small places, each with a known odds ratio and trend.

Sizes and the group's share vary as between counties, so most places have few of the group, and the
group lives where everyone's risk is higher. `region` and `rural` describe the place, and `year` is
there when the country has several.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

ROLES = {
    "location": "site",
    "group": "arm",
    "outcome": "event",
    "reference": "a",
    "features": "age,score,smoker",
}


@dataclass(frozen=True)
class Country:
    sites: int = 2000
    median_rows: int = 250
    size_spread: float = 1.2
    share: float = -2.0  # log-odds of being in the group, in the median place
    share_spread: float = 1.0
    intercept: float = -2.0
    shared: float = 0.0  # the log odds ratio that all places have
    spread: float = 0.0  # each place's own part
    outliers: float = 0.0  # share of places with 1.2 more
    one_way: float = 0.0  # share of places with 0.3 to 0.9 more
    by_size: float = 0.0  # small places have larger gaps
    by_peers: float = 0.0  # gaps follow the region, and are larger in rural places
    years: int = 1
    drift: float = 0.0  # each place's risk and group share drift over the years, together
    shared_trend: float = 0.0
    trending: float = 0.0  # share of places whose gap moves by 0.1 to 0.25 a year


RARE = {"intercept": -4.0, "median_rows": 600, "size_spread": 0.5, "share_spread": 0.4}
YEARS = {"sites": 200, "median_rows": 3000, "share": -1.0, "share_spread": 0.5, "years": 6}
COUNTRIES = {
    "none": Country(),
    "none_rare": Country(share=-2.5, **RARE),
    "shared_rare": Country(share=-2.5, shared=0.7, **RARE),
    "varied": Country(shared=0.3, spread=0.35),
    "outliers": Country(outliers=0.05),
    "one_way": Country(sites=60, median_rows=4000, share=-0.7, share_spread=0.4, one_way=0.35),
    "by_size": Country(shared=0.3, spread=0.2, by_size=0.25),
    "by_peers": Country(shared=0.3, spread=0.15, by_peers=0.3),
    "drifting": Country(drift=0.2, **YEARS),
    "closing": Country(drift=0.2, shared=0.5, spread=0.2, shared_trend=-0.05, **YEARS),
    "trending": Country(drift=0.2, shared=0.3, spread=0.2, trending=0.3, **YEARS),
}


def make(country: Country, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table, and each place's log odds ratio at the middle year and its trend."""
    rng, count = np.random.default_rng(seed), country.sites
    size, mix = rng.normal(size=(2, count))
    region, rural = rng.integers(40, size=count), rng.random(count) < 0.4
    level = country.shared + rng.normal(0, country.spread, count) - country.by_size * size
    level += country.by_peers * (rng.normal(size=40)[region] + rural - 0.4)
    level += 1.2 * (rng.random(count) < country.outliers)
    level += rng.uniform(0.3, 0.9, count) * (rng.random(count) < country.one_way)
    own_trend = rng.uniform(0.1, 0.25, count) * rng.choice([-1, 1], count)
    trend = country.shared_trend + own_trend * (rng.random(count) < country.trending)

    rows = np.clip(country.median_rows * np.exp(country.size_spread * size), 10, 60_000)
    site = np.repeat(np.arange(count), rows.astype(int))
    year = rng.integers(country.years, size=len(site))
    since = year - (country.years - 1) / 2
    drift = rng.normal(0, country.drift, count)[site] * since
    share = country.share + country.share_spread * mix[site] + drift
    minority = rng.random(len(site)) < special.expit(share)
    age, score = rng.normal(size=(2, len(site))) + np.outer([-0.4, 0.5], minority)
    smoker = rng.random(len(site)) < 0.3
    baseline = country.intercept + 0.25 * mix + rng.normal(0, 0.25, count)
    risk = baseline[site] + drift + 0.4 * age + 0.5 * score + 0.3 * smoker
    risk += minority * (level[site] + trend[site] * since)

    names = np.array([f"{index:05d}" for index in range(count)])
    table = pd.DataFrame(
        {
            "site": names[site],
            "arm": np.where(minority, "b", "a"),
            "event": (rng.random(len(site)) < special.expit(risk)).astype("int8"),
            "age": 50 + 12 * age,
            "score": score,
            "smoker": np.where(smoker, "yes", "no"),
            "region": np.char.add("R", region.astype(str))[site],
            "rural": np.where(rural, "yes", "no")[site],
        }
    )
    if country.years > 1:
        table["year"] = 2018 + year
    truth = pd.DataFrame({"location": names, "level": level, "trend": trend})
    return table.sample(frac=1, random_state=seed).reset_index(drop=True), truth


def equal_places(seed, places=3000, group=60, reference=400, rate=0.023):
    """Return a country without features or disparity, where the group expects an event or two."""
    site = np.arange(places).repeat(group + reference)
    names = np.array([f"{index:05d}" for index in range(places)])
    table = pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(site, names),
            "arm": np.tile(np.repeat(["a", "b"], [reference, group]), places),
            "event": (np.random.default_rng(seed).random(len(site)) < rate).astype("int8"),
        }
    )
    return table, pd.DataFrame({"location": names, "level": 0.0, "trend": 0.0})


def covers(rows, name, truth):
    """Say which rows' interval of this ratio holds the true one, whose log is given."""
    return np.exp(truth).between(rows[f"{name}_low"], rows[f"{name}_high"])


def root_mean_square(values):
    return np.sqrt(np.mean(values**2))


def score(ranking, truth):
    """Compare the odds ratios with the truth. Small places have under 30 rows of the group."""
    both = ranking[(ranking["n_group"] > 0) & (ranking["n_reference"] > 0)]
    rows = both.dropna(subset="odds_ratio_shrunk").merge(truth[["location", "level"]])
    covered = covers(rows, "odds_ratio_shrunk", rows["level"])
    found, alike = rows["odds_ratio_q"] < 0.05, rows["level"] == 0
    is_typical = rows["level"] == truth["level"].median()
    return {
        "answered": len(rows) / len(both),
        "error": root_mean_square(np.log(rows["odds_ratio_shrunk"]) - rows["level"]),
        "coverage": covered.mean(),
        "in small places": covered[rows["n_group"] < 30].mean(),
        "own coverage, ranked": covers(rows, "odds_ratio", rows["level"])[
            rows["rank"].notna()
        ].mean(),
        "false alarms": (rows["p_value"] < 0.05)[alike].mean(),
        "by odds_ratio_p": (rows["odds_ratio_p"] < 0.05)[alike].mean(),
        "discoveries": found.sum(),
        "false": (found & alike).sum(),
        "false by q_value": ((rows["q_value"] < 0.05) & alike).sum(),
        "typical called unlike": ((rows["versus_typical"] != "unclear") & is_typical).sum(),
    }


def score_trends(ranking, truth):
    rows = ranking.dropna(subset="trend").merge(truth.rename(columns={"trend": "slope"}))
    found, is_still = rows["trend_q"] < 0.05, rows["slope"] == 0
    return {
        "trend error": root_mean_square(np.log(rows["trend"]) - rows["slope"]),
        "trend coverage": covers(rows, "trend", rows["slope"]).mean(),
        "trend false alarms": (rows["trend_p"] < 0.05)[is_still].mean(),
        "found to move": found.sum(),
        "falsely": (found & is_still).sum(),
    }
