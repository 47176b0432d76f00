import json
import shutil

import pytest
from click.testing import CliRunner

from sddist import pipeline
from sddist.cli.main import main
from tests.output import results
from tests.released.cases import FOLDER


@pytest.fixture
def redraw(tmp_path, monkeypatch):
    results.mapped(results.ranked()).save(tmp_path / "result")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "run", None)

    def redraw(result, *flags, out="page.html", code=0):
        done = CliRunner().invoke(main, ["report", str(result), "--out", out, *flags])
        assert done.exit_code == code, done.output
        return done.output if code else (tmp_path / out).read_bytes()

    return redraw


def test_the_same_page_is_drawn_again_with_its_map(redraw, tmp_path):
    page = redraw("result")
    assert page == (tmp_path / "result/report.html").read_bytes()
    assert b'id="map"' in page


def test_it_can_hide_small_counts_and_replace_an_earlier_page(redraw):
    def events(page):
        columns = results.embedded(page)["groups"][0]["columns"]
        return columns["events_group"][columns["location"].index("few events")]

    assert events(redraw("result")) == 7
    assert events(redraw("result", "--suppress-below", "11")) is None


def test_it_can_name_the_event(redraw):
    assert b"event = 1" in redraw("result")
    page = redraw("result", "--event-name", "loan denial")
    assert b"Overall, loan denial is" in page
    assert b"event = 1" not in page


def test_an_old_result_gains_a_map(redraw, tmp_path):
    (tmp_path / "map.json").write_text(json.dumps(results.squares(["north", "south"])))
    page = redraw(results.STORED, "--map", "map.json", out="new/page.html")
    assert b'data-location="north"' in page
    assert None not in results.embedded(page)["groups"][0]["map"]["values"]


def test_a_jobs_report_keeps_its_changes_and_history(redraw, tmp_path):
    shutil.copytree(FOLDER / "0.1.1/nights", tmp_path / "nights")
    page = redraw("nights")
    assert b"Against the run of" in page
    assert len(results.embedded(page)["times"]) == len(list((tmp_path / "nights/runs").iterdir()))


def test_bad_input_is_refused_and_loses_nothing(redraw, tmp_path):
    before = (tmp_path / "result/ranking.csv").read_bytes()
    assert "would be overwritten" in redraw("result", out="result/ranking.csv", code=2)
    assert "is a folder" in redraw("result", out="result", code=2)
    assert "is not a result" in redraw("nowhere", code=2)
    assert "is not GeoJSON" in redraw("result", "--map", "result/ranking.csv", code=2)
    assert (tmp_path / "result/ranking.csv").read_bytes() == before
    assert not (tmp_path / "page.html").exists()
