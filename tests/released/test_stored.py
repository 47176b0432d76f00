"""What release 0.1.1 stored opens whole, and its nightly job carries on."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from tests.released.cases import CASES, STORED, predict, table

FRAMES = ("ranking", "models", "drivers", "summary", "exclusions")
NIGHTS = sorted(path.name for path in (STORED / "nights/runs").iterdir())


def assert_whole(result, folder):
    for name in FRAMES:
        stored = pd.read_parquet(folder / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(result, name)[stored.columns], stored)
    run = json.loads((folder / "run.json").read_text())
    for key in run.keys() - {"files", "options"}:
        assert result.run[key] == run[key]
    assert run["options"].items() <= result.run["options"].items()


@pytest.mark.parametrize("case", CASES)
def test_a_result_opens_predicts_draws_and_saves(case, tmp_path):
    result = sddist.load(STORED / case)
    assert_whole(result, STORED / case)
    golden = pd.read_parquet(STORED / "predictions.parquet")[case]
    np.testing.assert_allclose(predict(result, case), golden, rtol=0, atol=1e-9)
    assert not result.differences.empty
    assert result.plot().has_data()
    assert "<table" in result._repr_html_()
    result.save(tmp_path / "again")
    assert_whole(sddist.load(tmp_path / "again"), STORED / case)


def test_a_jobs_folder_opens_at_its_latest_run():
    assert_whole(sddist.load(STORED / "nights"), STORED / "nights/runs" / NIGHTS[-1])


def test_the_history_carries_on(tmp_path):
    shutil.copytree(STORED / "nights", tmp_path / "nights")
    job = shutil.copy(STORED / "nightly.toml", tmp_path)
    table().query("place != '08'").to_parquet(tmp_path / "tonight.parquet")

    night = CliRunner().invoke(main, ["run", job, "--adjust=linear"])

    assert night.exit_code == 3, night.output
    nightly = sddist.load(tmp_path / "nights").run["nightly"]
    assert nightly["previous"] == NIGHTS[-1]
    assert any("08" in alert for alert in nightly["alerts"])
    runs = tmp_path / "nights/runs"
    assert sorted(path.name for path in runs.iterdir()) == [*NIGHTS, nightly["id"]]
    changes = pd.read_csv(runs / nightly["id"] / "changes.csv", dtype={"location": str})
    changes = changes.set_index("location")
    assert changes.loc["08", "change"] == "gone"
    before = sddist.load(STORED / "nights").ranking.set_index("location")["sdd_calibrated"]
    np.testing.assert_allclose(changes["score_before"], before[changes.index], rtol=1e-5)


@pytest.mark.parametrize("cluster", ["slurm", "kubernetes"])
def test_the_job_file_is_submitted(cluster):
    words = ["submit", str(STORED / "nightly.toml"), "--cluster", cluster, "--dry-run"]
    sent = CliRunner().invoke(main, words)
    assert sent.exit_code == 0, sent.output
    assert {"slurm": "--qos=normal", "kubernetes": "claimName: data"}[cluster] in sent.output
