"""The doubly robust figures against known truths, where one model of the outcome is wrong."""

import logging
from functools import partial

import numpy as np
import pandas as pd

import sddist
from tests import real
from tests.generators import misfits
from tests.shared import SHARED
from tests.synthetic import QUICK

SEEDS = range(1, 21)
FORMS = {
    "own_rules": misfits.own_rules,
    "own_rules, small places": partial(misfits.own_rules, sites=300, median=400),
    "own_slopes": misfits.own_slopes,
    "tightening": misfits.tightening,
    "many_flags": misfits.many_flags,
    "sorted_by_place": misfits.sorted_by_place,
    "curved_membership": misfits.curved_membership,
    "curved_membership, small places": partial(misfits.curved_membership, sites=400, median=100),
    "curved_membership, own slopes": partial(misfits.curved_membership, steeper=0.5),
    "winners": misfits.winners,
}
REAL = {  # the location, the group and its value, and the features
    "gusto_mi.parquet": ("grps", "sex", "female", ["age", "pulse", "sysbp", "pmi"]),
    "cps_voting.parquet": ("STATE", "RACE", "BLACK", ["AGE", "SEX", "EDUCATION"]),
}


def against_the_truth():
    logging.getLogger("sddist").setLevel(logging.ERROR)
    for part in overall_gaps, on_real_features, wobble, named_places:
        yield from part()


def rank(make, seed):
    table, options = make(seed)
    return sddist.rank(table, **misfits.ROLES, **options, **QUICK), table.attrs


def overall_gaps(forms=FORMS, seeds=SEEDS):
    """In points."""
    means = {name: _of_form(make, seeds) for name, make in forms.items()}
    yield pd.DataFrame(means).T.round(3).to_string()


def on_real_features(seeds=SEEDS[:10]):
    if not (SHARED / "data").exists():
        yield "skipped: needs ../shared/data"
        return
    forms = {}
    for name, (location, group, value, features) in REAL.items():
        rows = real.frame(name).dropna(subset=[location, group, *features])
        rows = rows.sample(min(len(rows), 100_000), random_state=0)
        is_group = (rows[group] == value).to_numpy()
        forms[name] = partial(
            misfits.own_rules_on, rows[features], rows[location].astype(str), is_group
        )
    yield from overall_gaps(forms, seeds)


def wobble(seeds=range(1, 41)):
    kinds = {"own": {}, "shared": {"own": 0, "shared": 0.03}, "none": {"own": 0}}
    means = {}
    for name, options in kinds.items():
        figures = []
        for seed in seeds:
            result, _ = rank(partial(misfits.good_and_bad_years, **options), seed)
            rows, summary = result.ranking, result.summary.iloc[0]
            figures.append(
                {
                    "false places": rows[["q_value", "odds_ratio_q"]].lt(0.05).any(axis=1).sum(),
                    "false movers": (rows["trend_q"] < 0.05).sum(),
                    "false gap": not _covers(result.overall.iloc[2], "gap", 0),
                    "false odds ratio": not _covers(result.overall.iloc[2], "odds_ratio", 1),
                    "false trend": summary["trend_p"] < 0.05,
                    "said to differ": summary["locations_differ"],
                    "width of the gap": 100
                    * (summary["adjusted_gap_high"] - summary["adjusted_gap_low"]),
                }
            )
        means[name] = pd.DataFrame(figures).mean()
    yield pd.DataFrame(means).T.round(3).to_string()


def named_places(seeds=SEEDS):
    orders = [rank(misfits.same_rule, seed)[0].summary["order_p"][0] for seed in seeds]
    yield f"same_rule: places are named in {np.sum(np.less(orders, 0.05))} tables of {len(seeds)}"
    named = {"the three first": [], "the discoveries": []}
    for seed in seeds:
        result, truth = rank(misfits.winners, seed)
        rows = result.ranking.assign(
            truth=lambda rows, truth=truth: rows["location"].str[1:].astype(int).map(truth["gaps"])
        )
        clear = rows[rows["q_value"] < 0.05]
        named["the three first"].append(clear.head(3))
        named["the discoveries"].append(clear)
    for name, parts in named.items():
        rows = pd.concat(parts)
        covered = rows["truth"].between(rows["gap_shrunk_low"], rows["gap_shrunk_high"]).mean()
        own, shrunk, true = 100 * rows[["adjusted_gap", "gap_shrunk", "truth"]].mean()
        yield (
            f"winners, {name}: {shrunk:.1f} points for a true {true:.1f} (their own: {own:.1f}); "
            f"{covered:.0%} covered"
        )


def _of_form(make, seeds):
    figures = []
    for seed in seeds:
        result, truth = rank(make, seed)
        row, gap, summary = result.overall.iloc[2], truth.get("gap", 0), result.summary.iloc[0]
        figures.append(
            {
                "error": 100 * (row["gap"] - gap),
                "covered": _covers(row, "gap", gap),
                "width": 100 * (row["gap_high"] - row["gap_low"]),
                "log ratio": np.log(row["odds_ratio"]),
                "its width": np.log(row["odds_ratio_high"] / row["odds_ratio_low"]),
                "places' error": 100 * (result.ranking["adjusted_gap"].mean() - gap),
                "p under 0.05": (result.ranking["p_value"] < 0.05).mean(),
                "said to differ": summary["locations_differ"],
                "log trend": np.log(summary["trend"]),
                "trend covered": np.where(
                    summary["trend"] > 0, _covers(summary, "trend", 1), np.nan
                ),
            }
        )
    figures = pd.DataFrame(figures).astype(float)
    return {**figures.mean(), "error's spread": figures["error"].std()}


def _covers(row, name, truth):
    return row[f"{name}_low"] <= truth <= row[f"{name}_high"]
