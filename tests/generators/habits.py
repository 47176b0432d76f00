"""Small synthetic tables, each with one habit of real files.

Tables of people have the columns of PEOPLE, and tables of counts those of COUNTS. Each function
says what the habit would do to the answer if it went unnoticed.
"""

import numpy as np
import pandas as pd
from scipy import special

PEOPLE = {
    "location": "place",
    "group": "race",
    "outcome": "y",
    "exclude": "",
}
COUNTS = {
    "location": "place",
    "group": "race",
    "outcome": "events",
    "trials": "people",
    "exclude": "",
}
KEYS = ["place", "race", "sex", "age"]


def people(seed, rows=12_000, places=30, log_ratio=0.0, planted=0.0):
    """`planted` is added to the log odds ratio in every fifth place."""
    rng = np.random.default_rng(seed)
    place, black = rng.integers(places, size=rows), rng.random(rows) < 0.35
    age, male = rng.normal(55, 15, rows).clip(18, 99).round().astype(int), rng.random(rows) < 0.5
    risk = -1.2 + rng.normal(0, 0.3, places)[place] + 0.03 * (age - 55) + 0.2 * male
    risk += black * (log_ratio + planted * (place % 5 == 0))
    columns = {
        "place": [f"P{number:02}" for number in place],
        "race": np.where(black, "Black", "White"),
        "age": age,
        "sex": np.where(male, "M", "F"),
        "y": (rng.logistic(size=rows) < risk) * 1,
    }
    return pd.DataFrame(columns)


def counts(seed, places=30, log_ratio=0.0, base=-2.2, size=400):
    rng = np.random.default_rng(seed)
    levels = [range(places), ["White", "Black"], "FM", ["18-44", "45-64", "65+"]]
    table = pd.MultiIndex.from_product(map(list, levels), names=KEYS).to_frame(index=False)
    black = table["race"] == "Black"
    risk = base + rng.normal(0, 0.3, places)[table["place"]] + 0.2 * (table["sex"] == "M")
    risk += 0.4 * (table.index % 3 - 1) + log_ratio * black
    table["people"] = rng.poisson(size * np.where(black, 0.4, 1))
    table["events"] = rng.binomial(table["people"], special.expit(risk))
    return table.assign(place="P" + table["place"].astype(str))


def place_numbers(table):
    return table["place"].str[1:].astype(int)


def noise(table, seed=0):
    """Return a uniform draw for each row, which has nothing to do with the table's own."""
    return np.random.default_rng([seed, 1]).random(len(table))


def with_score(table):
    """Add a feature that is nearly unique, so that rows no longer repeat by chance."""
    return table.assign(score=(100 * noise(table, 1)).round(2))


def joined_twice(table):
    """Each stay is matched to two versions of a score, and places then seem to differ."""
    stays = np.random.default_rng(0).choice(3_000_000, len(table), replace=False)
    table = table.assign(stayid=140_000 + stays)
    return pd.concat([table.assign(version=name) for name in ("IV", "IVa")], ignore_index=True)


def with_total(table, column, label):
    """Add rows of totals among the details, so that people are counted twice."""
    others = [key for key in KEYS if key != column]
    total = table.groupby(others, as_index=False, dropna=False)[["events", "people"]].sum()
    return pd.concat([table, total.assign(**{column: label})], ignore_index=True)


def weekly(seed, weeks=20, size=20, growth=1.0):
    """Return new cases in each week. Their number grows by a factor each week."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2021-01-03", periods=weeks, freq="7D").date
    keys = counts(seed, places=12)[KEYS]
    scaled = [keys.assign(date=day, people=size * growth**week) for week, day in enumerate(days)]
    table = pd.concat(scaled, ignore_index=True)
    table["people"] = rng.poisson(table["people"] * np.where(table["race"] == "White", 1, 0.4))
    return table.assign(events=rng.binomial(table["people"], 0.1))


def accumulated(table, columns=("events", "people")):
    """Turn weekly counts into running totals, which makes nearly every place a discovery."""
    return table.assign(**table.groupby(KEYS)[list(columns)].cumsum())


def followed(seed, rows=6_000):
    """Return people with `y`, death, and `days` until it or the last contact."""
    rng, table = np.random.default_rng([seed, 2]), people(seed, rows)
    hazard = np.exp(0.03 * (table["age"] - 55) + 0.6 * (table["race"] == "Black")) / 3000
    death, lost = rng.exponential(1 / hazard), rng.uniform(200, 3000, rows)
    return table.assign(y=(death <= lost) * 1, days=np.minimum(death, lost).round() + 1)


def none_approved(seed=14):
    """P03 has no event in the group, where 50 are expected."""
    table = people(seed, 6_000, 10)
    return table.assign(
        y=table["y"].mask((table["race"] == "Black") & (table["place"] == "P03"), 0)
    )


def one_heavy_weight(seed=15, weight=999_999):
    """There is no disparity, but one row has nearly all of the weight `w`."""
    table = people(seed, 6_000, 6)
    table["w"] = (1 + 4 * noise(table, seed)).round(2)
    table.loc[3, "w"] = weight
    return table


def discrete_pair(seed=17, rows=20_000):
    """Return two data sets in which the outcome works alike, and every feature is a flag."""
    rng, pair = np.random.default_rng(seed), []
    for share in (0.25, 0.7):
        smoker, diabetic = rng.random((2, rows)) < share
        risk = -2 + 0.3 * smoker + 0.3 * diabetic + 2.0 * smoker * diabetic
        columns = {"smoker": smoker, "diabetic": diabetic, "y": rng.logistic(size=rows) < risk}
        pair.append(pd.DataFrame(columns))
    return pair
