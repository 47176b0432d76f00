r"""Synthetic tables whose true disparity is known, and a scorer for rankings of them.

    python -m tests.generators.planted make mixed scratch    # writes table.parquet and truth.csv
    sddist rank scratch/table.parquet --location site --group arm --outcome event \
        --reference a --exclude "" --out scratch/out
    python -m tests.generators.planted score scratch/out/ranking.parquet scratch/truth.csv

The truth is the root-mean-square gap in log-odds between the two groups' models, over the
pooled population. Sites differ in size, case mix and baseline; groups differ in case mix too.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats

ROLES = {
    "location": "site",
    "group": "arm",
    "outcome": "event",
    "reference": "a",
    "exclude": "",
}
STAGES = np.array(["I", "II", "III", "IV"])
TERMS = 10


@dataclass(frozen=True)
class Scenario:
    sites: int = 200
    median_rows: int = 800
    intercept: float = -0.5
    affected: float = 0.5  # share of sites with a disparity of their own
    common: float = 0.0  # size of a disparity that all sites share
    one_term: bool = False  # each site's disparity sits in a single term


SCENARIOS = {
    "mixed": Scenario(),
    "large": Scenario(median_rows=3000),
    "rare": Scenario(intercept=-3.0, median_rows=1500),
    "common": Scenario(common=0.6),
    "sparse": Scenario(one_term=True),
    "null": Scenario(affected=0.0),
    "national": Scenario(sites=2000, median_rows=600),  # about 2M rows, for timing
}


def draw_people(rng: np.random.Generator, rows: int, shift: np.ndarray) -> pd.DataFrame:
    z = rng.normal(size=(rows, 5)) + shift
    return pd.DataFrame(
        {
            "age": 60 + 12 * z[:, 0],
            "pressure": 130 + 20 * (0.8 * z[:, 0] + 0.6 * z[:, 1]),
            "income": 52_000 + 15_000 * z[:, 2],
            "marker": 0.004 * z[:, 3],
            "bmi": 27 + 4 * z[:, 4],
            "stage": STAGES[rng.choice(4, rows, p=[0.55, 0.30, 0.12, 0.03])],
            "smoker": np.where(rng.random(rows) < 0.3, "yes", "no"),
        }
    )


def raw_terms(people: pd.DataFrame) -> np.ndarray:
    flags = [people["stage"] == s for s in STAGES[1:]] + [people["smoker"] == "yes"]
    return np.column_stack([people.iloc[:, :5].to_numpy(), *flags]).astype(float)


def make(scenario: Scenario, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table and, per site, the true disparity."""
    rng = np.random.default_rng(seed)
    population = raw_terms(draw_people(rng, 50_000, np.zeros(5)))
    mean, scale = population.mean(0), population.std(0)

    def design(terms: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(terms)), (terms - mean) / scale])

    moments = design(population).T @ design(population) / len(population)

    def resized(direction: np.ndarray, size: float) -> np.ndarray:
        return direction * size / np.sqrt(direction @ moments @ direction)

    base = np.r_[scenario.intercept, rng.normal(0, 0.4, TERMS - 1)]
    shared = resized(np.r_[4.0, rng.normal(size=TERMS - 1)], scenario.common)
    frames, gaps = [], {}
    for index in range(scenario.sites):
        site = f"{index:05d}"
        rows = int(np.clip(rng.lognormal(np.log(scenario.median_rows), 1), 150, 20_000))
        minority = int(rows * rng.uniform(0.2, 0.5))
        direction = rng.normal(size=TERMS)
        if scenario.one_term:
            direction = np.eye(TERMS)[rng.choice([0, 0, 0, 1, 3, 9])] * rng.choice([-1, 1])
        size = rng.uniform(0.1, 1.2) if rng.random() < scenario.affected else 0.0
        gaps[site] = gap = resized(direction, size) + shared
        local = base + rng.normal(size=TERMS) * np.r_[0.3, np.full(TERMS - 1, 0.09)]
        mix = rng.normal(0, 0.2, 5)
        for arm, sign, count in (("a", -1, rows - minority), ("b", 1, minority)):
            people = draw_people(rng, count, mix + 0.15 * sign)
            risk = special.expit(design(raw_terms(people)) @ (local + sign * gap / 2))
            event = (rng.random(count) < risk).astype("int8")
            frames.append(people.assign(site=site, arm=arm, event=event))
    table = pd.concat(frames, ignore_index=True).sample(frac=1, random_state=seed)
    pooled = design(raw_terms(table))
    truth = {site: np.sqrt(np.mean((pooled @ gap) ** 2)) for site, gap in gaps.items()}
    return table.reset_index(drop=True), pd.DataFrame(truth.items(), columns=["location", "truth"])


def score(ranking: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """Compare a ranking with the truth, over the sites that it scored."""
    rows = ranking[ranking["status"] == "ok"].merge(truth, on="location")
    alike = rows["truth"] == 0
    figures = {"scored": len(rows) / len(truth)}
    if not alike.all():
        for column in rows.columns.intersection(["sdd", "sdd_calibrated"]):
            figures[f"spearman_{column}"] = stats.spearmanr(rows[column], rows["truth"])[0]
        if "sdd_calibrated_low" in rows:
            low, high = rows["sdd_calibrated_low"], rows["sdd_calibrated_high"]
            figures["coverage"] = rows["truth"].between(low, high)[~alike].mean()
    if "p_value" in rows:
        found = rows["q_value"] < 0.05
        figures["discoveries"] = found.sum()
        figures["false_discovery_share"] = (found & alike).sum() / max(found.sum(), 1)
        figures["false_alarm_rate"] = (rows["p_value"] < 0.05)[alike].mean()
    return {name: round(float(value), 3) for name, value in figures.items()}


def save(table: pd.DataFrame, truth: pd.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    table.to_parquet(folder / "table.parquet", row_group_size=50_000)
    truth.to_csv(folder / "truth.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    maker = commands.add_parser("make")
    maker.add_argument("scenario", choices=SCENARIOS)
    maker.add_argument("folder", type=Path)
    maker.add_argument("--seed", type=int, default=1)
    scorer = commands.add_parser("score")
    scorer.add_argument("ranking", type=Path)
    scorer.add_argument("truth", type=Path)
    args = parser.parse_args()
    if args.command == "make":
        save(*make(SCENARIOS[args.scenario], args.seed), args.folder)
    else:
        truth = pd.read_csv(args.truth, dtype={"location": str})
        print(score(pd.read_parquet(args.ranking), truth))


if __name__ == "__main__":
    main()
