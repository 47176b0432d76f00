"""Synthetic tables on which one pooled model of the outcome gives a confident wrong answer.

Every case returns a table and its options, beside ROLES. A true figure other than zero is in
`table.attrs`.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

ROLES = {"location": "site", "group": "arm", "outcome": "event", "reference": "a"}


def draw_sites(rng, count, median, spread=0.4):
    return np.repeat(np.arange(count), (median * rng.lognormal(0, spread, count)).astype(int) + 20)


def as_table(rng, site, is_group, chance, truth=None, **features):
    columns = {
        "site": np.char.add("P", np.char.zfill(site.astype(str), 3)),
        "arm": np.where(is_group, "b", "a"),
        "event": (rng.random(len(site)) < chance).astype(int),
    }
    table = pd.DataFrame(columns | features)
    table.attrs.update(truth or {})
    return table, {"features": [name for name in features if name != "year"]}


def own_rules(seed, sites=40, median=2000):
    """No gap. The group applies more to lenders who lean on a score, in which it is lower."""
    rng = np.random.default_rng(seed)
    site, lean = draw_sites(rng, sites, median, 0.5), rng.normal(size=sites)
    is_group = rng.random(len(site)) < expit(-1.6 + 0.8 * lean)[site]
    z = rng.normal(-0.7 * is_group, 1)
    chance = expit(-1.8 + rng.normal(0, 0.3, sites)[site] - np.exp(0.4 * lean)[site] * z)
    return as_table(rng, site, is_group, chance, score=(700 + 50 * z).round())


def own_slopes(seed):
    """A good score protects the group less. `gap` is measured by the reference's rule."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 30, 2000)
    is_group = rng.random(len(site)) < 0.5
    z, level = rng.normal(-0.8 * is_group, 1), rng.normal(-1.5, 0.3, 30)[site]
    as_reference = expit(level - z)
    chance = np.where(is_group, expit(level + 0.2 - 0.5 * z), as_reference)
    truth = {"gap": (chance - as_reference)[is_group].mean()}
    return as_table(rng, site, is_group, chance, truth, score=(700 + 50 * z).round())


def tightening(seed):
    """No gap in any year. Lenders lean more on the score each year."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 30, 4000)
    is_group, year = rng.random(len(site)) < 0.3, rng.integers(8, size=len(site))
    z = rng.normal(-0.7 * is_group, 1)
    chance = expit(-1.8 + rng.normal(0, 0.3, 30)[site] - (0.7 + 0.6 * year / 7) * z)
    table, options = as_table(
        rng, site, is_group, chance, score=(700 + 50 * z).round(), year=2005 + year
    )
    return table, options | {"period": "year"}


def many_flags(seed):
    """No gap. The group more often has each of forty rare, strong flags, and places are small."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 100, 300, 0.6)
    is_group = rng.random(len(site)) < 0.25
    flags = rng.random((len(site), 40)) < rng.uniform(0.003, 0.04, 40) * (1 + is_group)[:, None]
    chance = expit(-3 + rng.normal(0, 0.3, 100)[site] + flags @ rng.uniform(0, 1.6, 40))
    features = {f"has_{chr(97 + j // 26)}{chr(97 + j % 26)}": flags[:, j] * 1 for j in range(40)}
    return as_table(rng, site, is_group, chance, **features)


def good_and_bad_years(seed, own=0.1, shared=0.0):
    """No lasting gap, and no trend. Each group has good and bad years, locally or everywhere."""
    rng, sites, years = np.random.default_rng(seed), 60, 10
    site, year, arm, age = (axis.ravel() for axis in np.indices((sites, years, 2, 3)))
    size, share = rng.lognormal(np.log(20_000), 1, sites), rng.uniform(0.1, 0.4, sites)
    people = rng.poisson(size[site] * np.where(arm, share[site], 1 - share[site]) / 3) + 1
    shock = rng.normal(0, own, (sites, years, 2))[site, year, arm]
    shock += rng.normal(0, shared, (years, 2))[year, arm]
    chance = expit(-3.6 + rng.normal(0, 0.3, sites)[site] + 0.6 * age + shock)
    bands = np.array(["young", "middle", "old"])[age]
    table, options = as_table(rng, site, arm == 1, chance, age=bands, year=2010 + year)
    table = table.assign(event=rng.binomial(people, chance), people=people)
    return table, options | {"trials": "people", "period": "year"}


def same_rule(seed):
    """One rule everywhere: the gap fades with age. Only the places' ages differ."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 40, 4000)
    is_group = rng.random(len(site)) < 0.3
    age = rng.normal(rng.normal(60, 7, 40)[site], 13).clip(18, 100).round()
    gap = np.log(2.5) * (80 - age) / 40
    chance = expit(-1.3 + rng.normal(0, 0.3, 40)[site] + 0.02 * (age - 60) + gap * is_group)
    return as_table(rng, site, is_group, chance, age=age)


def winners(seed, sites=300):
    """Odds ratios vary. `gaps` has each place's true gap, and `gap` the whole table's."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, sites, 250, 0.8)
    is_group = rng.random(len(site)) < rng.uniform(0.1, 0.45, sites)[site]
    x = rng.normal(0.3 * is_group, 1)
    risk, level = rng.normal(-1.7, 0.4, sites)[site] + 0.7 * x, rng.normal(0.3, 0.35, sites)[site]
    gaps = pd.Series(expit(risk + level) - expit(risk))[is_group]
    truth = {"gap": gaps.mean(), "gaps": gaps.groupby(site[is_group]).mean().to_dict()}
    return as_table(rng, site, is_group, expit(risk + level * is_group), truth, x=x.round(2))


def falling_rates(seed):
    """Both groups improve. The gap falls from 10 points to 6, while the odds ratio rises."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 20, 3000)
    is_group, year = rng.random(len(site)) < 0.3, rng.integers(10, size=len(site))
    first, last = logit(np.array([[0.2, 0.05], [0.3, 0.11]]))[is_group * 1].T
    table, options = as_table(
        rng, site, is_group, expit(first + (last - first) * year / 9), year=2010 + year
    )
    return table, options | {"period": "year"}


def middle_aged(seed):
    """The odds ratio is 2 from 45 to 64, and 0.7 at other ages, so no straight line shows it."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 30, 2500)
    is_group, age = rng.random(len(site)) < 0.35, rng.integers(20, 90, len(site))
    gap = np.log(np.where((age >= 45) & (age < 65), 2, 0.7))
    chance = expit(-1.5 + rng.normal(0, 0.3, 30)[site] + 0.02 * (age - 55) + gap * is_group)
    return as_table(
        rng, site, is_group, chance, age=age, insured=rng.choice(["yes", "no"], len(site))
    )


def _mixed_case_mix(rng, is_group):
    """The group is a low and a high cluster, so its log-odds are no straight line in the score."""
    cluster = np.where(rng.random(len(is_group)) < 0.7, -1.1, 1.0)
    return np.where(is_group, rng.normal(cluster, 0.5), rng.normal(0, 1, len(is_group)))


def curved_membership(seed, sites=40, median=1500, steeper=0.0):
    """The group's model is the wrong one. Risk is straight, and the odds ratio is about 1.5."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, sites, median)
    is_group = rng.random(len(site)) < rng.uniform(0.15, 0.45, sites)[site]
    z = _mixed_case_mix(rng, is_group)
    risk = rng.normal(-1.5, 0.3, sites)[site] - z
    chance = expit(risk + is_group * (np.log(1.5) + steeper * z))
    truth = {"gap": (chance - expit(risk))[is_group].mean()}
    return as_table(rng, site, is_group, chance, truth, score=(700 + 50 * z).round())


def sorted_by_place(seed, sites=60, median=1200):
    """No gap. Places weigh a score differently, and the group's score is lowest where it counts."""
    rng = np.random.default_rng(seed)
    site, lean = draw_sites(rng, sites, median), rng.normal(size=sites)
    is_group = rng.random(len(site)) < 0.3
    z = rng.normal(-(0.5 + 0.3 * lean)[site] * is_group, 1)
    chance = expit(-1.6 + rng.normal(0, 0.3, sites)[site] - np.exp(0.4 * lean)[site] * z)
    return as_table(rng, site, is_group, chance, score=(700 + 50 * z).round())


def apart(seed, distance=4.0):
    """No gap. The groups' scores barely overlap, and risk bends where only the group is."""
    rng = np.random.default_rng(seed)
    site = draw_sites(rng, 10, 2000)
    is_group = rng.random(len(site)) < 0.3
    z = rng.normal(distance * is_group, 1)
    chance = expit(-2 + 0.4 * z + 0.05 * z.clip(2) ** 2)
    return as_table(rng, site, is_group, chance, score=(700 + 50 * z).round())


def own_rules_on(features, site, is_group, seed):
    """No gap, on real rows. Each place has its own weights, which grow with the group's share."""
    rng, x = np.random.default_rng(seed), pd.get_dummies(features, drop_first=True).astype(float)
    x, site = ((x - x.mean()) / x.std()).to_numpy(), np.unique(site, return_inverse=True)[1]
    share = pd.Series(is_group).groupby(site).mean()
    lean = np.exp(0.4 * (share - share.mean()) / share.std()).to_numpy()
    toward_group = np.sign(x[is_group].mean(0) - x[~is_group].mean(0))
    slopes = lean[:, None] * toward_group * rng.uniform(0.5, 1.5, (len(lean), x.shape[1]))
    risk = (x * slopes[site]).sum(1)
    chance = expit(-1.5 + rng.normal(0, 0.3, len(lean))[site] + risk / risk.std())
    return as_table(
        rng, site, is_group, chance, **{name: features[name].to_numpy() for name in features}
    )
