"""Cells that are set aside leave the run as if the table had never had them, and are counted."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.design.records import SetAside
from sddist.design.status import statuses
from sddist.engine.reading import profile_table, read_records
from sddist.engine.runner import Runner
from sddist.engine.setting_aside import set_aside
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import open_table
from sddist.tables.records.inventory import cells_by_period
from tests.generators.habits import PEOPLE, followed, noise, people


def read(table, spec, runner):
    source = open_table(table, spec)
    profiled = profile_table(source, spec, runner, Progress())
    return read_records(source, profiled, spec, runner, Progress())


@pytest.mark.parametrize(
    "roles", [{"weight": "w", "unit": "u"}, {"count": "u"}, {"time": "days", "horizon": 500}]
)
def test_the_rest_is_counted_as_if_it_were_alone(roles):
    table = followed(1, 3_000)
    is_aside = (table["place"] == "P03") | (table["place"] + table["race"] == "P07Black")
    year = np.where(is_aside, 2015, 2016 + table.index % 3)
    is_aside |= (table["place"] == "P09") & (year == 2017)
    table = table.assign(
        w=1 + noise(table) + 9 * is_aside,
        u=1 + table.index % 40,
        year=year,
        age=(table["age"] + 30 * is_aside).mask(noise(table, 1) < 0.1),
        sex=table["sex"].mask(noise(table, 2) < 0.1),
    )
    spec = Spec.build(PEOPLE | roles | {"features": "age,sex", "period": "year"})
    with closing(Runner(None, 1)) as runner:
        census, pieces = read(table, spec, runner)
        cells = np.zeros((30, 2, 4), bool)
        cells[3] = cells[7, 1] = cells[9, :, 2] = True
        aside = SetAside("why", cells, {})
        pieces, kept = set_aside(pieces, census.inventory, aside, census, runner)
        # Without an outcome, those rows keep their labels in the table and nothing else.
        alone, (expected,) = read(table.assign(y=table["y"].mask(is_aside)), spec, runner)
        records, expected = runner.compute(pieces[0]), runner.compute(expected)

    np.testing.assert_equal(vars(records), vars(expected))
    apart = {"left_out": {}, "set_aside": (), "events_aside": None, "pieces": None}
    np.testing.assert_equal(vars(replace(kept, **apart)), vars(replace(alone.inventory, **apart)))
    np.testing.assert_equal(kept.left_out["why"] + kept.rows, census.inventory.rows)
    rows, events = cells_by_period(alone, alone.inventory)
    np.testing.assert_equal([rows.sum(2), events.sum(2)], [kept.rows, kept.events])
    assert (rows[9].sum(0) > 0).tolist() == [True, False, True]
    assert kept.periods == (2016, 2017, 2018)
    assert np.flatnonzero(statuses(kept, spec) == "why").tolist() == [3, 7]


def test_an_odd_place_is_listed_and_moves_no_figure():
    table = people(3, 6_000, 8, log_ratio=0.5)
    is_odd = table["place"] == "P03"
    result = sddist.rank(table.assign(y=table["y"] * ~is_odd), **PEOPLE)
    without = sddist.rank(table[~is_odd], **PEOPLE)
    pd.testing.assert_frame_equal(result.overall, without.overall, atol=1e-9)

    row = result.ranking.set_index("location").loc["P03"]
    assert row["status"] == "odd_records" and pd.isna(row["odds_ratio_shrunk"])
    assert row["n_group"] + row["n_reference"] == is_odd.sum()
    assert "rate of events is far below" in row["note"]
    assert result.exclusions.groupby("reason")["rows"].sum().to_dict() == {
        "odd_records": is_odd.sum()
    }
    rows = {"read": 6_000, "used": (~is_odd).sum(), "left_out": {"odd_records": is_odd.sum()}}
    assert result.run["rows"] == rows
    assert any("'P03' the rate of events is 0%" in text for text in result.run["warnings"])
    assert any(
        "'P03' the rate of events is far" in text for text in result.run["shareable_warnings"]
    )
