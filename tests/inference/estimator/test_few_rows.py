"""Intervals and p-values where the effective rows are few."""

from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import confint_proportions_2indep

from tests.inference.estimator.simulation import (
    coverage,
    false_alarms,
    is_clear,
    one_heavy_row,
    overall,
    whole_run,
    with_disparity,
)


def two_by_two(events, rows, reference_events, reference_rows):
    event = np.r_[np.arange(rows) < events, np.arange(reference_rows) < reference_events]
    row = np.arange(len(event))
    return {"place": 0 * row, "compared": row < rows, "event": event, "x": np.cos(row)}


@pytest.mark.parametrize("rows", [11, 20])
@pytest.mark.parametrize("rate", [0.02, 0.04, 0.09, 0.2, 0.4])
def test_a_small_group_is_seldom_called_different(rows, rate):
    chances = stats.binom.pmf(np.arange(rows + 1), rows, rate)
    alarms = chances[chances < 0.002].sum() * np.ones(3)
    for events in np.flatnonzero(chances >= 0.002):
        steps = overall(two_by_two(events, rows, 1000 * rate, 1000)).steps
        clear = [is_clear(row, "gap", 0) or is_clear(row, "odds_ratio", 1) for row in steps]
        alarms += chances[events] * np.array(clear)
    assert alarms.max() <= 0.06


@pytest.mark.parametrize("weight", [999, 999_999])
def test_one_heavy_row_makes_no_gap(weight):
    alarms, failures = false_alarms(partial(one_heavy_row, weight=weight, rate=0.2), tables=20)
    assert alarms.max() <= 0.05 and not failures


def test_a_large_gap_in_a_small_group_is_still_found():
    for counts in (10, 20, 20, 1000), (0, 396, 500, 1000), (0, 20, 400, 1000):
        for row in overall(two_by_two(*counts)).steps:
            assert is_clear(row, "gap", 0) and row["p_value"] < 0.002


def test_a_side_without_an_event_keeps_one_end_of_each_interval():
    exact_high = stats.binomtest(0, 20).proportion_ci().high
    for row in whole_run(two_by_two(0, 20, 450, 5000)).overall.to_dict("records"):
        assert row["gap_low"] < -0.09 and row["gap_high"] == pytest.approx(
            exact_high - 0.09, abs=0.02
        )
        assert np.isnan([row["odds_ratio"], row["e_value"]]).all() and row["e_value_limit"] == 1
        assert (
            row["odds_ratio_low"] == row["rate_ratio"] == 0 and 1.7 < row["odds_ratio_high"] < 2.5
        )
    for row in overall(two_by_two(450, 5000, 0, 20)).steps:
        assert np.isnan([row["odds_ratio"], row["rate_ratio"]]).all() and row["rate_expected"] == 0
        assert row["odds_ratio_high"] == row["rate_ratio_high"] == np.inf
        assert 1 / 2.5 < row["odds_ratio_low"] < 1 / 1.7


def test_the_raw_intervals_are_the_textbook_score_intervals():
    counts = 130, 400, 250, 1200
    row = overall(two_by_two(*counts)).steps[0]
    for name, compare, method in (
        ("gap", "diff", "newcomb"),
        ("rate_ratio", "ratio", "score"),
        ("odds_ratio", "odds-ratio", "score"),
    ):
        theirs = confint_proportions_2indep(*counts, compare=compare, method=method)
        assert np.allclose([row[f"{name}_low"], row[f"{name}_high"]], theirs, rtol=0.004)


@pytest.mark.parametrize("design", ["units weights", "sampled"])
def test_intervals_cover_under_weights_and_units(design):
    assert coverage(partial(with_disparity, design=design), tables=30).min() >= 0.85


def test_awkward_tables_give_intervals_that_agree_with_their_tests():
    random = np.random.default_rng(0)
    for _ in range(60):
        rows = random.choice([4, 20, 300])
        compared = random.random(rows) < random.choice([0.03, 0.5, 0.97])
        x = random.normal(size=rows) + compared * random.choice([0, 8])
        risk = (
            random.choice([-5, 0]) + random.choice([0, 20]) * x + compared * random.choice([-8, 2])
        )
        event = random.random(rows) < expit(risk)
        compared[:2] = event[2:4] = True, False
        table = {
            "place": random.integers(3, size=rows),
            "compared": compared,
            "event": event,
            "x": x,
        }
        designs = {
            "w": random.lognormal(0, 3, rows),
            "unit": random.integers(30, size=rows),
            "year": random.choice([1900, 2001, 2002], rows),
        }
        table |= {name: values for name, values in designs.items() if random.random() < 0.4}
        for row in filter(lambda row: row.get("gap", np.nan) >= -1, overall(table).steps):
            assert row["gap_low"] <= row["gap"] <= row["gap_high"] > row["gap_low"]
            assert is_clear(row, "odds_ratio", 1) == (row["p_value"] < 0.05)
            assert is_clear(row, "gap", 0) == is_clear(row, "rate_ratio", 1)
            assert is_clear(row, "gap", 0) == (row["e_value_limit"] > 1)
