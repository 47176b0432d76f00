"""What is known of an input before it is read, and rows to predict for."""

import fsspec
import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.design.records import UNSEEN_LEVEL
from sddist.spec import Spec
from sddist.tables import open_table, read_new_rows
from sddist.tables.files import File
from tests.tables.samples import ROLES, clean, inventory_of, saved

SPEC = Spec.build(ROLES)


def test_the_fingerprint_follows_the_content(tmp_path):
    def fingerprint(data):
        return open_table(data, SPEC).fingerprint

    path = saved(clean(), tmp_path)
    before = fingerprint(path)
    assert fingerprint(path) == before != fingerprint(saved(clean()[::-1], tmp_path))
    assert fingerprint(clean()) == fingerprint(clean()) != fingerprint(clean().replace("I", "X"))


def test_the_first_rows_refuse_an_outcome_before_any_cluster_starts(monkeypatch):
    monkeypatch.delattr("sddist.pipeline.inspecting.connect")
    with pytest.raises(sddist.InputError, match="--positive"):
        sddist.rank(clean(), **ROLES | {"outcome": "stage"})


def test_names_hold_no_credentials():
    file = File(fsspec.filesystem("memory"), "memory://id:secret@host/a.csv?token=secret", 0, "")
    assert (file.name, file.suffix) == ("memory://***@host/a.csv", ".csv")


def test_a_file_without_a_version_is_never_taken_as_unchanged():
    clean().to_csv(url := "memory://unversioned.csv")
    assert open_table(url, SPEC).fingerprint != open_table(url, SPEC).fingerprint


def test_two_data_sets_are_two_groups(tmp_path):
    frame = clean().drop(columns="county")
    white, black = (frame[frame["race"] == r].drop(columns="race") for r in ("White", "Black"))
    pair = sddist.compare(saved(white, tmp_path), black, outcome="died").ranking
    stacked = sddist.rank(frame.assign(county="all"), **ROLES).ranking
    assert pair["n_group"].tolist() == [len(black)]
    assert pair["raw_gap"].tolist() == pytest.approx(stacked["raw_gap"].tolist())


def test_an_empty_data_set_is_named():
    frame = clean().drop(columns=["county", "race"])
    with pytest.raises(sddist.InputError, match="Only the reference data set has rows"):
        sddist.compare(frame, frame[:0], outcome="died")


def new_rows(rows, fitted):
    inventory = inventory_of(fitted)
    features = inventory.numeric, inventory.categorical
    return read_new_rows(rows, SPEC, *features, inventory.locations, inventory.groups)


def test_new_rows_come_out_one_for_one():
    rows = pd.DataFrame(
        {
            "County": ["NA", "elsewhere", None],
            "race": ["black ", "White", "Asian"],
            "age": ["50", "?", "61"],
            "income": [1.5, 2, 3],
            "stage": ["ii", "IV", None],
        }
    )
    records = new_rows(rows, clean())
    assert (records.location.tolist(), records.group.tolist()) == ([3, -1, -1], [1, 0, -1])
    np.testing.assert_array_equal(records.numeric, [[50, 1.5], [np.nan, 2], [61, 3]])
    assert records.levels[:, 0].tolist() == [1, UNSEEN_LEVEL, 3]
    assert new_rows(rows[:0], clean()).numeric.shape == (0, 2)


def test_new_rows_are_spelled_as_the_fitted_ones_were():
    fitted = clean().assign(age="13/02/1970", income="2,5")
    rows = clean(1).assign(age="01/02/1970", income="1,234")
    assert new_rows(rows, fitted).numeric.tolist() == [[31, 1.234]]


@pytest.mark.parametrize("age", ["old", np.inf])
def test_new_rows_with_a_bad_number(age):
    with pytest.raises(sddist.InputError, match=f"'age' has '{age}'"):
        new_rows(clean(2).assign(age=age), clean())
