"""Several columns in one role, markers of one column, and columns that look misplaced."""

import numpy as np
import pandas as pd
import pytest

from tests.tables.samples import (
    advised,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    ledger_of,
    notices_of,
    saved,
)


def test_columns_are_crossed(tmp_path):
    frame = clean(2_000).assign(
        state=lambda f: np.where(f.index % 2, "ME ", "OR"), sex=np.resize(list("FFM"), 2_000)
    )
    frame.loc[:4, "state"], frame.loc[5:9, "sex"] = None, "?"
    expected = frame[10:].assign(
        county=lambda f: f.pop("state").str.strip() + " / " + f["county"],
        race=lambda f: f["race"] + " / " + f.pop("sex"),
    )
    options = {"location": "State, county", "group": ["race", "sex"], "na": "sex=?"}
    assert_ranks_as(saved(frame, tmp_path), expected, **options)
    left_out = ledger_of(frame, reference="black / m", **options)["rows"]["left_out"]
    assert left_out == {"missing location": 5, "missing group": 5}


def test_a_column_whose_whole_name_matches_wins():
    frame = clean().assign(city="a", state="b").rename(columns={"county": "city, state"})
    assert len(inventory_of(frame, location="city, state").locations) == 4
    assert inventory_of(frame, location=["city", "state"]).locations == ("a / b",)
    assert_refused(frame, "Did you mean 'state'", location="city,stat")
    assert_refused(frame, "both --location and --group", location="city,race")


def test_a_marker_of_one_column_spares_the_others():
    frame = clean().replace({"county": {"007": "9"}})
    marked = frame.fillna({"age": 9})
    assert_ranks_as(marked, frame, na="Age=9")
    assert "marker_removes_labels" not in notices_of(marked, na="age=9")
    assert notices_of(marked, na=9)["marker_removes_labels"].fields["found"] == {"county": ["9"]}
    assert inventory_of(clean().replace("III", "x=1"), na="x=1").categorical[0].levels == (
        "I",
        "II",
    )


def test_a_marker_that_is_plainly_meant_for_the_group_needs_no_warning():
    frame = clean().assign(race=np.resize(["White", "Black", "Unknown"], 800))
    assert "marker_removes_labels" not in notices_of(frame, na="Unknown")


@pytest.mark.parametrize("blank", ["", None])
def test_an_outcome_that_is_yes_or_blank(tmp_path, blank):
    frame = clean().assign(died=lambda f: np.where(f["died"], "Y", blank))
    offered = advised(assert_refused(frame), "--negative")
    assert offered == [""]
    for data in (frame, saved(frame, tmp_path)):
        assert_ranks_as(data, negative=offered)
    frame.loc[:4, "died"] = "NA"
    assert ledger_of(frame, negative="")["rows"]["left_out"] == {"missing outcome": 5}


def test_replicate_weights_are_no_features_unless_named():
    rng = np.random.default_rng(0)
    frame = clean().assign(perwt=rng.uniform(1, 2, 800))
    copies = frame.assign(**{f"repwtp{i}": rng.uniform(1, 2, 800) for i in range(1, 21)})
    assert_ranks_as(copies, frame, expected_options={"weight": "perwt"}, weight="perwt")
    assert notices_of(copies, weight="perwt")["replicate_weights"].fields["count"] == 20
    assert inventory_of(copies, features="repwtp1").numeric[0].name == "repwtp1"
    visits = pd.concat(
        [frame, copies.filter(like="rep").rename(columns=lambda n: f"bp{n[6:]}")], axis=1
    )
    assert len(inventory_of(visits, weight="perwt").numeric) == 22
