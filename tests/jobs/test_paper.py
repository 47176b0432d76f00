"""The reproduction of the paper's experiments, at a fiftieth of their size."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.nightly.jobs import run
from tests.shared import shared

FOLDER = Path(__file__).parents[2] / "jobs" / "paper"
JOB = [sys.executable, FOLDER]
DATA = runpy.run_path(str(FOLDER / "data.py"))
QUICK = ["--scale=0.02", "--trials=2", "--bootstrap=9", "--draws=1"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Run every experiment, with synthetic files in the form of the five UCI sets."""
    uci, out = tmp_path_factory.mktemp("uci"), tmp_path_factory.mktemp("paper")
    random, weights = np.random.default_rng(0), pd.Series({"a": 1.0, "b": -0.5, "c": 0.3})
    for name, (column, event) in DATA["UCI"].items():
        table = DATA["gaussian"](300, weights, random)
        table[column] = table.pop(DATA["OUTCOME"]).map({True: event, False: 0})
        table.to_csv(uci / f"{name}.csv", index=False)
    done = run(*JOB, uci, "--out", out, *QUICK)
    assert done.returncode == 0, done.stderr
    return out


def test_free_fits_recover_the_planted_differences(out):
    table = pd.read_csv(out / "table2.csv")
    assert (table["truth"] != 0).sum() == 4
    assert table["free"].tolist() == pytest.approx(table["truth"].tolist(), abs=0.35)


def test_constrained_fits_find_the_planted_features_if_no_others_matter(out):
    found = pd.read_csv(out / "recovery.csv").set_index(["others", "rows"])
    assert found.loc[("irrelevant", 10_000), "constrained"] == 1


def test_the_distances_are_in_the_papers_order(out):
    table = pd.read_csv(out / "table3.csv", index_col="set")
    assert table["sdd"].sort_values().index.tolist() == ["D2", "D1", "D3", "D4"]
    assert table.loc[["D3", "D4"], "sdd_p_value"].tolist() == [0.1, 0.1]
    assert table.loc["D2", "sdd_p_value"] > 0.1


@pytest.mark.parametrize(("figure", "sets"), [("figure4", 4), ("figure5", 5)])
def test_only_the_whole_set_is_at_no_distance_from_itself(out, figure, sets):
    table = pd.read_csv(out / f"{figure}.csv", index_col="percent")
    assert table.shape == (10, sets)
    assert (table.loc[100] < 1e-9).all()
    assert (table.loc[:90] > 1e-6).all(axis=None)
    assert (out / f"{figure}.png").read_bytes().startswith(b"\x89PNG")


def test_the_real_uci_sets_are_read_whole():
    sets = {name: DATA["uci"](shared("data/paper"), name) for name in DATA["UCI"]}
    assert [len(table) for table in sets.values()] == [748, 345, 768, 19_020, 267]
    assert all(0.2 < table[DATA["OUTCOME"]].mean() < 0.8 for table in sets.values())


@pytest.mark.parametrize(("blood", "message"), [(None, "blood.csv"), ("a,b\n1,2\n", "'donated'")])
def test_a_wrong_folder_is_refused_before_any_work(tmp_path, blood, message):
    if blood:
        (tmp_path / "blood.csv").write_text(blood)
    done = run(*JOB, tmp_path, "--out", tmp_path / "out")

    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
