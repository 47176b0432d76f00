"""How the rows are stored, cut and scheduled must not change a result."""

from functools import cache

import numpy as np
import pytest
from distributed import Client

from sddist.design import sample, shards
from sddist.engine import layout, partition, pooled, shuffle, spread
from sddist.tables import source
from tests.generators import traps
from tests.synthetic import QUICK, assert_same_scores, plant, ranked

TABLE = plant([6000, *[400] * 24], seed=4, levels=(3, 30)).table.astype({"place": str})
TABLE["w"] = np.random.default_rng(0).integers(1, 4, len(TABLE))
FORMS = {
    "mixed features": {"exclude": "w"},
    "identical rows, weighted": {"features": "c0", "weight": "w"},
}


@cache
def expected(form="mixed features"):
    return ranked(TABLE, workers=1, **FORMS[form])


def in_files(table, folder, count):
    for number, rows in enumerate(np.array_split(np.arange(len(table)), count)):
        table.iloc[rows].to_parquet(folder / f"{number:03}.parquet")
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_row_order_files_and_threads(form, tmp_path):
    shuffled = in_files(TABLE.sample(frac=1, random_state=1), tmp_path, 7)
    assert_same_scores(ranked(shuffled, workers=3, **FORMS[form]), expected(form))
    assert_same_scores(ranked(TABLE.sort_values(["place", "x0"]), **FORMS[form]), expected(form))


def test_worker_processes():
    assert_same_scores(ranked(TABLE, exclude="w", cluster="local", workers=2), expected())


def test_an_active_client_and_a_scheduler_address():
    with Client(
        processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as client:
        for options in {}, {"scheduler": client.scheduler.address}:
            done = client.cluster.scheduler.n_tasks
            assert_same_scores(ranked(TABLE, exclude="w", **options), expected())
            assert client.cluster.scheduler.n_tasks > done


@pytest.mark.parametrize("base", ["pooled", "location"])
def test_a_location_spread_over_blocks_and_dasks_own_shuffle(base, monkeypatch):
    for module in shards, layout:
        monkeypatch.setattr(module, "SHARD_ROWS", 1000)
    whole = ranked(TABLE, exclude="w", base=base)

    seen, arrange = [], partition.Arranger.arrange
    monkeypatch.setattr(
        partition.Arranger, "arrange", lambda *a: seen.append(arrange(*a)) or seen[-1]
    )
    monkeypatch.setattr(layout, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(layout, "SMALLEST_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(shuffle, "MOST_PARCEL_TASKS", 3)
    assert_same_scores(ranked(TABLE, exclude="w", base=base), whole)
    assert (
        sum(0 in part.cells for part, _ in seen) == 6 and max(len(part) for part, _ in seen) < 1500
    )


def test_the_sample_that_starts_the_pooled_fit(monkeypatch):
    whole = expected()
    monkeypatch.setattr(pooled.pooled, "sample_stride", lambda *_: 150)
    assert_same_scores(ranked(TABLE, exclude="w"), whole)


def test_a_whole_study_on_a_sample_of_many_pieces_and_blocks(monkeypatch, tmp_path):
    """A risk score with trees, censoring, and units that cross locations and blocks."""
    table, risk = traps.confounded("corner", 8, [9000, *[1500] * 7])
    unit = np.random.default_rng(0).integers(400, size=len(table))
    table = traps.censored(table, risk, by_age=0.5).assign(unit=unit, stratum=unit % 7)
    study = {"time": "days", "horizon": 365, "unit": "unit", "strata": "stratum", **QUICK}
    monkeypatch.setattr(sample, "FEWEST", 12_000)
    for module in shards, layout:
        monkeypatch.setattr(module, "SHARD_ROWS", 1000)
    whole = ranked(table, **study)
    assert whole.run["adjustment"]["trees"] > 0

    monkeypatch.setattr(layout, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(layout, "SMALLEST_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(spread, "BLOCKS_A_BUCKET", 3)
    monkeypatch.setattr(source, "PIECE_ROWS", 3000)
    shuffled = in_files(table.sample(frac=1, random_state=1), tmp_path, 5)
    with Client(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None):
        assert_same_scores(ranked(shuffled, **study), whole)
