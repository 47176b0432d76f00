"""Names of columns, and the labels of locations, groups, outcomes and levels."""

import numpy as np
import pytest

from tests.tables.samples import (
    COUNTIES,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    ledger_of,
    saved,
    warnings_of,
    written,
)


def test_column_names_match_whatever_their_case_and_spaces(tmp_path):
    frame = clean().rename(columns={"county": " County ", "died": "DIED"})
    assert_ranks_as(saved(frame, tmp_path), group="RACE ", features=["Age", "income", "STAGE"])


def test_spellings_merge_into_the_commonest_and_are_reported(tmp_path):
    frame = clean()
    whites = frame.index[frame["race"] == "White"]
    frame.loc[whites[:40], "race"], frame.loc[whites[40:60], "race"] = "WHITE", "white "
    frame.loc[::7, "stage"] = frame["stage"].str.lower()
    path = saved(frame, tmp_path)
    assert_ranks_as(path, reference="white")
    assert ledger_of(path)["columns"][1]["merges"] == {"White": ["WHITE", "White", "white "]}
    assert "'WHITE', 'White', 'white ' as 'White'" in warnings_of(path)


@pytest.mark.parametrize("twins", [("St Mary", "St. Mary"), ("Dona Ana", "Doña Ana")])
def test_labels_that_look_alike_are_kept_apart_and_called_out(twins):
    frame = clean().assign(county=np.resize(twins, 800))
    assert inventory_of(frame).locations == twins and "look alike" in warnings_of(frame)


def test_composed_and_decomposed_accents_are_one_label():
    frame = clean().replace({"county": {"007": "Do\u00f1a", "NA": "Don\u0303a\u00a0"}})
    assert inventory_of(frame).locations == ("01001", "1001", "Do\u00f1a")


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "Yes"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("n", "Y "), ("0,00", "1,00")]
)
def test_outcome_spellings(tmp_path, no, yes):
    frame = clean().astype({"died": str})
    frame.loc[100:, "died"] = frame["died"].map({"0": no, "1": yes})
    assert_ranks_as(saved(frame, tmp_path))


def test_an_outcome_in_words_needs_its_event_named(tmp_path):
    path = saved(clean().replace({"died": {0: "Alive", 1: "Dead"}}), tmp_path)
    assert_refused(path, "table.csv", "'died'", "'Dead'", "--positive")
    assert_refused(path, "Did you mean 'Dead'", positive="Daed")
    assert_refused(path, "both name", positive="dead", negative="DEAD")
    assert_ranks_as(path, positive="dead")
    assert_ranks_as(path, negative="alive")


@pytest.mark.parametrize("options", [{}, {"positive": 1}, {"negative": 0}])
def test_a_third_outcome_value_in_a_late_file(tmp_path, options):
    saved(clean(), tmp_path, "a.csv")
    saved(clean(3).assign(died="lost"), tmp_path, "b.csv")
    assert_refused(tmp_path, "b.csv", "'died'", "'lost'", "--positive", "--negative", **options)
    assert_ranks_as(tmp_path, positive=1, negative=0)


@pytest.mark.parametrize(("no", "yes"), [("None", "Some"), ("-", "+")])
def test_an_answer_that_elsewhere_marks_a_gap(no, yes):
    assert_ranks_as(clean().replace({"died": {0: no, 1: yes}}), positive=yes)


def test_naming_one_spelling_of_yes_does_not_make_the_other_a_no():
    frame = clean().assign(died=np.resize(["yes", "Y"], 800))
    assert_refused(frame, "--negative", positive="yes")


def test_codes_are_text(tmp_path):
    inventory = inventory_of(saved(clean(), tmp_path))
    assert list(inventory.locations) == COUNTIES
    assert "'01001', '1001'" in warnings_of(saved(clean(), tmp_path))


def test_whole_numbers_read_alike_from_every_format(tmp_path):
    frame = clean().assign(
        county=np.resize([6115040400.0, 2.0, np.nan], 800),
        race=np.resize([1.0, 2.0], 800),
        stage=np.resize([1.0, 2.0, 2.5, np.nan, 1.0], 800),
    )
    for data in (frame, saved(frame, tmp_path, na_rep="NA")):
        inventory = inventory_of(data, categorical="stage", na="NA", reference=2.0)
        assert (inventory.locations, inventory.groups) == (("2", "6115040400"), ("2", "1"))
        assert inventory.categorical[0].levels == ("1", "2", "2.5")


def test_a_level_in_only_one_file(tmp_path):
    frame = clean().sort_values("stage")
    saved(frame[frame["stage"] != "III"], tmp_path, "a.csv")
    saved(frame[frame["stage"] == "III"], tmp_path, "b.csv")
    assert_ranks_as(tmp_path)


def test_a_level_named_none_is_a_level(tmp_path):
    inventory = inventory_of(saved(clean().replace("III", "None"), tmp_path), missing="drop")
    assert inventory.categorical[0].levels == ("I", "II", "None")


def test_unknown_names_get_the_nearest(tmp_path):
    path = saved(clean(), tmp_path)
    assert_refused(path, "table.csv", "--location", "Did you mean 'county'", location="conty")
    assert_refused(path, "--exclude", "Did you mean 'income'", exclude="incom")
    assert_refused(path, "--reference", "Did you mean 'White'", reference="Whte")
    assert_refused(path, "--versus", "reference group", reference="White", versus="white")
    assert_refused(path, "both --outcome and --features", features="age,Died")


def test_duplicate_names_matter_only_among_the_columns_used(tmp_path):
    text = clean().assign(x=1, y=2).to_csv(index=False).replace(",x,y", ",dose,Dose ", 1)
    assert_refused(written(text, tmp_path), "table.csv", "2 columns named 'dose'", "--exclude")
    assert_ranks_as(written(text, tmp_path), exclude="dose")


@pytest.mark.parametrize("names", [("a.csv", "b.csv"), ("b.csv", "a.csv")])
def test_files_that_disagree_on_columns(tmp_path, names):
    saved(clean()[:400], tmp_path, names[0])
    saved(clean()[400:].assign(bmi=25), tmp_path, names[1])
    assert_refused(tmp_path, "a.csv", "b.csv", "'bmi'", "--exclude")
    assert_ranks_as(tmp_path, exclude="bmi")


def test_only_one_group(tmp_path):
    path = saved(clean().assign(race="White"), tmp_path)
    assert_refused(path, "table.csv", "'race'", "only one group", "'White'", "--group")
    frame = clean().assign(died=lambda f: f["died"].where(f["race"] == "White"))
    assert_refused(frame, "only one group", "missing outcome")


def test_no_usable_rows(tmp_path):
    assert_refused(saved(clean().assign(died=None), tmp_path), "no usable rows", "'died'")
    assert_refused(clean().assign(age=np.nan), "no usable rows", "--missing", missing="drop")
    assert_refused(clean().assign(died=0), "only one outcome", "'died'")
