"""Each awkward variation on one table is read as that table, once the message's advice is taken."""

import numpy as np
import pytest

from tests.generators import awkward
from tests.tables.samples import advised, assert_refused, inventory_of, notices_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("awkward")
    awkward.write_all(made)
    return made


def assert_reads_as_clean(folder, name, **options):
    """Ages may be missing or capped, and counties renamed. Nothing else may differ."""
    found, clean = inventory_of(folder / name, **options), inventory_of(folder / "clean.csv")
    cells = [sorted(np.hstack([one.rows, one.events]).tolist()) for one in (found, clean)]
    assert cells[0] == cells[1]
    for feature, expected in zip(found.numeric, clean.numeric, strict=False):
        assert feature.name == expected.name and feature.maximum <= expected.maximum
        assert feature.mean == pytest.approx(expected.mean, rel=0.005)
    assert len(found.numeric) == 2 + (name == "with_units.csv") and not found.categorical
    return set(notices_of(folder / name, **options))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("one_label_two_codes.dta", {}),
        ("top_coded.dta", {}),
        ("labelled_codes.sav", {"positive": 2, "na": "age=999"}),
        ("labels_in_one_file", {}),
        ("with_units.csv", {}),
        ("trials.csv", {"trials": "patients"}),
    ],
)
def test_files_that_need_no_warning(folder, name, options):
    assert not assert_reads_as_clean(folder, name, **options)


@pytest.mark.parametrize(
    ("name", "given", "option"),
    [
        ("unknown_age.csv", {}, "na"),
        ("refused_code.csv", {}, "na"),
        ("counts.csv", {"weight": "n"}, "count"),
        ("two_states.csv", {}, "location"),
    ],
)
def test_a_warnings_advice(folder, name, given, option):
    (warning,) = notices_of(folder / name, **given).values()
    (value,) = advised(warning, f"--{option}")
    assert not assert_reads_as_clean(folder, name, **{option: value})


def test_the_others(folder):
    assert_refused(folder / "trials.csv", "--trials")
    (blank,) = advised(assert_refused(folder / "yes_or_blank.csv"), "--negative")
    assert not assert_reads_as_clean(folder, "yes_or_blank.csv", negative=blank)
    assert "marker_removes_labels" in notices_of(folder / "refused_code.csv", na=9)
    warned = assert_reads_as_clean(folder, "replicate_weights.csv", weight="perwt")
    assert warned == {"replicate_weights"}
