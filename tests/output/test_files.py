import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import sddist
from sddist.output.contents import TABLES
from sddist.output.files import parse, render
from sddist.output.folder import USUAL_FILES
from tests.output import results

STORED = Path(__file__).with_name("format_1")


def test_a_saved_result_loads_exact_and_whole_even_under_suppression(tmp_path):
    result = results.ranked(suppress_below=11)
    result.save(tmp_path)
    result.save(tmp_path)  # every file, the report included, is known as its own
    loaded = sddist.load(tmp_path)

    assert {path.name for path in tmp_path.iterdir()} == {"run.json", *USUAL_FILES}
    assert isinstance(loaded, sddist.Result)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    assert loaded.ranking.set_index("location").loc["few events", "events_group"] == 7


def test_the_csv_has_the_rankings_figures():
    ranking = results.ranked().ranking
    written = results.read_csv(render(results.ranked())["ranking.csv"])

    assert list(written) == list(ranking)
    assert (written["adjusted_gap"] < 0).any()
    numbers = ranking.select_dtypes("number").astype(float)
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
    texts = dict.fromkeys(("location", "reference", "note", "top_driver"), name)
    content = render(replace(result, ranking=result.ranking.assign(**texts)))["ranking.csv"]

    (row,) = csv.DictReader(io.StringIO(content.decode(), newline=""))
    assert {row[column] for column in texts} == {"'" * is_guarded + name}


def test_changes_are_guarded_too():
    written = results.read_csv(results.second_night(results.ranked())["changes.csv"])
    assert "'=1+1" in written["location"].tolist()
    assert written["beyond_uncertainty"].sum() == 1


def test_a_later_format_and_a_damaged_table_are_refused():
    files = render(results.compared())
    later = json.dumps(json.loads(files["run.json"]) | {"format_version": 2}).encode()
    with pytest.raises(sddist.InputError, match="Upgrade"):
        parse(files | {"run.json": later})
    with pytest.raises(sddist.InputError, match=r"models\.parquet is missing or damaged"):
        parse(files | {"models.parquet": b"cut short"})


def test_a_stored_result_of_format_1_opens_whole(tmp_path):
    """The folder holds a synthetic result. Never regenerate it: it stands for users' old ones."""
    stored, fresh = sddist.load(STORED), results.ranked()

    for name in TABLES:
        old, new = getattr(stored, name), getattr(fresh, name)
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
