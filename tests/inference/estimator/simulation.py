"""Synthetic tables with a known truth, and the overall figures of thousands of them.

`overall` hands a table straight to the estimator, which is many times quicker than a whole
run under `--adjust linear`. A test checks that the two give the same figures.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from sddist.adjustment.periods import count_bands, period_bands, with_bands
from sddist.design.block import Block
from sddist.design.records import FEWEST_UNITS
from sddist.design.status import OWN_MODEL_ROWS
from sddist.inference.estimator.checks import unchanged
from sddist.inference.estimator.figures import compare_group, scopes_of
from sddist.inference.estimator.own import Models, Study, fit_own_models
from sddist.inference.estimator.shared import learn_shared_models
from sddist.inference.estimator.strata import sum_strata
from sddist.inference.survey import Sampling
from sddist.numerics.rows import Rows
from tests.synthetic import QUICK, ranked


def as_block(table):
    """Encode a table of `place`, `compared`, `event` and `x`, and perhaps `w`, `unit`, `year`."""
    place = np.unique(table["place"], return_inverse=True)[1]
    cell = 2 * place + np.asarray(table["compared"])
    order = np.argsort(cell, kind="stable")
    column = {name: np.asarray(table[name])[order] for name in table}
    cells, starts = np.unique(cell[order], return_index=True)

    x = column["x"][:, None]
    outcome, no_codes = column["event"].astype(np.uint8), np.zeros((len(x), 0), np.uint16)
    mean_weight = column["w"].mean() if "w" in column else 1.0
    weight = column["w"] / mean_weight if "w" in column else np.zeros(0)
    rows = Rows((x - x.mean()) / x.std(), no_codes, outcome, weight, np.ones_like(outcome), 0, 2)

    years, period, unit, units = (), None, None, None
    if "year" in column:
        years, period = np.unique(column["year"], return_inverse=True)
        period = period.astype(np.uint8)
        rows = with_bands(rows, period_bands(len(years))[period], 2)
    if "unit" in column:
        unit = column["unit"].astype(np.uint64)
        units = pd.Series(unit).groupby(place[order]).nunique().clip(upper=FEWEST_UNITS)
        units = units.to_numpy()[:, None]
    block = Block(rows, cells, np.r_[starts, len(x)], unit=unit, period=period)
    inventory = SimpleNamespace(
        groups=("ref", "other"),
        locations=np.unique(place),
        periods=tuple(years),
        records=np.bincount(place),
        units=units,
        mean_weight=mean_weight,
    )
    return block, inventory


def summed(block, inventory):
    study = Study(
        1, 2, unchanged, learn_shared_models(block, 2, 1 + count_bands(len(inventory.periods)))
    )
    is_large = np.bincount(block.cells // 2, np.diff(block.bounds) >= OWN_MODEL_ROWS) == 2
    if inventory.units is not None:
        is_large &= inventory.units[:, 0] >= FEWEST_UNITS
    models = Models.of(study, fit_own_models(block, study, 0, np.flatnonzero(is_large)))
    return sum_strata(block, [models])[0]


def overall(table):
    block, inventory = as_block(table)
    sampling = Sampling("w" in table, "unit" in table, None)
    main = summed(block, inventory)
    scopes = scopes_of(block, main, True, inventory, sampling)
    found = compare_group(main, scopes, [], [], None, inventory)
    steps = pd.DataFrame(found.steps)
    steps[steps.filter(like="excess").columns] *= inventory.mean_weight
    periods = pd.DataFrame(found.periods).filter(regex="^(n_|events_|rate_[ge]|odds_ratio)")
    return SimpleNamespace(
        steps=steps.to_dict("records"),
        periods=periods.to_dict("records"),
        trend={name: value for name, value in (found.summary or {}).items() if "trend" in name},
        warnings=[warning for warning in found.warnings if warning.code != "few_like_rows"],
    )


def whole_run(table, **options):
    """Run the product on such a table, with no location ranked."""
    frame = pd.DataFrame(table).astype({"event": int})
    frame["side"] = np.where(frame.pop("compared"), "other", "ref")
    roles = {"weight": "w", "unit": "unit", "period": "year"}
    roles = {role: name for role, name in roles.items() if name in frame}
    options = (
        {"adjust": "linear", "min_rows": 10**9, "accept": ["odd_records", "odd_period"]}
        | roles
        | options
    )
    return ranked(frame, **QUICK, **options)


def agrees(ours, theirs, errors=0.3, width=0.03):
    """Hold an estimate and its interval to another estimator's, within a share of its error."""
    ours, theirs = np.asarray(ours, float).T, np.asarray(theirs, float).T
    widths = ours[2] - ours[1], theirs[2] - theirs[1]
    is_near = abs(ours[0] - theirs[0]) < errors * widths[1] / 3.92
    return is_near.all() and np.allclose(*widths, rtol=width)


def is_clear(row, name, null):
    return row.get(f"{name}_low", np.nan) > null or row.get(f"{name}_high", np.nan) < null


def covers(row, name, truth):
    return row.get(f"{name}_low", np.nan) <= truth <= row.get(f"{name}_high", np.nan)


def random_group(random, size, rate, rows=2000, places=5, side=True):
    """No disparity: `size` random rows are the group or, with side=False, the reference."""
    place, x = random.integers(places, size=rows), random.normal(size=rows)
    risk = logit(rate) + 0.3 * random.normal(size=places)[place] + 0.6 * x
    event = random.random(rows) < expit(risk) * rate / expit(risk).mean()
    return {"place": place, "compared": (np.arange(rows) < size) == side, "event": event, "x": x}


def one_heavy_row(random, weight, rate, rows=2000, places=5):
    """No disparity, a group of three tenths, and one row anywhere with this weight."""
    table = random_group(random, int(0.3 * rows), rate, rows, places)
    return table | {"w": np.where(np.arange(rows) == random.integers(rows), weight, 1.0)}


def false_alarms(make, tables, seed=0):
    """Return the share of tables with a clear gap or odds ratio by step, and of failed fits."""
    random, alarms, failures = np.random.default_rng(seed), [], []
    for _ in range(tables):
        result = overall(make(random))
        alarms.append([is_clear(s, "gap", 0) or is_clear(s, "odds_ratio", 1) for s in result.steps])
        failures.append(bool(result.warnings))
    return np.mean(alarms, 0), np.mean(failures)


def with_disparity(random, places=20, rows=150, rate=0.2, gap=0.5, share=0.3, design=""):
    """Return a table, and the adjusted step's true figures.

    The group lives where risk is higher, and has a riskier case mix. `design` may name "weights",
    which are lognormal; "sampled", where a fifth of the non-events are kept; "units", which hold
    ten rows and differ in risk and mix; and "crossing", where 40 units work in every place.
    """
    place = np.arange(places).repeat(rows)
    poverty, table = 0.5 * random.normal(size=places)[place], {"place": place}
    mix, effect = np.zeros((2, len(place)))
    if "units" in design or "crossing" in design:
        unit = (
            np.arange(len(place)) // 10
            if "units" in design
            else random.integers(40, size=len(place))
        )
        mix, effect = random.normal(size=(2, unit.max() + 1))[:, unit] * [[1.5], [0.7]]
        table["unit"] = unit
    compared = random.random(len(place)) < expit(logit(share) + poverty + mix)
    x = random.normal(size=len(place)) + 0.6 * compared
    risk = logit(rate) + poverty + 0.6 * x
    event = random.random(len(place)) < expit(risk + effect + gap * compared)
    table |= {"compared": compared, "event": event, "x": x}
    weight = (
        50 * random.lognormal(0, 0.8, len(place)) if "weights" in design else np.ones(len(place))
    )

    # The truth is over the units that might have been drawn, and the rows that the step rests on.
    has_both = (np.bincount(place, compared) % rows > 0)[place]
    nodes, mass = np.polynomial.hermite_e.hermegauss(9)
    spread = 0.7 * nodes * ("unit" in table)
    used = compared & has_both
    with_gap, without = (
        weight[used] @ expit(risk[used, None] + spread + own) @ mass / mass.sum()
        for own in (gap, 0)
    )
    excess = with_gap - without
    truth = {"gap": excess / weight[used].sum(), "rate_ratio": with_gap / without, "excess": excess}
    if "unit" not in table:  # the units' own risks draw the odds ratio of a population toward 1
        truth["odds_ratio"] = np.exp(gap)

    if "sampled" in design:
        chance = np.where(event, 1, 0.2)
        kept = random.random(len(place)) < chance
        return {
            name: values[kept] for name, values in (table | {"w": weight / chance}).items()
        }, truth
    return table | ({"w": weight} if "weights" in design else {}), truth


def coverage(make, tables, seed=0):
    """Return how often the adjusted step's intervals hold the truth."""
    random, covered = np.random.default_rng(seed), []
    for _ in range(tables):
        table, truth = make(random)
        adjusted = overall(table).steps[2]
        covered.append({name: covers(adjusted, name, value) for name, value in truth.items()})
    return pd.DataFrame(covered).mean()


def over_time(random, places=30, rows=300, years=(0, 1, 2, 5, 6), trend=0.0, bend=0.0, **options):
    """Places differ in their gap, and the largest gaps join late. Risk and mix drift together.

    bend: added to the log odds ratio in the middle year. options: `rate`, `share`, and `design` as
    in `with_disparity`, where a unit is seen in several years and has a trend of its own.
    """
    design, years = options.get("design", ""), np.array(years)
    place = np.arange(places).repeat(rows)
    level = random.normal(0.3, 0.5, places) if places > 1 else np.array([0.3])
    first = np.where(level > 0.5, (len(years) - 1) // 2, 0)[place]
    period = random.integers(first, len(years))
    since = years[period] - years.mean()
    drift = random.normal(0, 0.4, places)[place] * since / years.std()
    compared = random.random(len(place)) < expit(logit(options.get("share", 0.3)) + drift)
    x = random.normal(size=len(place)) + compared * (0.5 + 0.3 * since / years.std())
    gap = level[place] + trend * since + bend * (period == len(years) // 2)
    table = {"place": place, "compared": compared, "x": x, "year": 2000 + years[period]}
    if "units" in design or "crossing" in design:
        unit = place if "units" in design else random.integers(40, size=len(place))
        gap += random.normal(0, 0.1, unit.max() + 1)[unit] * since
        table["unit"] = unit
    if "weights" in design:
        table["w"] = random.lognormal(0, 0.8, len(place))
    risk = logit(options.get("rate", 0.2)) + drift + 0.6 * x + gap * compared
    return table | {"event": random.random(len(place)) < expit(risk)}


def trends(make, tables, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame([overall(make(random)).trend for _ in range(tables)])
