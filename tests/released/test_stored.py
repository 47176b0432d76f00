"""What each release stored opens whole, in today's shape, and its nightly job carries on."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from sddist.output.contents import COLUMNS
from sddist.output.files import parse
from sddist.output.folder import fetch
from sddist.output.record import Run
from sddist.output.suppression import suppress
from tests.output.results import with_options
from tests.released.cases import CASES, EVERY_CASE, FOLDER, predict, table


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


def assert_whole(result, folder):
    for name, columns in COLUMNS.items():
        found = getattr(result, name)
        assert set(columns) <= set(found)
        if (path := folder / f"{name}.parquet").exists():
            stored = pd.read_parquet(path)
            pd.testing.assert_frame_equal(found[stored.columns], stored)
        else:
            assert found.empty
    run = json.loads((folder / "run.json").read_text())
    assert holds(result.run, {key: run[key] for key in run.keys() - {"files"}})
    assert Run.__required_keys__ <= result.run.keys()


def nights_of(release):
    return sorted(path.name for path in (FOLDER / release / "nights/runs").iterdir())


def shown_under_a_threshold(folder, **entries):
    """Open a result whose record had these entries, and hide every count."""
    files = fetch(folder)
    run = json.loads(files["run.json"]) | entries
    run["options"]["suppress_below"] = 10_000
    return suppress(parse(files | {"run.json": json.dumps(run).encode()}))


@pytest.mark.parametrize(("release", "case"), EVERY_CASE)
def test_a_result_opens_predicts_draws_and_saves(release, case, tmp_path):
    folder = FOLDER / release / case
    result = sddist.load(folder)
    assert_whole(result, folder)
    golden = pd.read_parquet(FOLDER / release / "predictions.parquet")[case]
    np.testing.assert_allclose(predict(result, release, case), golden, rtol=0, atol=1e-9)
    assert not result.differences.empty
    if result.run["options"]["suppress_below"]:  # each of these pooled a lone small count
        with pytest.raises(sddist.InputError, match=r"cannot be drawn safely.*sddist\.rank\("):
            result.save(tmp_path / "again")
        assert "cannot be drawn safely" in result._repr_html_()
        again = sddist.rank(
            table(release), **result.run["options"] | {"map": None, "map_key": None}
        )
        assert suppress(again).overall["gap"].notna().all()
        return
    assert result.plot().has_data()
    assert "<table" in result._repr_html_()
    result.save(tmp_path / "again")
    assert_whole(sddist.load(tmp_path / "again"), folder)


@pytest.mark.parametrize("release", CASES)
def test_a_jobs_folder_opens_at_its_latest_run_and_is_drawn_again(release, tmp_path):
    nights = shutil.copytree(FOLDER / release / "nights", tmp_path / "nights")
    assert_whole(sddist.load(nights), nights / "runs" / nights_of(release)[-1])
    words = ["report", str(nights), "--out", str(tmp_path / "page.html")]
    if release != "0.3.0":  # which has a threshold of its own
        drawn = CliRunner().invoke(main, [*words, "--suppress-below=2"])
        assert drawn.exit_code == 0, drawn.output
    refused = CliRunner().invoke(main, [*words, "--suppress-below=11"])
    assert refused.exit_code == 2
    assert "sddist run JOB.toml --suppress-below 11" in refused.output


@pytest.mark.parametrize("case", ["no_location", "suppressed_counts"])
def test_a_stored_result_without_small_counts_is_drawn_under_a_threshold(case):
    result = with_options(sddist.load(FOLDER / "0.3.0" / case), suppress_below=3)
    shown = suppress(result)
    assert shown.overall["gap"].notna().all()
    assert shown.used.rows == result.run["rows"]["used"]


def test_a_stored_warning_no_longer_quotes_a_rows_value():
    quoting = [
        "Some values are far from the rest: 'income' has 9876543 beside 1 to 9.",
        "One row of 'b', in '01', has a 'w' of 9876543, which is much of its whole weight.",
    ]
    shown = shown_under_a_threshold(FOLDER / "0.3.0/no_location", shareable_warnings=quoting)
    assert len(shown.warnings) == 2
    assert "9876543" not in str(shown.warnings)


def test_a_stored_warning_is_shown_whatever_became_of_its_code():
    folder = FOLDER / "0.2.0/mapped"
    assert "30% of 'b'" in sddist.load(folder).run["warnings"][0]
    notices = [{"code": "long_gone", "fields": {"share": 0.3}}]
    (warning,) = shown_under_a_threshold(folder, notices=notices).warnings
    assert "missing unevenly" in warning
    assert "%" not in warning


def test_stored_alerts_name_no_hidden_location():
    folder = FOLDER / "0.2.0/nights"
    assert "Synthetic place 06" in suppress(sddist.load(folder)).alerts[0].text
    assert "Synthetic" not in str(shown_under_a_threshold(folder).alerts)

    folder = FOLDER / "0.1.1/nights"
    texts = ["adjusted_gap is above 0.2: north (B).", "Could not be checked."]
    nightly = {"id": nights_of("0.1.1")[-1], "previous": None, "notes": [], "alerts": texts}
    named, plain = shown_under_a_threshold(folder, nightly=nightly).alerts
    assert "north" not in named.text
    assert plain.text == texts[1]


@pytest.mark.parametrize("release", CASES)
def test_the_first_night_after_an_upgrade_reports_no_move_and_the_second_does(release, tmp_path):
    folder = shutil.copytree(FOLDER / release, tmp_path / "job")

    def night_without(*places):
        rows = table(release)
        rows[~rows["place"].isin(places)].to_parquet(folder / "tonight.parquet")
        done = CliRunner().invoke(main, ["run", str(folder / "nightly.toml")])
        assert done.exit_code == 3, done.output
        nightly = sddist.load(folder / "nights").run["nightly"]
        changes = folder / "nights/runs" / nightly["id"] / "changes.csv"
        moves = pd.read_csv(changes, dtype={"location": str}).set_index("location")["change"]
        return done.stdout, nightly, moves

    printed, first, moves = night_without("08")
    assert first["previous"] == nights_of(release)[-1]
    assert f"made by sddist {release}, whose method differs" in printed
    assert "could not be checked" in printed
    assert set(moves) == {"not_comparable"}

    printed, second, moves = night_without("08", "07")
    assert second["previous"] == first["id"]
    assert moves["07"] == "gone"
    assert "Alert: No longer ranked" in printed


@pytest.mark.parametrize("release", CASES)
@pytest.mark.parametrize("cluster", ["slurm", "kubernetes"])
def test_the_job_file_is_submitted(release, cluster):
    words = ["submit", str(FOLDER / release / "nightly.toml"), "--cluster", cluster, "--dry-run"]
    sent = CliRunner().invoke(main, words)
    assert sent.exit_code == 0, sent.output
    assert {"slurm": "--qos=normal", "kubernetes": "claimName: data"}[cluster] in sent.output
