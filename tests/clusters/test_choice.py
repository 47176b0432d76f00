import os
import platform
import sys

import dask.config
import numpy as np
import pandas as pd
import psutil
import pytest

import sddist
from sddist.clusters import choose, local, memory
from sddist.errors import InputError
from sddist.spec.placement import Placement
from tests.nightly.jobs import ROLES, registry, run

GB = 10**9


@pytest.mark.parametrize(
    ("options", "table", "kind"),
    [
        ({}, 2 * GB, "threads"),
        ({}, 3 * GB, "local"),
        ({"memory_limit": "1GB", "workers": 2}, 0.4 * GB, "threads"),
        ({"memory_limit": "1GB", "workers": 2}, 0.6 * GB, "local"),
        ({"memory_limit": "100GB"}, 3 * GB, "local"),
        ({"cluster": "threads"}, 100 * GB, "threads"),
        ({"scheduler": "tcp://127.0.0.1:8786"}, 0, "existing"),
    ],
)
def test_auto_uses_threads_only_if_the_table_fits(options, table, kind, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 8 * GB)
    assert choose(Placement(**options), table) == kind


def test_dasks_scheduler_address_yields_to_an_explicit_cluster():
    with dask.config.set({"scheduler-address": "tcp://127.0.0.1:8786"}):
        assert choose(Placement(), 0) == "existing"
        assert choose(Placement(cluster="local"), 0) == "local"


CGROUPS = {
    "a limit on an enclosing group": {
        "proc/self/cgroup": "0::/slurm/job/step\n",
        "sys/fs/cgroup/slurm/job/step/memory.max": "max\n",
        "sys/fs/cgroup/slurm/job/memory.max": "5000\n",
        "sys/fs/cgroup/slurm/job/memory.stat": "anon 1000\nfile 3900\n",
    },
    "a container of version 1, which sees its own group as the root": {
        "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n",
        "sys/fs/cgroup/memory/memory.stat": "total_cache 3900\ntotal_rss 1000\n",
    },
}


@pytest.mark.parametrize("files", CGROUPS.values(), ids=CGROUPS)
def test_container_limits_count_and_the_page_cache_does_not(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.available_bytes(tmp_path) == 4000


def test_without_cgroups_the_machine_is_the_limit(tmp_path):
    assert 0 < memory.available_bytes(tmp_path) <= psutil.virtual_memory().total


@pytest.mark.parametrize(
    ("cores", "memory_gb", "workers"), [(16, 64, 16), (16, 16, 15), (64, 256, 64), (64, 32, 31)]
)
def test_many_cores_each_get_a_worker_of_a_useful_size(cores, memory_gb, workers, monkeypatch):
    monkeypatch.setattr(local, "CPU_COUNT", cores)
    count, each = local.size(Placement(), memory_gb * GB)
    assert count == workers
    assert each >= GB and count * each <= memory_gb * GB - memory.PROCESS_BYTES


def test_local_workers_are_as_many_as_the_memory_allows(monkeypatch):
    monkeypatch.setattr(local, "CPU_COUNT", 64)
    assert local.size(Placement(), int(4.5 * GB)) == (4, GB)
    assert local.size(Placement(memory_limit="2GB"), int(4.5 * GB)) == (2, 2 * GB)
    assert local.size(Placement(workers=3, memory_limit="2GB"), GB) == (3, 2 * GB)


def test_threads_do_not_pay_for_importing_distributed():
    script = (
        "import sys; from sddist.clusters import Placement, connect\n"
        "with connect(Placement(), 0) as client: print(client, 'distributed' in sys.modules)"
    )
    assert run(sys.executable, "-c", script).stdout == "None False\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory_limit": "4"}, "such as 4GB"),
        ({"memory_limit": "lots"}, "such as 4GB"),
        ({"deadline": "tonight"}, "--deadline takes a time"),
        ({"worker_timeout": "0s"}, "--worker-timeout takes a time"),
        ({"cluster": "local", "scheduler": "tcp://127.0.0.1:8786"}, "only one"),
    ],
)
def test_senseless_placements_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Placement(**options).check()


def test_the_fits_count_as_well_as_the_rows(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2 * GB)
    narrow, wide = (memory.bytes_in_driver(0, terms, 2000, groups=2) for terms in (10, 200))
    assert [choose(Placement(), 0.2 * GB, fits) for fits in (narrow, wide)] == ["threads", "local"]
    assert (
        choose(Placement(), 0.1 * GB, wide) == "threads"
    )  # a worker would take more than it saves


PEAK_AND_ESTIMATE = """
import re, sddist
from sddist.clusters import memory

estimate = memory.bytes_on_threads
memory.bytes_on_threads = lambda *sizes: print(estimate(*sizes)) or 0
roles = {"location": "county", "group": "race", "outcome": "died", "exclude": ""}
sddist.rank("wide.parquet", **roles, penalty=1, folds=2, workers=2)
print(1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak from /proc")
def test_the_estimate_holds_on_a_wide_table(tmp_path):
    table = registry(rows=5000)
    noise = np.random.default_rng(0).normal(size=(len(table), 100))
    table.join(pd.DataFrame(noise).add_prefix("x")).to_parquet(tmp_path / "wide.parquet")
    done = run(sys.executable, "-c", PEAK_AND_ESTIMATE, cwd=tmp_path)
    *_, expected, peak = map(int, done.stdout.split())
    assert expected / 2 < peak < expected, done.stderr


FREED_BELOW_A_LIVE_ARRAY = """
import numpy as np, psutil
from sddist.clusters.memory import trim_above

process = psutil.Process()
np.ones(3_000_000)  # once this is freed, glibc puts smaller arrays in its heap
kept = [np.ones(100_000) for _ in range(250)][-1]
for size in 10**12, 0:
    trim_above(size, process)
    print(process.memory_info().rss)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc needs trimming")
def test_a_large_process_hands_freed_memory_back():
    # A Dask cluster of an earlier test leaves settings of malloc behind.
    defaults = {name: value for name, value in os.environ.items() if "MALLOC" not in name}
    done = run(sys.executable, "-c", FREED_BELOW_A_LIVE_ARRAY, env=defaults)
    untouched, trimmed = map(int, done.stdout.split())
    assert untouched - trimmed > 0.15 * GB


def test_a_table_that_proves_too_wide_moves_to_workers(monkeypatch, caplog):
    expected = sddist.rank(registry(), **ROLES, cluster="threads").ranking
    monkeypatch.setattr(memory, "BYTES_PER_TERM_PAIR", GB // 100)
    with caplog.at_level("INFO", "sddist"):
        result = sddist.rank(registry(), **ROLES, memory_limit="1GB", workers=1)
    assert "may not fit in memory" in caplog.text
    pd.testing.assert_frame_equal(result.ranking, expected, rtol=0, atol=1e-6)
