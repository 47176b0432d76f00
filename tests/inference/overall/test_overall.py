"""The figures over the whole table, against statsmodels and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from tests import oracles, traps
from tests.synthetic import plant, ranked

INTERVAL = ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]
NO_RANKING = {"min_rows": 10**6, "penalty": 1, "folds": 2}


def steps(table, **options):
    return ranked(table, **NO_RANKING, **options).overall.set_index("step")


def ends(row):
    return row[INTERVAL].to_numpy(float)


def test_raw_is_the_two_by_two_table_and_within_location_is_mantel_and_haenszels():
    table = traps.confounded(places=300, rows=30, log_odds_ratio=0.4, sorting=0.8)[0]
    found = steps(table)
    counts = pd.crosstab([table["place"], table["side"]], table["event"], dropna=False)
    counts = counts.to_numpy().reshape(-1, 2, 2)
    raw, within = sm.stats.Table2x2(counts.sum(0)), sm.stats.StratifiedTable(list(counts))
    assert np.allclose(ends(found.loc["raw"]), [raw.oddsratio, *raw.oddsratio_confint()], 1e-4)
    assert found["odds_ratio"]["within_location"] == pytest.approx(within.oddsratio_pooled, 1e-9)
    assert np.allclose(ends(found.iloc[1])[1:], within.oddsratio_pooled_confint(), 0.005)

    both = counts[counts.sum(2).all(1)]
    rows, rate = both.sum(2), both[..., 1] / both.sum(2)
    expected = np.average(rate, 0, rows[:, 1])
    assert np.allclose(found.iloc[1][["rate_expected", "rate_group"]].astype(float), expected)
    assert found["rows"].tolist() == [len(table), both.sum(), both.sum()]
    assert found["locations"].tolist() == [300, len(both), len(both)]


def test_in_large_locations_adjusted_is_the_logistic_fit_with_an_intercept_each():
    table = plant([4000] * 8, affected=0, shared=0.5).table
    result = ranked(table, **NO_RANKING)
    x = oracles.design(table, result.run["encoding"]["terms"])[:, 1:]
    other = (table["side"] == "other").to_numpy()
    x = np.c_[x, pd.get_dummies(table["place"]), other].astype(float)
    fit, row = sm.Logit(table["event"].to_numpy(), x).fit(disp=0), result.overall.iloc[2]
    assert np.allclose(ends(row), np.exp([fit.params[-1], *fit.conf_int()[-1]]), 0.003)
    expected = expit(x[other, :-1] @ fit.params[:-1]).mean()
    assert row["rate_expected"] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_tiny_locations_give_unbiased_figures_whose_intervals_cover(weighted):
    errors, covered = [], []
    for seed in range(40):
        table, risk = traps.confounded("straight", 500, 6, seed, 0.4, sorting=0.8)
        weight = np.random.default_rng(seed).integers(1, 6, len(table)) if weighted else 1
        row = steps(table.assign(w=weight), weight="w").loc["adjusted"]
        used = (table["side"] == "other") & (
            table.groupby("place")["side"].transform("nunique") > 1
        )
        gap = np.mean((expit(risk + 0.4) - expit(risk))[used])
        errors.append([np.log(row["odds_ratio"]) - 0.4, row["gap"] - gap])
        covered.append(
            [ends(row)[1] < np.exp(0.4) < ends(row)[2], row["gap_low"] < gap < row["gap_high"]]
        )
    assert (abs(np.mean(errors, 0)) < 2.5 * np.std(errors, 0) / np.sqrt(40)).all()
    assert (np.sum(covered, 0) >= 35).all()


def test_what_cannot_be_estimated_is_null():
    table = plant([200] * 2).table
    no_events = steps(table.assign(event=table["event"] * (table["side"] == "ref")))
    assert no_events["odds_ratio"].isna().all() and (no_events["gap"] < -0.1).all()
    apart = steps(table.assign(place=table["side"]))
    assert apart["gap"].notna().tolist() == [True, False, False]
    assert apart["rows"].tolist() == [400, 0, 0]
