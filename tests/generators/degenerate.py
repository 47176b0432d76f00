"""Synthetic tables at the edges of what can be fitted, each with options drawn at random."""

import numpy as np
import pandas as pd
from scipy.special import expit

from sddist.spec.reading import DOUBTS


def make(seed):
    """Return a table and its options. Tiny places, separation and wild weights are all likely."""
    rng = np.random.default_rng(seed)

    def sometimes(chance):
        return rng.random() < chance

    sites, groups = rng.choice([1, 2, 3, 8, 30]), rng.choice([2, 2, 3])
    sizes = (rng.choice([3, 12, 80, 400]) * rng.lognormal(0, 1, sites)).astype(int) + 2
    site = np.repeat(np.arange(sites), sizes.clip(max=1500))
    rows = len(site)
    share = rng.choice([0.02, 0.3, 0.5, 0.97], sites)[site]
    arm = (rng.random(rows) < share) * rng.integers(1, groups, rows)
    arm[:2] = 0, 1
    x = rng.standard_t(rng.choice([1, 30]), rows) + rng.choice([0, 1, 8]) * (arm > 0)
    kind = rng.integers(rng.choice([2, 12]), size=rows)
    year = rng.integers(rng.choice([1, 2, 5, 30]), size=rows)
    risk = rng.choice([-6, -2, 0, 4]) + rng.choice([0, 1, 30]) * x.clip(-5, 5)
    risk += rng.normal(0, rng.choice([0, 0.5, 10]), (sites, groups))[site, arm]
    risk += rng.choice([0, 0, 3]) * (kind == 0) + rng.choice([0, 0, 2]) * year * (arm > 0)

    table = pd.DataFrame({"site": site, "arm": np.char.add("g", arm.astype(str))})
    table["x"] = np.where(rng.random(rows) < rng.choice([0, 0, 0.3]), np.nan, x)
    table["kind"] = np.char.add("k", kind.astype(str))
    options = {"location": "site", "group": "arm", "reference": "g0", "accept": list(DOUBTS)}
    options |= {"features": [[], ["x"], ["kind"], ["x", "kind"]][rng.integers(4)], "folds": 2}
    if sometimes(0.2):
        table.loc[2 + np.flatnonzero(rng.random(rows - 2) < 0.2), "arm"] = None

    is_amount = sometimes(0.3)
    if is_amount:
        spread, is_zero = rng.choice([0, 0.5, 4]), rng.random(rows) < rng.choice([0, 0.3, 0.95])
        table["y"] = 7 * np.exp(risk.clip(-12, 12)) * rng.lognormal(0, spread, rows) * ~is_zero
    else:
        table["y"] = (rng.random(rows) < expit(risk)) * 1
    options["amount" if is_amount else "outcome"] = "y"

    columns = {
        "weight": rng.lognormal(0, rng.choice([0.3, 4]), rows),
        "count": rng.integers(1, rng.choice([3, 10**6]), rows),
        "unit": rng.integers(rng.choice([2, 15, rows]), size=rows),
        "strata": rng.integers(rng.choice([2, 9]), size=rows),
        "period": 2000 + year,
        "peers": rng.integers(3, size=sites)[site],
    }
    for role, values in columns.items():
        if sometimes(0.3) and not (role == "strata" and "count" in options):
            table[f"{role}_"], options[role] = values, f"{role}_"
    if not is_amount and sometimes(0.15):
        table["days"], options["time"], options["horizon"] = rng.exponential(600, rows), "days", 365
    if sometimes(0.3):
        options |= {"min_rows": 2, "min_events": 0}
    if sometimes(0.3):
        options["rank_by"] = ["odds_ratio", "adjusted_gap"][rng.integers(2)]
    if sometimes(0.2):
        options["adjust"] = "linear"
    return table, options
