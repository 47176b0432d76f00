"""What else the first stages say of a table. Following each message's advice mends it."""

import itertools

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.tables.study.crossing import join, split
from tests.generators import habits
from tests.generators.habits import noise, people, place_numbers
from tests.inspection.looks import inspect, offered, refusal, warnings
from tests.shared import shared

TABLE = people(0, 4_000, 6)


def test_all_refusals_come_at_once():
    table = TABLE.assign(y=TABLE["y"].map({0: "kept", 1: "let go"}), PERWT=noise(TABLE))
    table["age"] = table["age"].astype(str).mask(table.index == 3_999, "unknown")
    table["notes, free"] = "note " + table.index.astype(str)
    message = refusal(table, reference="Wite")
    assert len(message.splitlines()) == 5 and "Did you mean 'White'" in message
    mended = offered(message.replace("--exclude age", ""), "na", "exclude", "weight")
    assert inspect(table, positive="let go", **mended).inventory.rows.sum() == 4_000
    assert refusal(TABLE, group="rase", exclude="agee").count("Did you mean") == 2


@pytest.mark.parametrize(
    ("name", "roles", "group", "odds_ratio"),
    [
        ("wonder_lung_by_sex", ["States and Puerto Rico", "Sex", "Count", "Female"], "Male", 1.18),
        ("atlas_hiv_care", ["Geography", "Race/Ethnicity", "Cases", "White"], "Black", 0.76),
    ],
)
def test_a_real_export_takes_one_refusal(name, roles, group, odds_ratio):
    path = shared(f"data/messy/{name}.csv")
    options = dict(zip(("location", "group", "outcome", "reference"), roles, strict=True))
    options["exclude"] = ""
    with pytest.raises(sddist.InputError) as refused:
        sddist.rank(path, trials="Population", **options)
    options |= offered(refused.value, "na", *(["categorical"] if "atlas" in name else []))
    overall = sddist.rank(path, trials="Population", **options).overall
    adjusted = overall[overall["group"].str.startswith(group) & (overall["step"] == "adjusted")]
    assert adjusted["odds_ratio"].item() == pytest.approx(odds_ratio, abs=0.01)


def test_follow_up_that_only_the_dead_have():
    table = habits.followed(12, 2_000)
    dead, options = table["y"] == 1, {"time": "days", "horizon": 1_095}
    two = table.assign(days=table["days"].where(dead), seen=table["days"].mask(dead))
    mended = inspect(two, **options, **offered(refusal(two, **options), "derive", "exclude"))
    assert mended.ledger["rows"] == inspect(table, **options).ledger["rows"] and not mended.doubts


def test_units_that_give_no_variance():
    assert "one value, so" in refusal(TABLE.assign(clinic="main"), unit="clinic")
    assert "one value for each group" in refusal(TABLE, unit="race")


@pytest.mark.parametrize("weight", [999, 999_999.5])
def test_one_heavy_weight_is_named(weight):
    table = habits.one_heavy_weight(weight=weight)
    warning = warnings(table, weight="w")["one_heavy_weight"]
    assert [warning.fields[role] for role in ("location", "group")] == table.iloc[3, :2].tolist()
    assert not warnings(table, weight="w", **offered(warning, "na"))


def test_county_codes_that_repeat_in_every_state():
    place = place_numbers(TABLE)
    table = TABLE.drop(columns="place").assign(STATEFIP=6 + place % 2, COUNTYFIP=1 + place // 2)
    warning = warnings(table, location="COUNTYFIP")["location_in_two_places"]
    assert len(inspect(table, **offered(warning, "location")).inventory.locations) == 6
    assert not warnings(table.rename(columns={"STATEFIP": "birth_state"}), location="COUNTYFIP")


def test_crossed_labels_stay_apart():
    table = TABLE.assign(one=np.resize(["A / B", "A"], 4_000), two=np.resize(["C", "B / C"], 4_000))
    assert len(inspect(table, location="one,two").inventory.locations) == 2
    labels = ["A", "A / B", "/", "A /", "/ A", '"', 'A"', '"A / B"', 'A / "B', '" / "']
    for parts in itertools.product(labels, repeat=3):
        assert split(join(parts), 3) == list(parts)


def test_a_changed_reference_renumbers_everything():
    table = TABLE.assign(
        w=1 + noise(TABLE), u=TABLE.index % 7, age=TABLE["age"].where(TABLE["y"] == 0)
    )
    unusable = table[table["race"] == "Black"].assign(y=None)
    table = pd.concat([table, unusable, unusable])
    found, expected = (inspect(table, weight="w", unit="u", reference=r) for r in (None, "White"))
    assert found.inventory.groups == ("White", "Black") and found.warnings == expected.warnings
    for name in ("rows", "events", "units", "left_out"):
        np.testing.assert_equal(getattr(found.inventory, name), getattr(expected.inventory, name))
    np.testing.assert_equal(vars(found.sample), vars(expected.sample))
