r"""Synthetic tables that break the assumptions of a plain logistic model, with a known truth.

    python -m tests.generators.traps make curved scratch             # no site has any disparity
    python -m tests.generators.traps make curved scratch --planted   # half of the sites have one
    sddist rank scratch/table.parquet --location site --group arm --outcome event \
        --reference a --exclude "" --out scratch/out
    python -m tests.generators.planted score scratch/out/ranking.parquet scratch/truth.csv

As in planted.py, the truth is the root-mean-square gap in log-odds over the pooled population.
The groups' case mixes differ by a different amount in each site. `clustered` and `repeated` have a
column `unit`, which is no feature; their truth holds within a unit, so judge only order and false
alarms there. In `scattered`, --planted gives every site the same odds ratio of 1.5. In `censored`,
`days` is the time to the event or to the end of follow-up, and the truth holds at any horizon;
likewise in `lost_by_age`. `sampled` needs `--weight weight`. Besides `truth`, truth.csv has the
signed `level` of each gap and its `slope` along the score.

`confounded`, `clustered` and the functions beside them make smaller tables for the tests.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.generators.planted import save


@dataclass(frozen=True)
class Trap:
    age_curve: float = 0.0  # risk is U-shaped in age
    log_income: bool = False  # risk follows log income; the column holds dollars
    cliff: float = 0.0  # risk jumps where the debt ratio passes 43
    interaction: float = 0.0  # the score matters more for the old
    unit_spread: float = 0.0  # rows share units, whose risks differ
    unit_rows: int = 60
    segregation: float = 0.0  # how far the units' group mixes differ
    wild: float = 0.0  # share of incomes that are typed as 99,999,999
    sorting: float = 0.0  # group b lives where everyone's risk is higher
    codes: int = 0  # levels of a categorical feature that the gap does not involve
    dropout: float = 0.0  # how much sooner, at most, group b is lost to follow-up
    dropout_by_age: float = 0.0  # the old are lost sooner, in both groups alike
    events_kept: float = 1.0  # events are sampled, and weighted back
    local_curve: float = 0.0  # how far the curve in age differs between sites
    local_interaction: float = 0.0  # likewise the interaction
    local_cliff: float = 0.0  # each site has a cut-off of its own in the debt ratio, this high
    uneven_mix: float = 0.0  # the groups' features differ in spread too
    sites: int = 150
    median_rows: int = 3000


TRAPS = {
    "plain": Trap(),
    "curved": Trap(age_curve=0.45),
    "skewed": Trap(log_income=True),
    "cliff": Trap(cliff=1.6),
    "interacting": Trap(interaction=0.5),
    "all": Trap(age_curve=0.45, log_income=True, cliff=1.6, interaction=0.5),
    "wild": Trap(wild=0.0002),
    "clustered": Trap(unit_spread=0.8, segregation=2.0),
    "repeated": Trap(unit_spread=1.5, unit_rows=6, segregation=50.0),
    "scattered": Trap(sorting=0.8, sites=3000, median_rows=8),
    "wide": Trap(codes=80, median_rows=1000),
    "censored": Trap(dropout=3.0),
    "lost_by_age": Trap(dropout=1.0, dropout_by_age=0.8),
    "sampled": Trap(events_kept=0.2),
    "local": Trap(age_curve=0.45, local_curve=0.15),
    "own_curves": Trap(age_curve=0.2, local_curve=0.3, local_interaction=0.3),
    "own_cutoffs": Trap(local_cliff=3.0, sites=60, median_rows=10_000),
    "own_everything": Trap(local_curve=0.3, local_interaction=0.3, local_cliff=2.0, uneven_mix=0.3),
}


def make(trap: Trap, seed: int, planted: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table and, per site, the true disparity."""
    rng = np.random.default_rng(seed)
    code_effects = rng.normal(0, 0.4, max(trap.codes, 1))
    code_shares = 1 / np.arange(2, len(code_effects) + 2)
    frames, gaps, fewest = [], {}, min(200, trap.median_rows // 4)
    for index in range(trap.sites):
        rows = int(np.clip(rng.lognormal(np.log(trap.median_rows), 1), fewest, 40_000))
        unit = rng.integers(max(rows // trap.unit_rows, 6), size=rows)
        place = trap.sorting * rng.normal()
        mix = rng.normal(-0.7, 0.4) + place + rng.normal(0, trap.segregation, unit.max() + 1)
        minority = rng.random(rows) < expit(mix[unit])
        shift = np.array([-0.8, -0.7, 0.5, -0.5]) * rng.uniform(0, 1.5)
        z = rng.normal(size=(rows, 4)) + rng.normal(0, 0.2, 4) + np.outer(minority - 0.35, shift)
        if trap.uneven_mix:
            z *= np.exp(np.outer(minority, rng.normal(0, trap.uneven_mix, 4)))
        age, wealth, debt, score = z.T
        code = rng.choice(len(code_effects), rows, p=code_shares / code_shares.sum())
        smoker = rng.random(rows) < 0.3

        risk = rng.normal(-1.2, 0.3) + place + 0.4 * smoker + code_effects[code]
        risk += z @ (np.array([0.4, -0.7, 0.3, -0.5]) + rng.normal(0, 0.06, 4))
        risk += trap.age_curve * (age**2 - 1) + trap.interaction * age * score
        if trap.local_curve:
            risk += rng.normal(0, trap.local_curve) * (age**2 - 1)
        if trap.local_interaction:
            risk += rng.normal(0, trap.local_interaction) * age * score
        if trap.local_cliff:
            risk += trap.local_cliff * ((debt > rng.normal(0.7, 0.5)) - 0.25)
        risk += trap.cliff * ((debt > 0.7) - 0.25)
        risk += rng.normal(0, trap.unit_spread, unit.max() + 1)[unit]

        gap = np.zeros(2)  # across the board, and along the score
        if planted and trap.sorting:
            gap[0] = np.log(1.5)
        elif planted and rng.random() < 0.5:
            angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else 0.0
            gap = rng.uniform(0.1, 0.9) * np.array([np.cos(angle), np.sin(angle)])
        risk += (minority - 0.5) * (gap[0] + gap[1] * score)

        site = f"{index:05d}"
        gaps[site] = gap
        columns = {
            "site": site,
            "arm": np.where(minority, "b", "a"),
            "event": (rng.random(rows) < expit(risk)).astype("int8"),
            "age": 50 + 12 * age,
            "income": 60_000 * (np.exp(0.9 * wealth) if trap.log_income else 1 + 0.2 * wealth),
            "debt_ratio": 36 + 10 * debt,
            "score": score,
            "smoker": np.where(smoker, "yes", "no"),
        }
        columns["income"][rng.random(rows) < trap.wild] = 99_999_999
        if trap.codes:
            columns["diagnosis"] = np.char.add("D", code.astype(str))
        if trap.dropout:
            until_event = 365 * np.exp(rng.logistic(size=rows) - risk)
            haste = np.where(minority, rng.uniform(1, trap.dropout), 1)
            until_lost = rng.exponential(1500 / haste / np.exp(trap.dropout_by_age * age))
            columns["event"] = (until_event <= until_lost).astype("int8")
            columns["days"] = np.ceil(np.minimum(until_event, until_lost))
        if trap.unit_spread:
            columns["unit"] = np.char.add(f"{site}-", unit.astype(str))
        frames.append(pd.DataFrame(columns))
    table = pd.concat(frames, ignore_index=True).sample(frac=1, random_state=seed)
    score = table["score"].to_numpy()
    truth = [(site, np.sqrt(np.mean((a + b * score) ** 2)), a, b) for site, (a, b) in gaps.items()]
    if trap.events_kept < 1:
        chance = np.where(table["event"], trap.events_kept, 1)
        table = table.assign(weight=1 / chance)[rng.random(len(table)) < chance]
    names = ["location", "truth", "level", "slope"]
    return table.reset_index(drop=True), pd.DataFrame(truth, columns=names)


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
# Risks that differ between places, each of which also has standard normals u and v of its own.
OWN_SHAPES = {
    "own cut-off": lambda a, b, c, d, k, u, v: 2.5 * (b > 0.5 + 0.5 * u),
    "own hard rule": lambda a, b, c, d, k, u, v: 9.0 * (b > 1 + 0.5 * u),
    "own cut-off in the tail": lambda a, b, c, d, k, u, v: 3.0 * (u > 0) * (b > 2 + 0.2 * v),
    "own cut-off on a sum": lambda a, b, c, d, k, u, v: 2.5 * (a + b > 1 + u),
    "own cut-off by category": lambda a, b, c, d, k, u, v: 2.5 * (k >= 2) * (b > 0.7 * u),
    "own choice of feature": lambda a, b, c, d, k, u, v: 2.5 * (np.where(u > 0, a, c) > 0.8 * v),
    "own slope by category": lambda a, b, c, d, k, u, v: 0.6 * a * (u * (k == 1) + v * (k == 3)),
    "own waves": lambda a, b, c, d, k, u, v: np.sin(2 * a + 3 * u),
    "own band": lambda a, b, c, d, k, u, v: 2.0 * (abs(a - 0.7 * u) < 0.4),
    "own corner": lambda a, b, c, d, k, u, v: 2.5 * ((a > 0.5 * u) & (b > 0.5 * v)),
    "own chequers": lambda a, b, c, d, k, u, v: u * ((a > 0) == (b > 0)),
    "own triple product": lambda a, b, c, d, k, u, v: 0.3 * u * a * b * c,
    "one place's bowl": lambda a, b, c, d, k, u, v: 0.7 * (u == u.max()) * (a**2 - 1),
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
    if shape in SHAPES:
        risk += SHAPES[shape](*z, kind)
    else:
        risk += OWN_SHAPES[shape](*z, kind, *random.normal(size=(2, places))[:, place])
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


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["make"])
    parser.add_argument("trap", choices=TRAPS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--planted", action="store_true")
    args = parser.parse_args()
    save(*make(TRAPS[args.trap], args.seed, args.planted), args.folder)


if __name__ == "__main__":
    main()
