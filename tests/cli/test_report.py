import json
import shutil

import pytest
from click.testing import CliRunner

from sddist import pipeline
from sddist.cli.main import main
from tests.output import results
from tests.output.report import pages
from tests.released.cases import FOLDER


@pytest.fixture
def redraw(tmp_path, monkeypatch):
    results.mapped(results.ranked()).save(tmp_path / "result")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "run", None)

    def redraw(result, *flags, out="page.html", code=0):
        done = CliRunner().invoke(main, ["report", str(result), "--out", out, *flags])
        assert done.exit_code == code, done.output
        return done.output if code else pages.Page((tmp_path / out).read_bytes().decode())

    return redraw


def test_the_same_page_is_drawn_again_with_its_map(redraw, tmp_path):
    page = redraw("result")
    assert page.html.encode() == (tmp_path / "result/report.html").read_bytes()
    assert page.painted()


def test_it_can_hide_small_counts_and_replace_an_earlier_page(redraw):
    def events(*flags):
        return redraw("result", *flags).listed().loc["few events", f"Events for {results.GROUP}"]

    assert events() == 7
    assert events("--suppress-below", "500") == "hidden"
    # The figures that would still be shown under 11 rest on a few small counts.
    assert "Run it again" in redraw("result", "--suppress-below", "11", code=2)


def test_it_can_name_the_event_and_the_columns(redraw):
    assert "event = 1" in redraw("result").text
    page = redraw("result", "--event-name", "loan denial", "--name", "side=origin")
    assert "Where does loan denial differ most by origin?" in page.text
    assert "event = 1" not in page.html


def test_an_old_result_gains_a_map(redraw, tmp_path):
    (tmp_path / "map.json").write_text(json.dumps(results.squares(["north", "south"])))
    page = redraw(results.STORED, "--map", "map.json", out="new/page.html")
    assert page.painted().keys() == {"north", "south"}
    assert "unknown" not in page.painted()["north"]


def test_a_jobs_report_keeps_its_changes_and_history(redraw, tmp_path):
    shutil.copytree(FOLDER / "0.1.1/nights", tmp_path / "nights")
    page = redraw("nights")
    assert "The previous run was on" in page.text
    ((runs, _),) = page.marks(page.sheet(page.listed().index[0])["past"]).values()
    assert len(runs) == len(list((tmp_path / "nights/runs").iterdir()))


def test_several_results_make_one_report_and_a_job_keeps_its_changes(redraw, tmp_path):
    shutil.copytree(FOLDER / "0.1.1/nights", tmp_path / "nights")
    page = redraw("nights", str(FOLDER / "0.3.0/periods"))
    assert "Each outcome's gap, for each group" in page.text
    assert "The previous run was on" in page.text
    assert "given twice" in redraw("result", "./result/", code=2)


def test_bad_input_is_refused_and_loses_nothing(redraw, tmp_path):
    before = (tmp_path / "result/ranking.csv").read_bytes()
    assert "would be overwritten" in redraw("result", out="result/ranking.csv", code=2)
    assert "is a folder" in redraw("result", out="result", code=2)
    assert "is not a result" in redraw("nowhere", code=2)
    assert "is not GeoJSON" in redraw("result", "--map", "result/ranking.csv", code=2)
    assert (tmp_path / "result/ranking.csv").read_bytes() == before
    assert not (tmp_path / "page.html").exists()
