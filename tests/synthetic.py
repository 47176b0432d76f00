"""Synthetic tables whose disparities are known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

import sddist

ROLES = {
    "location": "place",
    "group": "side",
    "outcome": "event",
    "reference": "ref",
    "exclude": "",
}


class Planted(NamedTuple):
    table: pd.DataFrame
    truth: pd.DataFrame  # by place: `score`, and `adjusted_gap` over the compared group's own rows


def plant(
    sizes,
    seed=0,
    *,
    numeric=3,
    levels=(3, 2),
    intercept=-0.5,
    affected=0.5,
    shared=0.0,
    one_term=False,
):
    """Make a place of each size. Places differ in baseline, and groups in case mix."""
    random = np.random.default_rng(seed)
    sizes = np.asarray(sizes)
    place = np.arange(len(sizes)).repeat(sizes)
    compared = random.random(len(place)) < random.uniform(0.25, 0.5, len(sizes))[place]
    values = random.normal(size=(len(place), numeric)) + 0.3 * compared[:, None]
    values[:, 1:2] += 0.7 * values[:, :1]
    codes = [(random.random(len(place)) ** 1.5 * count).astype(int) for count in levels]

    def terms():
        yield np.ones(len(place))
        for column in (
            *values.T,
            *(c == k for c, n in zip(codes, levels, strict=True) for k in range(1, n)),
        ):
            yield (column - column.mean()) / column.std()

    count = 1 + numeric + sum(levels) - len(levels)
    direction = random.normal(size=(len(sizes), count))
    if one_term:
        direction *= np.eye(count)[random.integers(count, size=len(sizes))]
    size = random.uniform(0.1, 1.2, len(sizes)) * (random.random(len(sizes)) < affected)
    gap = direction * (size / np.linalg.norm(direction, axis=1))[:, None]
    gap[:, 0] += shared
    own = (
        random.normal(size=count) * 1.2 / count**0.5
        + random.normal(size=gap.shape) * 0.3 / count**0.5
    )
    own[:, 0] = random.normal(intercept, 0.3, len(sizes))

    reference_score, gap_score, sample = np.zeros(len(place)), np.zeros(len(place)), []
    for j, term in enumerate(terms()):
        reference_score += term * own[place, j]
        gap_score += term * gap[place, j]
        sample.append(term[:: 1 + len(term) // 200_000].copy())
    moments = np.array(sample) @ np.array(sample).T / len(sample[0])
    risk = expit(reference_score + compared * gap_score)
    excess = np.bincount(place, risk - expit(reference_score)) / np.bincount(place, compared).clip(
        1
    )

    names = [f"{number:05d}" for number in range(len(sizes))]
    table = pd.DataFrame(
        {
            "place": pd.Categorical.from_codes(place, names),
            "side": pd.Categorical.from_codes(compared.astype(int), ["ref", "other"]),
            "event": (random.random(len(place)) < risk).astype(np.int8),
            **{f"x{j}": 10.0 ** (j % 4) * (3 + column) for j, column in enumerate(values.T)},
            **{
                f"c{j}": pd.Categorical.from_codes(code, [f"level {k}" for k in range(count)])
                for j, (code, count) in enumerate(zip(codes, levels, strict=True))
            },
        }
    )
    score = np.sqrt(((gap @ moments) * gap).sum(1))
    truth = pd.DataFrame({"score": score, "adjusted_gap": excess}, index=names)
    return Planted(table.take(random.permutation(len(table))).reset_index(drop=True), truth)


def varied_sizes(places, median, seed=0):
    return (
        np.random.default_rng(seed)
        .lognormal(np.log(median), 1, places)
        .clip(150, 20_000)
        .astype(int)
    )


QUICK = {"penalty": 1, "folds": 2}  # these touch only the paper's score


def ranked(table, **options):
    return sddist.rank(table, **(ROLES | options))


def codes(result):
    return [notice["code"] for notice in result.run["notices"]]


def by_place(result):
    return result.ranking.set_index(["location", "group"]).sort_index()


def assert_same_scores(result, expected, atol=1e-6):
    assert expected.ranking["rank"].notna().any()
    for name in "ranking", "models", "drivers", "summary", "overall":
        tables = getattr(result, name), getattr(expected, name)
        pd.testing.assert_frame_equal(*tables, rtol=0, atol=atol)


def judge(ranking, truth):
    rows = ranking[ranking["status"] == "ok"].set_index("location")
    score, gap = (truth.loc[rows.index, column].round(9) for column in ("score", "adjusted_gap"))
    real_gap, found = score > 0, rows["q_value"] < 0.05
    figures = {
        "gap coverage": gap.between(rows["adjusted_gap_low"], rows["adjusted_gap_high"]).mean(),
        "false alarms": (rows["p_value"] < 0.05)[~real_gap].mean(),
        "discoveries": found.sum(),
        "false discoveries": (found & ~real_gap).sum() / max(found.sum(), 1),
    }
    if real_gap.any():
        covered = score.between(rows["sdd_calibrated_low"], rows["sdd_calibrated_high"])
        # A location with a tied truth has no one true rank, so only the others are judged.
        untied, rank = ~score.duplicated(keep=False), score.rank(ascending=False)
        figures |= {
            "Spearman, sdd": spearmanr(rows["sdd"], score, nan_policy="omit").statistic,
            "Spearman, calibrated": spearmanr(rows["sdd_calibrated"], score).statistic,
            "score coverage": covered[real_gap].mean(),
            "rank coverage": rank.between(rows["rank_low"], rows["rank_high"])[untied].mean(),
        }
    return figures
