from contextlib import closing
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from distributed import Client

from sddist.engine import shuffle as shuffling
from sddist.engine.graph import collect, constant, together
from sddist.engine.runner import Runner
from sddist.engine.shuffle import shuffle


class Part(NamedTuple):
    output: np.ndarray
    values: np.ndarray
    absent: None = None


def route(part):
    return part.output


@pytest.fixture(scope="module", params=["threads", "cluster"])
def runner(request):
    if request.param == "threads":
        yield Runner(threads=2)
        return
    place = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(processes=False, n_workers=2, set_as_default=False, **place) as client,
        closing(Runner(client)) as runner,
    ):
        yield runner


@pytest.mark.parametrize("most_tasks", [24, 0], ids=["as tasks", "by Dask's shuffle"])
@pytest.mark.parametrize("outputs", [1, 3, 11])
def test_every_row_reaches_its_output(runner, monkeypatch, most_tasks, outputs):
    monkeypatch.setattr(shuffling, "MOST_PARCEL_TASKS", most_tasks)
    monkeypatch.setattr(shuffling, "OUTPUTS_A_PART", 4)
    random = np.random.default_rng(outputs)
    parts = [
        Part(random.integers(outputs, size=rows), random.random((rows, 2)))
        for rows in (40, 0, 1, 25, 3)
    ]
    kept = runner.persist(list(map(constant, parts)))
    moved = runner.compute(together(shuffle(kept, route, outputs, runner)))
    assert len(moved) == outputs
    for output, received in enumerate(moved):
        sent = [row for part in parts for row in part.values[part.output == output].tolist()]
        assert sorted(received.values.tolist()) == sorted(sent)


def test_ten_times_the_parts_and_outputs_make_ten_times_the_tasks():
    def tasks(size):
        parts = list(map(constant, range(size)))
        return len(collect(shuffle(parts, route, size, SimpleNamespace(client=True))))

    assert tasks(500) <= 10 * tasks(50)


def test_map_keeps_the_order_and_raises_errors(runner):
    assert runner.map(pow, [2, 3, 4], [3, 2, 1]) == [8, 9, 4]
    assert runner.map(abs, []) == []
    with pytest.raises(ValueError, match="ten"):
        runner.map(int, ["1", "ten"])
