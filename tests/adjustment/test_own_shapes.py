"""Places whose risks have shapes of their own, and periods in which the risk drifts."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import sddist
from sddist.adjustment.cell_fits import Scores
from sddist.adjustment.own_shapes import Chosen, select
from sddist.adjustment.periods import period_bands
from sddist.engine import preparation
from tests.generators import traps
from tests.synthetic import QUICK, plant, ranked


def own_shapes(result):
    return result.run["adjustment"]["own_shapes"]


@pytest.mark.parametrize("shape", ["own cut-off on a sum", "own slope by category"])
def test_a_places_own_rules_make_no_disparity(shape, monkeypatch):
    table, _ = traps.confounded(shape, 12, 8000)
    result = ranked(table, **QUICK)
    assert result.summary["discoveries"][0] == 0 and not result.summary["locations_differ"][0]
    assert set(result.drivers["feature"]) == {"(level)", *table.columns[3:]}

    monkeypatch.setattr(preparation, "choose_own_shapes", lambda *_: Chosen())
    without = ranked(table, **QUICK)
    assert without.ranking["sdd_calibrated"].max() > 1.5 * result.ranking["sdd_calibrated"].max()


def test_one_places_shape_is_found_among_many_places_and_features():
    table, _ = traps.confounded("one place's bowl", 20, 1500)
    noise = np.random.default_rng(1).normal(size=(len(table), 20))
    assert own_shapes(ranked(table.join(pd.DataFrame(noise).add_prefix("a")), **QUICK)) > 0


def test_real_gaps_weights_and_units_call_for_no_shape():
    assert own_shapes(ranked(plant([2000] * 15, affected=1).table, **QUICK)) == 0
    sampled = traps.sampled_by_outcome(traps.confounded()[0], outcome=1, share=0.2)
    assert own_shapes(ranked(sampled, weight="w", **QUICK)) == 0
    clustered = traps.clustered()
    clustered["x"] = clustered.groupby("unit")["x"].transform("first")
    assert own_shapes(ranked(clustered, unit="unit", **QUICK)) == 0


def test_selection_keeps_its_error_rate_and_takes_one_of_two_twins():
    random = np.random.default_rng(0)
    variance = random.lognormal(3, 1, (30, 1, 1))
    roots = np.eye(6)
    roots[1] = roots[0]

    def taken(effect):
        normals = random.normal(size=(30, 6)) * np.r_[effect, np.ones(5)]
        scores = Scores(np.sqrt(variance[:, 0]) * (normals @ roots.T), variance * (roots @ roots.T))
        return select(scores, 0.05, 0.05, most=6)

    assert np.mean([bool(taken(effect=1)) for _ in range(400)]) <= 0.05
    assert taken(effect=4) == [0]


def test_compare_on_discrete_features_finds_no_gap_in_an_interaction():
    random, sets = np.random.default_rng(0), []
    for alike in 0.15, 0.85:  # straight lines then misfit both the outcome and who is in which set
        a = random.random(20_000) < 0.5
        b = a == (random.random(20_000) < alike)
        y = random.random(20_000) < expit(-2 + 0.3 * a + 0.3 * b + 2 * a * b)
        sets.append(pd.DataFrame({"a": a, "b": b, "y": y}))
    flexible, linear = (
        sddist.compare(*sets, outcome="y", adjust=how, **QUICK) for how in ("flexible", "linear")
    )
    (row,) = flexible.ranking.itertuples()
    assert row.adjusted_gap_low < 0 < row.adjusted_gap_high and row.p_value > 0.05
    assert linear.ranking["adjusted_gap_low"][0] > 0.02
    assert flexible.run["adjustment"]["risk_score"]


@pytest.mark.parametrize("periods", [1, 2, 24, 25, 200])
def test_bands_hold_consecutive_periods_evenly(periods):
    bands = period_bands(periods)
    sizes = np.bincount(bands)
    assert len(sizes) == min(periods, 24) and np.ptp(sizes) <= 1 and (np.diff(bands) >= 0).all()


def test_a_periods_drift_is_not_taken_for_a_features_shape():
    """The risk falls and then rises over the years, while age only rises."""
    random = np.random.default_rng(0)
    year, place, side = random.integers([[5], [4], [2]], size=(3, 20_000))
    age = year + random.normal(0, 0.7, len(year))
    event = random.random(len(year)) < expit(0.4 * (year - 2) ** 2 + 0.2 * age - 2)
    table = pd.DataFrame({"place": place, "year": year, "age": age, "event": event})
    table["side"] = np.where(side, "other", "ref")
    assert ranked(table, exclude="year", **QUICK).run["adjustment"]["risk_score"]
    result = ranked(table, period="year", **QUICK)
    assert not result.run["adjustment"]["risk_score"] and own_shapes(result) == 0


def test_one_period_alone_changes_nothing():
    table, _ = traps.confounded("bowl", 3, 1000)
    expected, result = ranked(table, **QUICK), ranked(table.assign(year=1), period="year", **QUICK)
    pd.testing.assert_frame_equal(result.explained, expected.explained)
