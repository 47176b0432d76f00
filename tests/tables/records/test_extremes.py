"""Values far from the rest."""

import numpy as np
import pandas as pd
import pytest

from sddist.tables import source
from sddist.tables.records.extremes import Histogram, usual_range
from tests.tables.samples import advised, assert_ranks_as, clean, inspection_of, inventory_of, saved

rng = np.random.default_rng(0)
ROWS = 20_000
AGE, INCOME = rng.integers(18, 100, ROWS), rng.lognormal(10.5, 1, ROWS)


def range_of(*values):
    return usual_range(Histogram.of(np.concatenate(values).astype(float), None))


@pytest.mark.parametrize(
    ("rest", "far"),
    [
        (AGE, [999] * 400),
        (AGE, [999] * 60_000),
        (AGE, [580]),
        (AGE, [-99] * 50 + [997, 998, 999]),
        (AGE, AGE[:40] * 1000),
        (INCOME, [999_999_999]),
        (INCOME, [4.2e9, 7.7e10]),
        (INCOME * (AGE > 90), [99_999_999]),
        (AGE % 5 + 1, [9] * 900),
        (AGE % 2, [9] * 30),
        (AGE % 10 + 2010, [0] * 100),
        (rng.normal(size=ROWS), [-1e6]),
    ],
)
def test_far_values(rest, far):
    assert range_of(rest, far) == (rest.min(), rest.max())


@pytest.mark.parametrize(
    "draw",
    [
        lambda n: rng.lognormal(10, 1, n),
        lambda n: rng.lognormal(10, 2, n).round(),
        lambda n: rng.pareto(2, n),
        lambda n: rng.standard_t(3, n),
        lambda n: rng.poisson(0.2, n),
        lambda n: rng.lognormal(8, 1, n) * (rng.random(n) < 0.1),
        lambda n: rng.uniform(1000, 1200, n) * (rng.random(n) < 0.5),
        lambda n: 999 * (rng.random(n) < 0.01),
        lambda n: rng.choice([1990, 1991, 2020, 2021], n),
        lambda n: np.round(rng.normal(0, 0.3, n)),
    ],
)
def test_smooth_tails_zeros_and_flags_are_seldom_called_far(draw):
    assert sum(range_of(draw(rows)) is not None for rows in [500, ROWS] * 50) <= 2


def test_one_warning_whatever_the_layout_and_its_advice_mends_it(tmp_path, monkeypatch):
    frame = clean()
    frame.loc[5, "income"] = np.nan
    frame["seen"] = (pd.Timestamp("2020-01-13") + pd.to_timedelta(frame.index % 97, "D")).where(
        frame.index > 9
    )
    spoiled = frame.fillna({"age": 999, "income": 1e9, "seen": pd.Timestamp("1900-01-01")})
    inventory = inventory_of(spoiled)
    assert inventory.usual_ranges["age"] == (20, 89)
    (warning,) = [w for w in inspection_of(spoiled).warnings if w.code == "far_values"]
    monkeypatch.setattr(source, "PIECE_ROWS", 100)
    assert warning in inspection_of(spoiled.sort_values("income")).warnings
    assert "--na age=999 --na income=1000000000 --na seen=1900-01-01" in str(warning)
    for data in (spoiled, saved(spoiled, tmp_path, date_format="%d/%m/%Y")):
        assert_ranks_as(data, frame, na=advised(warning, "--na"))
