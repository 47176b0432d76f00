"""With a spare column, every figure is that of the table without it."""

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.tables import source
from tests.generators.habits import COUNTS, PEOPLE, counts, noise, people, place_numbers
from tests.inspection.looks import doubts, inspect, offered, spare, warnings
from tests.tables.samples import saved

TABLE, CELLS = people(2, 4_000, 12, log_ratio=0.7), counts(3, 12, log_ratio=0.7)
PLACE, BLACK, RATE = place_numbers(TABLE), TABLE["race"] == "Black", CELLS.eval("events / people")
NAME = "Shire " + PLACE.astype(str)

OF_PEOPLE = {
    "name": NAME,
    "name with gaps": NAME.mask(noise(TABLE) < 0.3),
    "name with mistakes": NAME.mask(noise(TABLE) < 0.005, "Shrie"),
    "name in either case": NAME.mask(noise(TABLE) < 0.5, NAME.str.upper()),
    "state": PLACE % 3,
    "population": 1000.5 * PLACE**2,
    "flag or blank": np.where(PLACE < 4, "rural", None),
    "numbers and text": PLACE.astype(object).mask(PLACE == 3, "unknown 3").astype(str),
    "group's code": BLACK + 1,
    "near copy": np.where(BLACK ^ (noise(TABLE) < 0.01), "B", "W"),
    "copy with gaps": (BLACK + 1).mask(noise(TABLE) < 0.3),
    "group or blank": np.where(BLACK, "x", None),
    "outcome's name": TABLE["y"].map({0: "alive", 1: "dead"}),
}
OF_COUNTS = {
    "per 100,000": (1e5 * RATE).round(1),
    "whole per cent": (100 * RATE).round(),
    "the others' share": 1 - RATE,
    "with a sign": (100 * RATE).round(1).astype(str) + "%",
    "or unreliable": (1e5 * RATE).round(1).astype(str).mask(CELLS["events"] < 20, "Unreliable"),
    "share of all events": (100 * CELLS["events"] / CELLS["events"].sum()).round(3),
    "non-events": CELLS.eval("people - events"),
}


@pytest.mark.parametrize("kind", [*OF_PEOPLE, *OF_COUNTS])
def test_the_table_is_read_as_if_it_lacked_the_column(kind):
    table, column = (TABLE, OF_PEOPLE[kind]) if kind in OF_PEOPLE else (CELLS, OF_COUNTS[kind])
    found, expected = inspect(table.assign(x=column), missing="drop"), inspect(table)
    assert [column["name"] for column in found.ledger["spare_columns"]] == ["x"]
    assert found.ledger["rows"] == expected.ledger["rows"] and not found.doubts
    np.testing.assert_equal(vars(found.sample), vars(expected.sample))


def test_no_figure_moves_and_the_run_says_why():
    found = sddist.rank(TABLE.assign(name=NAME, code=BLACK + 1), **PEOPLE)
    expected = sddist.rank(TABLE, **PEOPLE)
    for name in ("ranking", "overall", "summary", "models"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    assert found.run["spare_columns"] == [
        {"name": "code", "reason": "is another coding of the group"},
        {"name": "name", "reason": "describes the location"},
    ]
    assert "spare_columns" in [notice["code"] for notice in found.run["notices"]]
    np.testing.assert_array_equal(found.predict_proba(TABLE), expected.predict_proba(TABLE))


@pytest.mark.parametrize("is_sorted", [False, True])
def test_thousands_of_names_pass_no_limit(tmp_path, monkeypatch, is_sorted):
    monkeypatch.setattr(source, "PIECE_ROWS", 5_000)
    table = people(0, 15_000, 3_000)
    table = table.assign(name="Shire " + table["place"], shire_id=7 * place_numbers(table))
    table = table.sort_values("place") if is_sorted else table
    assert spare(pd.read_csv(saved(table, tmp_path))) == {"name", "shire_id"}


def test_real_features_stay():
    rare = TABLE.assign(y=(noise(TABLE, 1) < 0.005) * 1, x=(noise(TABLE, 2) < 0.005) * 1)
    assert not spare(rare) and not doubts(rare)
    segregated = TABLE.assign(
        x=(PLACE < 6) ^ (noise(TABLE) < 0.1), z=BLACK ^ (noise(TABLE, 1) < 0.1)
    )
    assert not spare(segregated) and not doubts(segregated)
    # In large cells, a real predictor explains nearly all of the rates' differences.
    cells = counts(0, 12, size=1e5)
    cells["poverty_rate"] = (10 + 20 * noise(cells)).round(1)
    risk = cells["poverty_rate"] / 400 + 0.02 * (cells["race"] == "Black")
    cells["events"] = np.random.default_rng(0).binomial(cells["people"], risk)
    assert not spare(cells) and not doubts(cells)


def test_another_count_is_spare_but_a_dose_is_not():
    random, cells = np.random.default_rng(0), counts(0, 30)
    cells["people"] = random.lognormal(7, 1.5, len(cells)).astype(int) + 50
    cells["dose"] = random.integers(1, 300, len(cells))
    cells["events"] = random.binomial(cells["people"], cells["dose"] / 1000)
    cells["admitted"] = random.binomial(cells["people"], random.uniform(0.1, 0.5, len(cells)))
    assert spare(cells) == {"admitted"}


def test_a_named_column_of_the_place_still_stays_out():
    assert spare(TABLE.assign(name=NAME), features="age,name") == {"name"}


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (TABLE.assign(x=OF_PEOPLE["near copy"]), "feature_tells_group"),
        (TABLE.assign(x=OF_PEOPLE["copy with gaps"]), "feature_tells_group"),
        (TABLE.assign(x=OF_PEOPLE["outcome's name"]), "feature_tells_outcome"),
        (CELLS.assign(x=OF_COUNTS["per 100,000"]), "feature_tells_outcome"),
    ],
)
def test_a_named_copy_is_a_doubt(table, code):
    doubt = doubts(table, features="age,x")[code]
    assert not doubts(table, features="age,x", **offered(doubt, "exclude"))
    assert code in warnings(table, features="age,x", accept=code)


def test_compare_keeps_its_features_and_warns():
    table = TABLE.drop(columns="place").assign(leak=TABLE["y"] ^ (noise(TABLE) < 0.01))
    run = sddist.compare(table[BLACK], table[~BLACK], outcome="y").run
    assert {"feature_tells_group", "feature_tells_outcome"} <= {n["code"] for n in run["notices"]}
    assert "leak=True" in run["encoding"]["terms"] and not run["spare_columns"]


def test_replicate_weights_share_more_than_a_letter():
    def features(stem, weight):
        columns = {f"{stem}{i}": noise(TABLE, i) for i in range(1, 11)}
        table = TABLE.assign(**{weight: 1 + noise(TABLE)}, **columns)
        return len(inspect(table, weight=weight).inventory.numeric) - 1

    assert features("ward_", "w") == features("weekly_report", "wt") == 10
    assert features("w", "w") == features("PWGTP", "PWGTP") == features("repwtp", "perwt") == 0


def test_a_rate_is_found_among_counts_of_either_outcome():
    events = CELLS.assign(y=1, n=CELLS["events"], rate=RATE)
    others = CELLS.assign(y=0, n=CELLS.eval("people - events"), rate=RATE)
    table = pd.concat([events, others]).drop(columns=[COUNTS["outcome"], COUNTS["trials"]])
    assert doubts(table, count="n")["feature_tells_outcome"].fields["names"] == ["rate"]
    assert not doubts(table, count="n", exclude="rate")
