"""How good the ranking is, where the truth is known."""

import logging

import numpy as np
import pandas as pd

import sddist
from tests import real
from tests.benchmarks import assumptions
from tests.shared import SHARED
from tests.synthetic import ROLES, judge, plant, varied_sizes

SCENARIOS = {  # a location's median rows, and what is planted
    "mixed": (800, {}),
    "large": (3000, {}),
    "rare": (1500, {"intercept": -3.0}),
    "common": (800, {"shared": 0.6}),
    "sparse": (800, {"one_term": True}),
    "null": (800, {"affected": 0.0}),
}


def against_the_truth():
    logging.getLogger("sddist").setLevel(logging.ERROR)
    means = {}
    for name, (median, planted) in SCENARIOS.items():
        figures = []
        for seed in range(1, 6):
            sizes = varied_sizes(200, median, seed)
            table, truth = plant(sizes, seed, numeric=5, levels=(4, 2), **planted)
            figures.append(judge(sddist.rank(table, **ROLES).ranking, truth))
        means[name] = pd.DataFrame(figures).mean()
    yield pd.DataFrame(means).round(3).to_string()
    for part in assumptions.PARTS:
        yield from part()


def false_alarms_on_real_data():
    if not (SHARED / "data").exists():
        yield "skipped: needs ../shared/data"
        return
    logging.getLogger("sddist").setLevel(logging.ERROR)
    for name in real.TABLES:
        p_values, summaries = real.shuffled_runs(name, p_values=1000)
        shared = (summaries["shared_level_low"] > 0) | (summaries["shared_level_high"] < 0)
        yield (
            f"{name}: {np.mean(p_values < 0.05):.1%} of {len(p_values)} p-values under 0.05; of "
            f"{len(summaries)} summaries, {summaries['locations_differ'].mean():.1%} say that "
            f"locations differ and {shared.mean():.1%} find a shared gap"
        )
