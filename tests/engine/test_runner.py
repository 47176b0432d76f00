from contextlib import closing

import pytest
from distributed import Client

from sddist.engine.graph import constant, task, tree
from sddist.engine.runner import Runner

READ = []


def read(number):
    READ.append(number)
    return number


@pytest.fixture
def runner():
    place = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with (
        Client(processes=False, n_workers=1, threads_per_worker=1, **place) as client,
        closing(Runner(client)) as runner,
    ):
        yield runner


def test_a_pass_begins_with_what_the_last_one_read_last(runner):
    kept = runner.persist(list(map(constant, range(100))))
    runner.wait(kept, lambda *_: None)
    READ.clear()
    for _ in range(3):
        assert runner.compute(tree(max, [task(read, one) for one in kept])) == 99
    for turn in 100, 200:  # a worker may start on the first few tasks that reach it
        assert len(set(READ[turn - 20 : turn]) & set(READ[turn : turn + 20])) >= 15


def test_waiting_counts_the_results_and_raises_their_errors(runner):
    counts = []
    runner.wait(runner.persist([constant(1), constant(2)]), lambda *count: counts.append(count))
    assert counts == [(1, 2), (2, 2)]
    with pytest.raises(ValueError, match="ten"):
        runner.wait(runner.persist([task(int, constant("ten"))]), lambda *_: None)
