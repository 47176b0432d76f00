import csv
import io
import json
from dataclasses import replace

import pandas as pd
import pytest

import sddist
from sddist.columns import TEXT
from sddist.output.contents import TABLES
from sddist.output.files import parse, render
from sddist.output.folder import SHAREABLE, USUAL_FILES
from tests.output import results


def as_text(frame):
    """pandas 2 reads text as objects, and pandas 3 as the type that a fresh result has."""
    return frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], TEXT))


def test_a_saved_result_loads_exact_and_whole_even_under_suppression(tmp_path):
    result = results.mapped(results.ranked(suppress_below=11))
    result.save(tmp_path)
    result.save(tmp_path)  # every file, the report included, is known as its own
    loaded = sddist.load(tmp_path)

    assert {path.name for path in tmp_path.iterdir()} == {"run.json", "share", *USUAL_FILES}
    shared = {path.name: path.read_bytes() for path in (tmp_path / "share").iterdir()}
    assert shared == {name: (tmp_path / name).read_bytes() for name in SHAREABLE}
    assert isinstance(loaded, sddist.Result)
    for name in TABLES:
        pd.testing.assert_frame_equal(as_text(getattr(loaded, name)), getattr(result, name))
    assert loaded.ranking.set_index("location").loc["few events", "events_group"] == 7

    results.ranked().save(tmp_path)
    assert not (tmp_path / "share").exists()


@pytest.mark.parametrize("name", ["ranking", "overall"])
def test_a_csv_has_its_tables_figures(name):
    table = getattr(results.ranked(), name)
    written = results.read_csv(render(results.ranked())[f"{name}.csv"])

    assert list(written) == list(table)
    numbers = table.select_dtypes("number").astype(float)
    pd.testing.assert_frame_equal(written[list(numbers)].astype(float), numbers)


@pytest.mark.parametrize(
    ("name", "is_guarded"),
    [
        *((name, True) for name in ("=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\tx", "\uff1d1")),
        *((name, False) for name in ("-1", "+2.5", "007", "a=b", 'a,"b"', "x\r=1", "Évora")),
    ],
)
def test_text_cannot_become_a_formula(name, is_guarded):
    result = results.compared()
    texts = dict.fromkeys(("location", "reference", "note", "location_name"), name)
    content = render(replace(result, ranking=result.ranking.assign(**texts)))["ranking.csv"]

    (row,) = csv.DictReader(io.StringIO(content.decode(), newline=""))
    assert {row[column] for column in texts} == {"'" * is_guarded + name}


def test_changes_are_guarded_too():
    written = results.read_csv(results.second_night(results.ranked())["changes.csv"])
    assert "'=1+1" in written["location"].tolist()
    assert written["beyond_uncertainty"].sum() == 1


def test_a_later_format_and_a_damaged_table_are_refused():
    files = dict(render(results.compared()))
    later = json.dumps(json.loads(files["run.json"]) | {"format_version": 2}).encode()
    with pytest.raises(sddist.InputError, match="Upgrade"):
        parse(files | {"run.json": later})
    with pytest.raises(sddist.InputError, match=r"models\.parquet is missing or damaged"):
        parse(files | {"models.parquet": b"cut short"})
    with pytest.raises(sddist.InputError, match=r"overall\.parquet is missing or damaged"):
        parse({name: file for name, file in files.items() if name != "overall.parquet"})


def test_a_stored_result_of_format_1_opens_whole(tmp_path):
    """The folder holds a synthetic result. Never regenerate it: it stands for users' old ones."""
    stored, fresh = sddist.load(results.STORED), results.ranked()

    assert stored.overall.empty
    assert stored.overall.dtypes.equals(fresh.overall.dtypes)
    for name in "ranking", "models", "drivers", "summary", "exclusions":
        old, new = as_text(getattr(stored, name)), getattr(fresh, name)
        assert len(old)
        assert old.dtypes.to_dict().items() <= new.dtypes.to_dict().items()
    assert stored.ranking["location"].tolist() == ["north", "south", "east"]
    assert stored.ranking["status"].tolist() == ["ok", "ok", "too_few_rows"]
    assert stored.run["rows"]["left_out"] == {"missing outcome": 2}
    assert len(stored.differences) == 4
    rows = pd.DataFrame({"place": ["north"], "side": ["B"], "age": [0.0]})
    weights = stored.differences.query("location == 'north'")["weight"]
    assert (stored.predict_proba(rows)[0] > 0.5) == (weights.iloc[0] > 0)
    stored.save(tmp_path)
    assert b"north" in (tmp_path / "report.html").read_bytes()
