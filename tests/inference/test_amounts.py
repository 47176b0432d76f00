"""Amounts: ratios of means against statsmodels' Poisson fit, and against known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import sddist
from sddist.columns import interval
from tests.generators import amounts


def rank(table, **options):
    return sddist.rank(table, **(amounts.ROLES | options))


@pytest.mark.parametrize("noise", ["pay", "sentence", "stay"])
def test_one_place_matches_a_poisson_fit_with_robust_errors(noise):
    random, size = np.random.default_rng(0), 20_000
    is_group = random.random(size) < 0.3
    age, score = random.normal(size=(2, size)) + np.outer([-0.3, 0.3], is_group)
    amount = amounts.draw(
        random, noise, np.exp(0.2 * age + 0.25 * score + 0.1 * is_group), np.ones(size)
    )
    table = pd.DataFrame(
        {"arm": np.where(is_group, "b", "a"), "amount": amount, "age": age, "score": score}
    )
    row = rank(table, location=None, adjust="linear").overall.iloc[2]
    x = np.c_[np.ones(size), age, score, is_group]
    fit = sm.GLM(amount, x, sm.families.Poisson()).fit(cov_type="HC0")
    ours, theirs = (
        row[list(interval("mean_ratio"))].to_numpy(float),
        np.exp([fit.params[3], *fit.conf_int()[3]]),
    )
    assert np.allclose(ours, theirs, rtol=0.005)
    assert ours[2] - ours[1] == pytest.approx(theirs[2] - theirs[1], 0.04)
    assert row["rate_group"] == pytest.approx(amount[is_group].mean())
    assert row["rate_expected"] == pytest.approx(
        fit.predict(x[is_group] * [1, 1, 1, 0]).mean(), 0.02
    )


@pytest.mark.parametrize("name", ["sentence_none", "stay_none"])
def test_no_gap_gives_no_finding_though_one_group_varies_more(name):
    table, truth = amounts.make(
        replace(amounts.COUNTRIES[name], sites=250, median_rows=80, wider=1.5), 1
    )
    result = rank(table)
    score = amounts.score(result.ranking, truth)
    assert score["answered"] == 1 and score["p_under_0.05"] <= 0.08 and not score["any_discovery"]
    assert not result.summary["locations_differ"][0]


@pytest.fixture(scope="module")
def pay():
    table, truth = amounts.make(replace(amounts.COUNTRIES["pay_varied"], sites=80), 1)
    return table, truth, rank(table)


def test_the_shrunken_ratios_cover_and_the_papers_figures_are_empty(pay):
    _, truth, result = pay
    score = amounts.score(result.ranking, truth)
    assert score["coverage"] >= 0.9 and score["error"] < 0.09
    assert result.models.empty and result.ranking["rank"].notna().any()
    for table in (
        result.ranking,
        result.overall,
        result.summary,
        result.subgroups,
        result.robustness,
    ):
        assert table.filter(regex="odds_ratio|e_value|^sdd$").isna().all(axis=None)
        assert table.filter(like="mean_ratio").notna().any().all()
    _, within, adjusted = result.overall["gap"]
    assert result.explained["gap"].sum() == pytest.approx(within - adjusted)


def test_the_unit_scales_the_gaps_and_nothing_else(pay):
    table, _, result = pay
    other = rank(table.assign(amount=table["amount"] / 1024))
    for name in "ranking", "overall", "subgroups", "explained":
        scaled = getattr(other, name).copy()
        scaled[scaled.filter(regex="gap|excess|^rate_(?!ratio)").columns] *= 1024
        pd.testing.assert_frame_equal(scaled, getattr(result, name), rtol=1e-5)


def test_one_wild_amount_names_no_place():
    table, _ = amounts.make(replace(amounts.COUNTRIES["pay_none"], sites=40), 1)
    table.loc[(table["arm"] == "b").idxmax(), "amount"] *= 200
    assert rank(table).ranking["q_value"].min() > 0.05
