"""Stata, SPSS and SAS: codes and their labels."""

import numpy as np
import pandas as pd
import pytest
from pandas.io.stata import StataReader

import sddist
from sddist.spec import Spec
from sddist.tables import open_table, source
from sddist.tables.formats import readstat
from tests.tables.samples import (
    COUNTIES,
    ROLES,
    advised,
    assert_ranks_as,
    assert_refused,
    clean,
    inventory_of,
    notices_of,
    values_of,
)

LABELS = {
    "county": dict(enumerate(COUNTIES, 1)),
    "race": {1: "White", 2: "Black"},
    "died": {1: "Alive", 2: "Dead"},
    "stage": {1: "I", 2: "II", 3: "III"},
}


def coded():
    frame = clean().assign(died=lambda f: np.where(f["died"], "Dead", "Alive"))
    codes = {name: {text: code for code, text in LABELS[name].items()} for name in LABELS}
    return frame.assign(**{name: frame[name].map(codes[name]) for name in codes})


@pytest.fixture(params=[114, 117, 118, "sav"])
def save(request, tmp_path):
    def write(frame, name="t", **labels):
        labels = {column: scheme for column, scheme in (LABELS | labels).items() if scheme}
        if request.param == "sav":
            path = tmp_path / f"{name}.sav"
            pytest.importorskip("pyreadstat").write_sav(frame, path, variable_value_labels=labels)
        else:
            path = tmp_path / f"{name}.dta"
            frame.to_stata(path, write_index=False, value_labels=labels, version=request.param)
        return path

    return write


def test_options_take_codes_as_well_as_labels(save):
    frame = coded().fillna({"age": 999})
    path = save(frame, age={999: "Other"})
    assert_ranks_as(path, positive=2, reference=1, versus=2, na="age=999")
    assert inventory_of(path, positive="dead", na="other").numeric[0].maximum == 89
    assert notices_of(path, negative=1, na=3)["marker_removes_labels"].fields["found"] == {
        "county": ["1001"]
    }


def test_expressions_take_codes_as_well_as_labels(save):
    frame = coded()
    path, stage = save(frame), frame["stage"]
    filters = {
        "stage <> '1'": stage != 1,
        "STAGE <> 1 AND stage <> 'III'": stage == 2,
        "stage NOT IN ('1', '3')": stage == 2,
        "stage >= 2": stage >= 2,
        "stage % 2 = 1 AND stage::INT < 3": stage == 1,
        "coalesce(stage::VARCHAR, '') <> '2'": stage != 2,
        "CASE stage WHEN 1 THEN stage ELSE 'other' END = 'I'": stage == 1,
        "length(stage) = 2": stage == 2,
    }
    for text, holds in filters.items():
        assert inventory_of(path, positive=2, where=text).rows.sum() == holds.sum(), text
    assert inventory_of(path, positive=2, where="stage < 9", na="stage=3").rows.sum() == sum(
        stage < 3
    )
    for mixed in "stage IN ('1', 'II')", "CASE stage WHEN 1 THEN true WHEN 'II' THEN true END":
        assert_refused(path, "codes and labels at once", positive=2, where=mixed)


def test_a_label_that_is_a_number_means_itself_and_shared_labels_keep_their_codes(save):
    frame = coded()
    path = save(frame, stage={1: "0", 2: "1", 3: "2 or more"}, county=dict.fromkeys((1, 2, 3), "A"))
    for text, holds in {
        "stage = '1'": frame["stage"] == 2,
        "county = 2": frame["county"] == 2,
    }.items():
        assert inventory_of(path, positive=2, where=text).rows.sum() == holds.sum(), text


def test_codes_with_one_label_are_two_locations_but_one_group(save):
    frame = coded()
    frame.loc[frame.index[frame["race"] == 1][::3], "race"] = 3
    names = {1: "Lincoln", 2: "York", 3: "Knox", 4: "Lincoln"}
    inventory = inventory_of(
        save(frame, county=names, race=LABELS["race"] | {3: "White"}), positive=2
    )
    assert inventory.locations == ("Knox", "Lincoln (1)", "Lincoln (4)", "York")
    assert inventory.groups == ("White", "Black")


def test_a_partly_labelled_number_stays_one(save):
    path = save(coded().fillna({"age": 0}), age={89: "89 or older", 0: "None"})
    np.testing.assert_array_equal(values_of(path, "age", positive=2), clean()["age"].fillna(0))
    warning = notices_of(path, positive=2)["labels_read_as_numbers"]
    assert advised(warning, "--na") == ["age=None"]
    assert values_of(path, "age", positive=2, na="age=None", where="age < 89").min() == 20


def test_a_number_labelled_as_unknown_is_missing(save):
    path = save(coded().fillna({"age": 99}), age={99: "Refused"})
    assert "labels_read_as_missing" in notices_of(path, positive=2)
    result = sddist.rank(path, positive=2, **ROLES)
    expected = sddist.rank(clean(), **ROLES).predict_proba(clean())
    np.testing.assert_allclose(result.predict_proba(path), expected, atol=1e-6)


def test_levels_with_a_stray_code_stay_levels(save):
    frame = coded()
    frame.loc[:3, "stage"] = 9
    path = save(frame, stage={1: "None", 2: "Some", 3: "Unknown", 4: "Much"})
    assert inventory_of(path, positive=2).categorical[0].levels == ("9", "None", "Some", "Unknown")
    assert inventory_of(path, positive=2, where="stage = 'None'").rows.sum() == sum(
        frame["stage"] == 1
    )


def test_a_file_without_labels_takes_those_of_the_others(save, tmp_path):
    save(coded()[:400], "a")
    save(coded()[400:], "b", **dict.fromkeys(LABELS))
    assert_ranks_as(tmp_path, positive="Dead")


def test_files_that_number_their_labels_differently(save, tmp_path):
    save(coded()[:400], "a")
    swapped = coded()[400:].assign(race=lambda f: 3 - f["race"])
    save(swapped, "b", race={2: "White", 1: "Black"})
    assert inventory_of(tmp_path, positive=2).rows.tolist() == inventory_of(clean()).rows.tolist()
    assert_refused(tmp_path, "no group '1'", positive=2, reference=1)
    save(swapped, "c", race=None)
    assert_refused(tmp_path, "c.", "b.", "'race'", positive=2)


@pytest.mark.parametrize(("encoding", "text"), [("cp1251", "Юг"), ("utf-8", "Юг"), (None, "Doña")])
def test_the_encoding_of_an_old_stata_file(tmp_path, encoding, text):
    stored = text.encode(encoding or "latin-1").decode("latin-1")
    frame = coded().assign(stage=np.resize([stored, "x"], 800))
    labels = {"county": {1: stored}}
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels, version=114)
    inventory = inventory_of(tmp_path / "t.dta", positive=2, encoding=encoding)
    assert text in inventory.locations and text in inventory.categorical[0].levels


@pytest.mark.parametrize("name", ["t.sav", "t.xpt"])
def test_a_file_is_gone_through_a_bounded_number_of_times(tmp_path, monkeypatch, name):
    library = pytest.importorskip("pyreadstat")
    (library.write_sav if name == "t.sav" else library.write_xport)(clean(), tmp_path / name)
    offsets, read = [], readstat.Reader.call

    def counting(*arguments, **options):
        offsets.append(options.get("row_offset", 0))
        return read(*arguments, **options)

    monkeypatch.setattr(source, "PIECE_ROWS", 10)
    monkeypatch.setattr(readstat.Reader, "call", counting)
    np.testing.assert_array_equal(values_of(tmp_path / name, "age"), clean()["age"])
    assert sum(offsets) <= 2 * readstat.READS * 800


DAYS = pd.to_datetime(np.resize(["2019-11-01", "2020-04-01", "1959-07-01", None], 800))
SINCE_1970 = (DAYS - pd.Timestamp("1970-01-01")).days.to_numpy(float)


@pytest.mark.parametrize(
    ("name", "origin", "ticks_a_day", "formats"),
    [
        ("t.xpt", "1960-01-01", 1, "DATE9 MONYY7 YYQ6 YEAR4 WORDDATE18 MONTH2 YYMMN6 NLDATE20"),
        ("t.xpt", "1960-01-01", 86_400, "DATETIME20 DTMONYY7 DTYEAR4 E8601DN10 E8601DZ26"),
        ("t.sav", "1582-10-14", 86_400, "ADATE10 MOYR8 QYR8 WKYR10 DATETIME20 YMDHMS19"),
    ],
)
def test_a_date_is_one_in_any_format(tmp_path, name, origin, ticks_a_day, formats):
    library, formats = (
        pytest.importorskip("pyreadstat"),
        dict(zip("abcdefgh", formats.split(), strict=False)),
    )
    ticks = (SINCE_1970 - np.datetime64(origin, "D").astype(int)) * ticks_a_day
    write = library.write_sav if name == "t.sav" else library.write_xport
    write(clean().assign(**dict.fromkeys(formats, ticks)), tmp_path / name, variable_format=formats)
    for column in formats:
        found = values_of(tmp_path / name, column, features=[column])
        np.testing.assert_array_equal(found, SINCE_1970, formats[column])
    assert inventory_of(tmp_path / name, features="age", where="year(b) = 2020").rows.sum() == 200


def test_formats_that_hold_no_date(tmp_path):
    library = pytest.importorskip("pyreadstat")
    frame = clean().assign(x=np.resize([1.0, 12.0], 800))
    library.write_sav(frame, tmp_path / "t.sav", variable_format={"x": "MONTH3"})
    assert values_of(tmp_path / "t.sav", "x")[:2].tolist() == [1, 12]
    library.write_xport(frame.assign(x=1.9e9), tmp_path / "t.xpt", variable_format={"x": "DATE9"})
    assert_refused(tmp_path / "t.xpt", "'x'", "1900000000", "format")


@pytest.mark.parametrize(("written", "shown"), [("td", b"%-td"), ("tc", b"%tC\0")])
def test_stata_dates_that_pandas_leaves_as_numbers(tmp_path, written, shown):
    path = tmp_path / "t.dta"
    clean().assign(x=DAYS).to_stata(path, write_index=False, convert_dates={"x": written})
    path.write_bytes(path.read_bytes().replace(f"%{written}\0".encode(), shown, 1))
    np.testing.assert_array_equal(values_of(path, "x"), SINCE_1970)


def test_a_library_that_returns_deleted_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("pyreadstat"), "__version__", "1.3.5")
    (tmp_path / "t.sas7bdat").write_bytes(bytes(200))
    assert_refused(tmp_path / "t.sas7bdat", "deleted", "--upgrade pyreadstat")


@pytest.mark.parametrize(("positions", "loads"), [([3, 4], 0), ([3, 5], 1)])
def test_long_strings_are_loaded_once_if_at_all(tmp_path, monkeypatch, positions, loads):
    clean().to_stata(tmp_path / "t.dta", write_index=False, version=118, convert_strl=["stage"])
    calls, load = [], StataReader._read_strls
    monkeypatch.setattr(StataReader, "_read_strls", lambda reader: calls.append(load(reader)))
    (table,) = open_table(tmp_path / "t.dta", Spec.build(ROLES)).tables
    calls.clear()
    (stretch,) = table.stretches(positions, None)
    last = [value for columns in stretch.read(100) for value in columns[1].to_pylist()]
    assert last == clean().iloc[:, positions[1]].tolist() and len(calls) == loads


def test_a_long_sum_of_labelled_columns(tmp_path):
    items = pd.DataFrame(np.random.default_rng(0).integers(1, 3, (800, 150))).add_prefix("é")
    path, frame = tmp_path / "t.dta", coded().join(items)
    labels = LABELS | {name: {1: "No", 2: "Yes"} for name in frame.columns[6:]}
    frame.to_stata(path, write_index=False, value_labels=labels, version=118)
    terms = [f'"{name}"' if number % 2 else name for number, name in enumerate(frame.columns[6:])]
    derive = {"score": " + ".join(terms)}
    found = values_of(path, "score", positive=2, features="score", derive=derive)
    np.testing.assert_array_equal(found, items.sum(axis=1))
