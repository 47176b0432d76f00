"""The two passes: the same inventory and rows however the table is laid out, and none uncounted."""

import json
from contextlib import closing
from importlib.util import find_spec

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from sddist.engine.reading import profile_table, read_records
from sddist.engine.runner import Runner
from sddist.errors import RunError
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import open_table, pieces, source
from tests.tables.samples import (
    ROLES,
    assert_refused,
    clean,
    inspection_of,
    ledger_of,
    read_all,
    saved,
    warnings_of,
)

AMPLE = 10**9  # bytes


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(source, "PIECE_ROWS", 100)


def layouts(folder):
    frame = clean()
    frame.to_parquet(folder / "one_group.parquet")
    frame.to_parquet(folder / "many_groups.parquet", row_group_size=30)
    frame.to_stata(folder / "t.dta", write_index=False)
    frame.to_feather(folder / "t.feather")
    if find_spec("pyreadstat"):
        import pyreadstat

        pyreadstat.write_sav(frame, str(folder / "t.sav"), row_compress=True)
        pyreadstat.write_xport(frame, str(folder / "t.xpt"))
    for start in range(0, 800, 20):
        saved(frame[start : start + 20], folder, f"parts/{start:03}.csv")
    saved(frame, folder, "t.csv.gz")
    return [*folder.iterdir(), frame, dd.from_pandas(frame, npartitions=2)]


def assert_holds_the_clean_rows(inventory, records):
    def column(name):
        return np.concatenate([getattr(piece, name) for piece in records])

    frame = clean()
    assert np.array(inventory.locations)[column("location")].tolist() == frame["county"].tolist()
    assert np.array(inventory.groups)[column("group")].tolist() == frame["race"].tolist()
    assert (
        np.array(inventory.categorical[0].levels)[column("levels")[:, 0]].tolist()
        == frame["stage"].tolist()
    )
    np.testing.assert_array_equal(column("outcome"), frame["died"])
    np.testing.assert_array_equal(column("numeric"), frame[["age", "income"]])


def test_every_layout_is_cut_into_small_pieces_in_order(tmp_path, small_pieces):
    for data in layouts(tmp_path):
        inventory, records = read_all(data)
        assert_holds_the_clean_rows(inventory, records)
        assert max(len(piece.outcome) for piece in records) <= 125 and len(records) <= 10


def test_a_piece_is_rebuilt_without_the_reader_that_came_before(
    tmp_path, small_pieces, monkeypatch
):
    class Forgetful(dict):
        def __setitem__(self, token, cursor):
            pass

    monkeypatch.setattr(pieces, "_cursors", Forgetful())
    for data in layouts(tmp_path):
        assert_holds_the_clean_rows(*read_all(data))


@pytest.mark.parametrize("room", [AMPLE, 20_000, 0])
def test_rows_are_parsed_once_if_there_is_room(tmp_path, small_pieces, monkeypatch, room):
    parsed, batches = [], pieces.Part.batches

    def counting(*arguments):
        for batch in batches(*arguments):
            parsed.append(len(batch))
            yield batch

    monkeypatch.setattr(pieces.Part, "batches", counting)
    for data in layouts(tmp_path):
        for options in {}, {"where": "income > 0"}:
            spec = Spec.build(ROLES | options)
            table = open_table(data, spec)
            parsed.clear()
            with closing(Runner()) as runner:
                profiled = profile_table(table, spec, runner, Progress(), room)
                assert sum(parsed) == 800 or room < AMPLE
                parsed.clear()
                census, records = read_records(table, profiled, spec, runner, Progress())
                assert_holds_the_clean_rows(census.inventory, list(map(runner.compute, records)))
            assert (sum(parsed) > 0) == (room < AMPLE)
            assert not any(piece.kept for piece in profiled.pieces)


def test_on_worker_processes(tmp_path, small_pieces):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        frame = clean()
        for data in (frame, dd.from_pandas(frame, npartitions=2), saved(frame, tmp_path, "t.gz")):
            assert_holds_the_clean_rows(*read_all(data, client))


def test_the_census_ignores_the_order_of_rows_and_columns(small_pieces):
    frame = clean().assign(income=lambda f: f["income"] / 1e4 + 1e9)
    frame["race"] = np.resize(["b", "B", "a", "A"], 800)
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    first, second = inspection_of(frame), inspection_of(shuffled)
    one, other = first.inventory, second.inventory
    assert one.groups == other.groups == ("A", "B")
    assert (first.ledger, first.warnings) == (second.ledger, second.warnings)
    assert one.categorical == other.categorical
    for income in (one.numeric[1], other.numeric[1]):
        assert income.mean == pytest.approx(frame["income"].mean(), abs=1e-6)
        assert income.scale == pytest.approx(frame["income"].std(ddof=0), rel=1e-7)


def test_every_row_is_used_or_counted_under_one_reason():
    frame = clean().assign(race=np.resize(["White", "Black"], 800), w=2.0, age=50.0)
    spoiled = {
        "county": [None],
        "race": [None, "Asian"],
        "died": [None, 9],
        "w": [None, 0],
        "age": [None],
    }
    extra = [frame[:1].assign(**{name: v}) for name, values in spoiled.items() for v in values]
    options = {"positive": 1, "negative": 0, "versus": "Black", "weight": "w", "missing": "drop"}
    inventory, (records,) = read_all(pd.concat([frame, *extra]), **options)
    in_cells = [
        "missing outcome",
        "other outcome value",
        "missing weight",
        "zero weight",
        "missing feature",
    ]
    reasons = ["missing location", "missing group", "group not compared", *in_cells]
    rows = json.loads(json.dumps(ledger_of(pd.concat([frame, *extra]), **options)))["rows"]
    assert rows == {"read": 808, "used": 800, "left_out": dict.fromkeys(reasons, 1)}
    place = inventory.locations.index(frame["county"][0])
    assert {r: np.argwhere(n).tolist() for r, n in inventory.left_out.items()} == {
        r: [[place, 0]] for r in in_cells
    }
    assert inventory.mean_weight == 2 and records.sample_weight.tolist() == [2] * 800


@pytest.mark.parametrize(
    ("weight", "words"), [(-2.5, "negative"), (np.inf, "infinite"), ("heavy", "--na w=heavy")]
)
def test_bad_weights(tmp_path, weight, words):
    path = saved(clean().assign(w=[1] * 799 + [weight]), tmp_path)
    assert_refused(path, "table.csv", "'w'", str(weight), words, weight="w")


def test_the_reference_is_the_group_with_the_most_usable_rows():
    frame = clean()
    frame["died"] = frame["died"].mask((frame["race"] == "White") & (frame.index % 2 == 0))
    inventory, (records,) = read_all(frame)
    assert inventory.groups == ("Black", "White")
    assert np.count_nonzero(records.group == 0) == (frame["race"] == "Black").sum()
    assert inventory.events[:, 0].sum() == frame.loc[frame["race"] == "Black", "died"].sum()
    assert "left out unevenly" in warnings_of(frame)


def test_uneven_missingness_is_called_out():
    assert not any("unevenly" in str(warning) for warning in inspection_of(clean()).warnings)
    frame = clean().assign(age=lambda f: f["age"].mask((f["race"] == "Black") & (f["age"] > 70)))
    assert "'age' is missing unevenly" in str(inspection_of(frame).warnings[-1])


def test_the_pieces_that_hold_each_location(small_pieces):
    inventory, records = read_all(clean().sort_values("county"))
    for code in range(4):
        holding = [number for number, piece in enumerate(records) if code in piece.location]
        assert inventory.pieces.first[code] == holding[0]
        assert inventory.pieces.last[code] == holding[-1]


@pytest.mark.parametrize("later", [clean(700), clean().replace("III", "IV")])
def test_a_file_that_changes_between_the_passes(tmp_path, later):
    class Rewriting(Progress):
        def advanced(self, done, total):
            saved(later, tmp_path)

    spec = Spec.build(ROLES)
    with closing(Runner()) as runner, pytest.raises(RunError, match="changed"):
        table = open_table(saved(clean(), tmp_path), spec)
        profiled = profile_table(table, spec, runner, Rewriting())
        read_records(table, profiled, spec, runner, Progress())
