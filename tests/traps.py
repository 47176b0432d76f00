"""Synthetic tables that break a plain logistic model's assumptions, and have a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit

# Risks that every place shares, from four standard normals and a category from 0 to 3.
SHAPES = {
    "straight": lambda a, b, c, d, k: 0 * a,
    "bowl": lambda a, b, c, d, k: 0.5 * (a**2 - 1),
    "step": lambda a, b, c, d, k: 1.5 * (b > 0.6),
    "product": lambda a, b, c, d, k: 0.6 * a * b,
    "waves": lambda a, b, c, d, k: np.sin(2.5 * a) + 0.8 * np.cos(2 * b),
    "chequered": lambda a, b, c, d, k: 1.4 * ((a > 0) == (b > 0)) - 0.7,
    "corner": lambda a, b, c, d, k: 2.0 * ((a > 0.3) & (b > 0.3) & (c > -0.3)),
    "worst of three": lambda a, b, c, d, k: 1.2 * np.maximum(np.maximum(a, b), c) - 1,
    "slope by category": lambda a, b, c, d, k: np.array([-0.8, 0.0, 0.5, 1.0])[k] * a,
    "ring": lambda a, b, c, d, k: 1.5 * (abs(np.hypot(a, b) - 1.2) < 0.4) - 0.6,
}


def confounded(shape="straight", places=40, rows=1500, seed=0, log_odds_ratio=0.0, sorting=0.0):
    """The groups' case mixes differ by another amount in each place.

    `log_odds_ratio` is one number, or one for each place. With `sorting`, the group lives where
    everyone's risk is higher. Each row's log-odds as a reference are returned too.
    """
    random = np.random.default_rng(seed)
    place = np.arange(places).repeat(rows)
    poverty = sorting * random.normal(size=places)
    compared = random.random(len(place)) < expit(poverty - 0.5)[place]
    z = random.normal(size=(4, len(place)))
    z += np.outer([0.8, 0.7, 0.4, -0.3], compared * random.uniform(0, 1.4, places)[place])
    kind = (random.random(len(place)) ** (1 - 0.3 * compared) * 4).astype(int)
    risk = (random.normal(-1.2, 0.3, places) + poverty)[place] + [0.4, -0.5, 0.3, 0.2] @ z
    risk += SHAPES[shape](*z, kind)
    gap = np.broadcast_to(log_odds_ratio, places)[place] * compared
    columns = {
        "place": place,
        "side": pd.Categorical.from_codes(compared.astype(int), ["ref", "other"]),
        "event": (random.random(len(place)) < expit(risk + gap)).astype(np.int8),
        "age": 50 + 12 * z[0],
        "debt": 30 + 5 * z[1],
        "marker": z[2],
        "height": 170 + 8 * z[3],
        "kind": pd.Categorical.from_codes(kind, list("pqrs")),
    }
    return pd.DataFrame(columns), risk


def sampled_by_outcome(table, outcome, share, seed=0):
    """Keep a share of the rows with one outcome, weighted back in `w`."""
    chance = np.where(table["event"] == outcome, share, 1)
    return table.assign(w=1 / chance)[np.random.default_rng(seed).random(len(table)) < chance]


def clustered(places=40, units=40, rows=25, seed=0, crossing=False):
    """No disparity, but units differ in their risk and in their mix of groups.

    Under `crossing`, every unit works in every place, and has a bias of its own that averages out.
    """
    random = np.random.default_rng(seed)
    place, unit = np.indices((places, units)).reshape(2, -1).repeat(rows, axis=1)
    unit = unit if crossing else unit + units * place
    mix, effect, bias = random.normal(size=(3, unit.max() + 1))[:, unit]
    compared, x = random.random(len(unit)) < expit(2 * mix), random.normal(size=len(unit))
    risk = 0.8 * effect + 0.5 * x - 0.7 + 0.4 * crossing * bias * (compared - 0.5)
    event = (random.random(len(unit)) < expit(risk)).astype(np.int8)
    side = np.where(compared, "other", "ref")
    return pd.DataFrame({"place": place, "side": side, "event": event, "x": x, "unit": unit})


def censored(table, risk, seed=0, by_age=0.0):
    """Follow the compared group for less time. `days` ends at the event or the loss."""
    random = np.random.default_rng(seed)
    until_event = 365 * np.exp(random.logistic(size=len(table)) - risk)
    haste = np.where(table["side"] == "other", 2.5, 1) * np.exp(by_age * (table["age"] - 50) / 12)
    until_lost = random.exponential(1500 / haste)
    days = np.ceil(np.minimum(until_event, until_lost))
    return table.assign(event=(until_event <= until_lost).astype(np.int8), days=days)
