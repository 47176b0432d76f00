"""Ratios of means against known truths, in synthetic countries whose outcome is an amount."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

import sddist
from tests.generators import amounts

SEEDS = range(1, 6)
OVERALL_TABLES = 100


def against_the_truth():
    logging.getLogger("sddist").setLevel(logging.ERROR)
    yield from places()
    yield from overall()


def places(seeds=SEEDS):
    wider = {
        f"{name}, wider": replace(country, wider=1.5)
        for name, country in amounts.COUNTRIES.items()
        if not country.spread
    }
    means = {}
    for name, country in (amounts.COUNTRIES | wider).items():
        figures = []
        for seed in seeds:
            table, truth = amounts.make(country, seed)
            result = sddist.rank(table, **amounts.ROLES)
            differ = {"said to differ": result.summary["locations_differ"][0]}
            figures.append(amounts.score(result.ranking, truth) | differ)
        means[name] = pd.DataFrame(figures).mean()
    yield pd.DataFrame(means).T.round(4).to_string()


def overall(tables=OVERALL_TABLES):
    """Every place has one ratio, which is then the whole table's."""
    for noise in "pay", "sentence", "stay":
        country, covered = amounts.Country(noise, shared=0.1, sites=40), []
        for seed in range(1, tables + 1):
            table, _ = amounts.make(country, seed)
            row = sddist.rank(table, **amounts.ROLES).overall.iloc[2]
            covered.append(row["mean_ratio_low"] <= np.exp(0.1) <= row["mean_ratio_high"])
        yield f"{noise}: the overall interval covers in {np.mean(covered):.0%} of {tables} tables"
