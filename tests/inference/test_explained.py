"""The split of the explained gap among the features, against known truths and least squares."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from sddist.design import sample
from tests.generators.case_mixes import FEATURES, make, thinned, true_parts
from tests.synthetic import QUICK, ranked

TRUTH = true_parts(pairs=40_000)


def parts_of(table, **options):
    """Also check that each group's parts add up."""
    result = ranked(table, **QUICK, **options)
    gaps = result.overall.pivot(index="group", columns="step", values="gap")
    totals = result.explained.groupby("group", observed=True)["gap"].sum()
    assert np.allclose(totals, gaps["within_location"] - gaps["adjusted"], rtol=0, atol=1e-12)
    return result.explained.set_index("feature").sort_index()


def widths(parts):
    return parts["gap_high"] - parts["gap_low"]


def assert_near_truth(parts, truth=TRUTH, tolerance=0.015):
    error = (parts["gap"] - truth).abs()
    assert (error < tolerance).all() and (error < 0.8 * widths(parts) + 0.001).all()


def test_the_parts_are_the_true_shapley_values_from_a_sample_too(monkeypatch):
    table = make(60_000, seed=1)
    whole = parts_of(table)
    assert_near_truth(whole, tolerance=0.006)
    monkeypatch.setattr(sample, "FEWEST", 15_000)
    sampled = parts_of(table)
    assert_near_truth(sampled)
    assert (widths(sampled) > 1.5 * widths(whole)).all()


def test_weights_and_tiny_places():
    assert_near_truth(parts_of(thinned(make(20_000, seed=2), seed=2), weight="weight"))
    assert_near_truth(parts_of(make(16_000, seed=2, places=2000)))


def test_units_widen_the_intervals():
    table = make(12_000, seed=3, curve=0, unit_rows=6)
    by_unit = parts_of(table, unit="unit", adjust="linear")
    by_row = parts_of(table, exclude="unit", adjust="linear", accept="repeated_rows")
    assert (widths(by_unit) > 1.3 * widths(by_row)).all()
    assert_near_truth(by_unit, true_parts(curve=0, pairs=40_000), tolerance=0.02)


def test_with_straight_lines_and_one_place_they_are_oaxaca_and_blinders():
    table = make(60_000, seed=4, places=1, curve=0).drop(columns="place")
    x = table[list(FEATURES)].assign(insured=1.0 * (table["insured"] == "yes"))
    table["event"] = np.random.default_rng(0).random(len(x)) < expit(
        x @ [0.3, 0, 0, 0.4, 0.2, -0.4]
    )
    in_group = table["side"] == "other"
    slopes = sm.OLS(1.0 * table["event"][~in_group], sm.add_constant(x[~in_group])).fit().params
    expected = (x[in_group].mean() - x[~in_group].mean()) * slopes[list(FEATURES)]
    parts = parts_of(table, location=None, adjust="linear")
    assert (parts["gap"] - expected).abs().max() < 0.005


def test_neither_the_order_of_columns_nor_counting_rows_changes_them():
    table = make(8000, seed=5, places=4)[["place", "side", "event", "bowl", "twin", "insured"]]
    table = table.round(0)
    expected = parts_of(table)
    counts = table.groupby(list(table)).size().rename("n").reset_index()
    pd.testing.assert_frame_equal(parts_of(counts.iloc[::-1, ::-1], count="n"), expected, atol=1e-7)


def test_a_feature_that_differs_only_between_periods_explains_nothing():
    random = np.random.default_rng(0)
    year, place = random.integers([[4], [3]], size=(2, 12_000))
    in_group = random.random(len(year)) < 0.2 + 0.2 * year
    price, debt = year + random.normal(size=len(year)), in_group + random.normal(size=len(year))
    event = random.random(len(year)) < expit(0.5 * price + 0.5 * debt - 1)
    table = pd.DataFrame({"place": place, "price": price, "debt": debt, "event": event})
    table["side"] = np.where(in_group, "other", "ref")
    assert parts_of(table)["gap_low"]["price"] > 0.05
    parts = parts_of(table.assign(year=year), period="year")
    assert abs(parts["gap"]["price"]) < 0.01 and parts["gap_low"]["debt"] > 0.08


def test_each_group_has_its_own_parts_among_many_features():
    table = make(9000, seed=6, places=3)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), 14))).add_prefix("a")
    table.loc[(table["side"] == "ref") & (table.index % 3 == 0), "side"] = "like ref"
    parts = parts_of(table.join(noise))
    assert (parts.groupby("group", observed=True).size() == 20).all()
    assert parts.query("group == 'like ref'")["gap"].abs().max() < 0.01
    assert_near_truth(
        parts.query("group == 'other'").loc[list(FEATURES)], true_parts(3, pairs=40_000)
    )


@pytest.mark.parametrize("columns", [[], ["twin"]])
def test_there_is_no_split_without_features_or_without_a_place_in_common(columns):
    table = make(500, seed=7)[["place", "side", "event", *columns]]
    if columns:
        table["place"] = table["side"].map({"ref": "here", "other": "there"})
    assert ranked(table, **QUICK).explained.empty
