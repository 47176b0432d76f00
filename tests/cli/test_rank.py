"""`rank`, `compare` and `demo`, as whole processes."""

import sys

import pytest

import sddist
from sddist.demo import PLANTED, registry
from tests.nightly.jobs import SDDIST, run
from tests.synthetic import ROLES, assert_same_scores, plant, ranked

TABLE = plant([300] * 4).table
FLAGS = [f"--{role}={column}" for role, column in ROLES.items()]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)


def test_rank_prints_the_result_and_logs_the_stages():
    done = run(*SDDIST, "rank", "table.csv", *FLAGS, "--out=out")
    assert done.returncode == 0, done.stderr
    assert "Same location" in done.stdout and "1,200" in done.stdout
    assert "Looking through" in done.stderr and "Looking through" not in done.stdout
    assert_same_scores(sddist.load("out"), ranked(TABLE))


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["absent.csv"], "absent.csv"),
        (["table.csv", "--outcome=evnet"], "'event'"),
        (["table.csv", "--outcome=c0"], "--positive"),
    ],
)
def test_bad_input_exits_2_before_a_cluster_starts(arguments, remedy, tmp_path):
    done = run(*SDDIST, "rank", *FLAGS, *arguments, "--cluster=local", "--out=out")
    assert (done.returncode, done.stdout) == (2, "")
    assert remedy in done.stderr
    assert "Traceback" not in done.stderr and "Connected" not in done.stderr
    assert not (tmp_path / "out" / "run.json").exists()


def test_compare_shows_the_differential_features():
    for side, rows in TABLE.groupby("side"):
        rows.drop(columns=["place", "side"]).to_csv(f"{side}.csv", index=False)
    pair = "ref.csv", "other.csv"
    done = run(*SDDIST, "compare", *pair, "--outcome=event", "--bootstrap=9", "--out=out")
    assert done.returncode == 0, done.stderr
    result = sddist.load("out")
    largest = result.differences.loc[result.differences["difference"].abs().idxmax(), "term"]
    assert largest in done.stdout and len(result.run["bootstrap"]) == 9


def test_the_demo_finds_what_it_planted():
    done = run(*SDDIST, "demo", "--out=out")
    assert done.returncode == 0 and "synthetic" in done.stdout
    top = sddist.load("out").ranking.head(PLANTED - 2)
    truth = registry().truth.loc[top["location"]]
    assert (truth["score"] > 0).all() and list(truth["driver"]) == list(top["top_driver"])


@pytest.mark.parametrize("command", [[], ["rank"], ["compare"], ["demo"], ["run"]])
def test_help_has_examples_and_imports_nothing_slow(command):
    done = run(sys.executable, "-X", "importtime", "-m", "sddist", *command, "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Examples:" in done.stdout and "click" in imported
    assert not imported & {"numpy", "pandas", "dask", "numba", "pyarrow"}
