"""The step across locations, against plain Monte Carlo and planted truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sddist.inference.constants import SCALES
from sddist.inference.differences.likelihood import GapLikelihood
from sddist.inference.estimates import score as scoring
from sddist.inference.estimates.score import Priors
from tests.synthetic import QUICK, judge, plant, ranked, varied_sizes


@pytest.mark.parametrize(
    ("seed", "size", "rows"), [(0, 1, 20), (1, 2, 50), (2, 6, 30), (3, 12, 200)]
)
def test_the_posterior_matches_plain_monte_carlo(seed, size, rows, monkeypatch):
    monkeypatch.setattr(scoring, "DRAWS", (50_000, 50_000))
    random = np.random.default_rng(seed)
    x = random.normal(0.3, 1, (rows, size)) * random.uniform(0.2, 1, size)
    information = x.T @ x
    score = information @ random.normal(0, 0.2, size) + x.T @ random.normal(size=rows)
    centre, shares = random.normal(0, 0.1, size), random.dirichlet(np.ones(len(SCALES) ** 2))
    uncertainty = np.array([1e-3, 2e-4])

    posteriors, evidence = [], []
    for slopes in SCALES**2 / max(size - 1, 1) + uncertainty[1]:
        for level in SCALES**2 + uncertainty[0]:
            prior, noise = np.diag([level, *[slopes] * (size - 1)]), np.linalg.inv(information)
            evidence.append(stats.multivariate_normal(centre, prior + noise).pdf(noise @ score))
            variance = np.linalg.inv(information + np.linalg.inv(prior))
            posteriors.append((centre + variance @ (score - information @ centre), variance))
    counts = random.multinomial(200_000, shares * evidence / (shares @ evidence))
    draws = np.vstack(
        [random.multivariate_normal(*p, n) for p, n in zip(posteriors, counts, strict=True)]
    )
    lengths = np.linalg.norm(draws, axis=1)

    gaps = GapLikelihood.of(score[None], information[None])
    priors = Priors(centre[None], uncertainty[None], shares.reshape(1, len(SCALES), -1))
    found = scoring.calibrated_scores(gaps, priors, seed, map)
    mean, low, high = found.interval[0]
    assert np.allclose(found.gap[0], draws.mean(0), atol=4e-3)
    assert mean == pytest.approx(lengths.mean(), abs=2e-3)
    assert np.allclose([np.mean(lengths < low), np.mean(lengths > high)], 0.025, 0, 5e-3)


def test_scores_follow_the_truth_and_intervals_cover_it():
    table, truth = plant(varied_sizes(400, 800), seed=1)
    result = ranked(table, **QUICK)
    figures = judge(result.ranking, truth)
    assert figures["Spearman, calibrated"] > 0.65
    for interval in "score", "rank", "gap":
        assert 0.9 <= figures[f"{interval} coverage"] <= 0.99
    assert figures["discoveries"] > 50 and figures["false discoveries"] <= 0.05
    assert result.summary["locations_differ"][0]


@pytest.mark.parametrize("shared", [0, 0.5])
def test_locations_that_share_one_gap_are_not_said_to_differ(shared):
    summaries = [
        ranked(plant([500] * 40, seed, affected=0, shared=shared).table, **QUICK).summary.iloc[0]
        for seed in range(20)
    ]
    assert sum(row["locations_differ"] for row in summaries) <= 3
    assert sum(r["shared_level_low"] < shared < r["shared_level_high"] for r in summaries) >= 17


def test_a_small_location_does_not_lead_on_luck():
    table = plant([*[3000] * 20, *[110] * 200], seed=2, affected=0.15).table
    rows = ranked(table, **QUICK).ranking
    assert (rows["n_group"] + rows["n_reference"])[0] == 3000 or rows["q_value"][0] < 0.05


@pytest.mark.parametrize(("places", "rows", "terms"), [(8, 80, 80), (30, 300, 60)])
def test_many_terms_for_the_rows_do_not_make_locations_differ(places, rows, terms):
    table = plant([rows] * places, numeric=1, levels=(), affected=0).table
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(table), terms)))
    result = ranked(table.join(noise.add_prefix("noise")), min_rows=10, **QUICK)
    assert result.summary["heterogeneity_p"][0] > 0.05


def test_a_gap_in_the_level_is_found_among_many_terms():
    table = plant([1000] * 12, levels=(60,), affected=0, shared=0.6).table
    assert ranked(table, **QUICK).summary["discoveries"][0] >= 10
