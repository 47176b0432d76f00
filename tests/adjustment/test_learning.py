"""What the adjustment learns from a sample: cross-fitting, small tables and amounts."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from sddist.design.encoding import Encoding
from sddist.design.records import Inventory, NumericFeature, PieceRanges, Records
from sddist.design.sample import LARGEST_KEY, Sampler
from sddist.engine.preparation import prepare
from sddist.engine.runner import Runner
from sddist.numerics.arrays import pick
from sddist.spec.method import Method

NOISES = {
    "pay": lambda random, mean: mean * random.lognormal(-0.045, 0.3, len(mean)),
    "long tail": lambda random, mean: (
        mean * random.lognormal(-0.72, 1.2, len(mean)) * (random.random(len(mean)) < 0.7) / 0.7
    ),
    "days": lambda random, mean: random.poisson(3 * mean) / 3,
}


def bowl(x):
    return 0.25 * (x[:, 0] ** 2 - 1)


def flat(x):
    return 0 * x[:, 0]


def table(rows, shape=bowl, noise=None, places=20, seed=0):
    """Return synthetic records with three features. Given a noise, the outcome is an amount."""
    random = np.random.default_rng(seed)
    place, group = random.integers([[places], [2]], size=(2, rows))
    x = random.uniform(-2, 2, (rows, 3))
    predictor = random.normal(0, 0.3, places)[place] + 0.2 * group + x @ [0.2, 0.3, 0] + shape(x)
    amount = noise and noise(random, np.exp(predictor))
    outcome = amount > 0 if noise else random.random(rows) < expit(2 * predictor)
    roles = place.astype(np.int32), group.astype(np.int16), outcome.astype(np.uint8)
    return Records(*roles, None, x, np.zeros((rows, 0), np.uint16), amount=amount)


def sampler_of(records, seed=0):
    counts = np.zeros((2, records.location.max() + 1, 2), np.int64)
    np.add.at(counts, (records.outcome, records.location, records.group), 1)
    rows, pieces = counts.sum(0), PieceRanges(*np.zeros((2, counts.shape[1]), np.int64))
    features = tuple(
        NumericFeature(f"x{j}", x.mean(), x.std(), x.min(), x.max(), 0)
        for j, x in enumerate(records.numeric.T)
    )
    names = tuple(map(str, range(len(rows)))), ("a", "b")
    mean = None if records.amount is None else records.amount.mean()
    inventory = Inventory(
        *names, features, (), rows, counts[1], {}, 1.0, pieces, rows.sum(1), mean_amount=mean
    )
    return Sampler.of(inventory, Encoding.of(inventory), seed), inventory


def prepared(records, seed=0):
    sampler, inventory = sampler_of(records, seed)
    sample, _ = sampler.smallest(sampler.choose(records, LARGEST_KEY))
    with closing(Runner(threads=1)) as runner:
        return prepare(sample, inventory, sampler.encoding, Method(seed=seed), runner)


def added_terms(records, of=None, seed=0):
    adjustment, of = prepared(records, seed).adjustment, of or records
    return adjustment.nonlinear_columns(of, adjustment.linear_rows(of))


def test_a_rows_half_follows_from_neither_its_outcome_nor_its_group_nor_its_place_in_the_file():
    records = table(4000)
    halves = sampler_of(records)[0].is_in_second_half
    other = replace(records, outcome=1 - records.outcome, group=1 - records.group)
    assert_array_equal(halves(pick(other, slice(None, None, -1)))[::-1], halves(records))
    assert halves(records).mean() == pytest.approx(0.5, abs=0.03)
    in_units = replace(records, unit=np.arange(4000, dtype=np.uint64) // 2)
    assert_array_equal(halves(in_units)[::2], halves(in_units)[1::2])


def test_a_rows_score_has_not_seen_its_outcome():
    """Noise that a model had seen would go with its score. The other model shows that it could."""
    records = table(20_000, shape=lambda x: 0.7 * np.sin(3 * x[:, 0] * x[:, 1]), places=1)
    x = records.numeric
    adjustment = prepared(records).adjustment
    rows, score = adjustment.linear_rows(records), adjustment.score
    seen = score._replace(models=score.models[::-1])
    unseen_less_seen = score.of(records, rows) - seen.of(records, rows)
    assert np.corrcoef(unseen_less_seen, records.outcome)[0, 1] < -0.05

    truth = 0.7 * np.sin(3 * x[:, 0] * x[:, 1]) + 0.2 * records.group + x @ [0.2, 0.3, 0]
    noise = records.outcome - expit(2 * (truth + np.random.default_rng(0).normal(0, 0.3)))
    assert np.corrcoef(seen.of(records, rows), noise)[0, 1] > 0.03
    assert abs(np.corrcoef(score.of(records, rows), noise)[0, 1]) < 0.02


def test_both_models_learn_a_common_combination_that_one_location_alone_has():
    records = table(20_000, places=1)
    records = replace(records, numeric=np.sign(records.numeric))
    sampler, _ = sampler_of(records)
    sample = sampler.choose(records, LARGEST_KEY)
    assert_allclose(sampler.rows_in_second_half(sample) / sample.count, 0.5, atol=0.15)


@pytest.mark.parametrize("noise", [None, NOISES["pay"]])
def test_a_small_tables_terms_do_not_hang_on_the_seed(noise):
    records = table(3000, noise=noise, places=150)
    done = prepared(records).to_json()
    assert done["common_shapes"] > 0 and not done["risk_score"]
    assert done["held_out_loss"]["none"] > done["held_out_loss"]["flexible"] > 0
    assert_allclose(added_terms(records, seed=1), added_terms(records, seed=2), atol=1e-9)


@pytest.mark.parametrize("noise", NOISES)
def test_an_amounts_curve_is_learned_and_its_noise_is_not(noise):
    records = table(30_000, noise=NOISES[noise])
    (score,) = added_terms(records).T
    assert np.corrcoef(score, bowl(records.numeric))[0, 1] > 0.9
    for rows in 2000, 30_000:
        assert prepared(table(rows, flat, NOISES[noise], places=60)).adjustment is None


def test_an_amount_whose_spread_follows_a_feature_calls_for_no_shape():
    records = table(30_000, flat, lambda random, mean: mean, places=100)
    spread = np.where(records.numeric[:, 2] > 1.5, 0.8, 0.2)
    noise = np.random.default_rng(1).lognormal(-(spread**2) / 2, spread)
    assert not prepared(replace(records, amount=records.amount * noise)).to_json()["own_shapes"]


def test_a_places_own_rule_for_amounts_is_found():
    records = table(30_000, flat, NOISES["pay"])
    rule = np.exp(0.4 * (records.numeric[:, 2] > 1) * (records.location % 2 - 0.5))
    assert prepared(replace(records, amount=records.amount * rule)).to_json()["own_shapes"]


@pytest.mark.parametrize("rows", [3000, 20_000])
def test_neither_the_unit_nor_one_wild_amount_bends_the_terms(rows):
    records = table(rows, noise=NOISES["pay"])
    rescaled = replace(records, amount=records.amount * 1234.5)
    assert_allclose(added_terms(rescaled), added_terms(records), atol=1e-6)

    wild = replace(records, amount=np.r_[1e9, records.amount[1:]])
    terms, truth = np.c_[added_terms(wild), records.numeric, np.ones(rows)], bowl(records.numeric)
    left_over = truth - terms @ np.linalg.lstsq(terms, truth)[0]
    assert left_over.std() < 0.25 * truth.std() and not prepared(wild).warnings


def test_the_sample_of_amounts_stays_small_and_keeps_their_total():
    records = table(50_000, noise=NOISES["long tail"], places=2)
    records = replace(records, numeric=np.sign(records.numeric))
    sample = sampler_of(records)[0].choose(records, LARGEST_KEY)
    assert len(sample.count) < 5000
    assert sample.count @ sample.amount == pytest.approx(records.amount.sum())
    assert sample.count @ sample.amount**2 == pytest.approx((records.amount**2).sum(), rel=1e-3)
