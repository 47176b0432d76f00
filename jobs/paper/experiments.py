"""The experiments of the paper's section 5. Each returns a table."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd
from data import OUTCOME, gaussian

import sddist

FEATURES = [f"x{number}" for number in range(1, 11)]
PLANTED = 4
# The paper does not say whether the other features matter to both data sets or to neither.
OTHERS = ("shared", "irrelevant")
PERCENTAGES = range(10, 101, 10)
PRINTED_TABLE_3 = {"D1": 0.00579, "D2": 0.004408, "D3": 0.022201, "D4": 0.070124}


def differential_features(sizes: Iterable[int], trials: int, seed: int) -> pd.DataFrame:
    """Section 5.1: differences in weight, true and fitted, for each size and trial."""
    found = [
        _planted_trial(rows, others, np.random.default_rng([seed, 2, trial])).assign(
            others=others, rows=rows, trial=trial
        )
        for others, rows, trial in product(OTHERS, sizes, range(1, trials + 1))
    ]
    return pd.concat(found, ignore_index=True)


def _planted_trial(rows: int, others: str, random: np.random.Generator) -> pd.DataFrame:
    """Compare two sets with the same weights, but for features that matter to only one of them."""
    first = pd.Series(random.uniform(0.5, 2, 10) * random.choice([-1, 1], 10), FEATURES)
    planted = random.choice(FEATURES, PLANTED, replace=False)
    if others == "irrelevant":
        first = first.where(first.index.isin(planted), 0)
    second = first.copy()
    first[planted[::2]], second[planted[1::2]] = 0, 0
    sets = [gaussian(rows, weights, random) for weights in (first, second)]
    result = sddist.compare(*sets, outcome=OUTCOME)
    free = result.models.query("kind == 'free'").set_index(["group", "term"])["weight"]
    differences = {
        "truth": second - first,
        "free": free["other"] - free["reference"],
        "constrained": result.differences.set_index("term")["difference"],
    }
    return pd.DataFrame(differences, index=FEATURES).reset_index(names="feature")


def recovery(differences: pd.DataFrame) -> pd.DataFrame:
    """Give the share of the planted features that are among a fit's largest differences."""
    trial = ["others", "rows", "trial"]
    sizes = differences.set_index(trial)[["truth", "free", "constrained"]].abs()
    among_largest = sizes.groupby(trial).rank(ascending=False) <= PLANTED
    planted = among_largest[sizes["truth"] > 0].drop(columns="truth")
    return planted.groupby(["others", "rows"], sort=False).mean().reset_index()


def distances(sets: dict[str, pd.DataFrame], bootstrap: int) -> pd.DataFrame:
    """Section 5.2: from D to each of the others."""
    columns = ["sdd", "sdd_p_value", "sdd_calibrated", "p_value"]
    rows = []
    for name, printed in PRINTED_TABLE_3.items():
        result = sddist.compare(sets["D"], sets[name], outcome=OUTCOME, bootstrap=bootstrap)
        figures = result.ranking.loc[0, columns].to_dict()
        null = {"null_median": np.median(result.run["bootstrap"])}
        null["null_largest"] = max(result.run["bootstrap"])
        rows.append({"set": name, "paper": printed, **figures, **null})
    return pd.DataFrame(rows)


def sensitivity(sets: dict[str, pd.DataFrame], draws: int, seed: int) -> pd.DataFrame:
    """Section 5.3: the mean distance from each set to random samples of itself."""
    random, rows = np.random.default_rng([seed, 4]), []
    for name, table in sets.items():
        for percent in PERCENTAGES:
            for _ in range(draws if percent < 100 else 1):
                sample = table.sample(frac=percent / 100, random_state=random)
                # A tenth of the smallest set is 27 rows, under the usual least size. The adjustment
                # never changes sdd, so the quicker one serves.
                result = sddist.compare(
                    table, sample, outcome=OUTCOME, min_rows=2, min_events=1, adjust="linear"
                )
                rows.append({"set": name, "percent": percent, "sdd": result.ranking["sdd"][0]})
    return pd.DataFrame(rows).pivot_table("sdd", "percent", "set", sort=False).reset_index()
