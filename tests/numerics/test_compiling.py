"""How the kernels get to run, each time in a process of its own."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import sddist
from sddist.demo import registry
from sddist.numerics import compile_all
from tests.synthetic import ROLES, assert_same_scores, plant, ranked


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_small_table_gives_the_same_result_with_nothing_compiled(tmp_path):
    table, out = tmp_path / "table.parquet", tmp_path / "out"
    plant([300, 400, 250], numeric=2, levels=(3, 9)).table.to_parquet(table)
    roles = [f"--{role}={column}" for role, column in ROLES.items()]
    python("-m", "sddist", "rank", table, *roles, "--out", out, NUMBA_DISABLE_JIT="1")
    ranked(table).save(tmp_path / "compiled")
    assert_same_scores(sddist.load(out), sddist.load(tmp_path / "compiled"), atol=1e-9)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    # Root may write anywhere, so a file stands where each of the cache's folders would be.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    (tmp_path / "script.py").write_text(
        "from sddist.numerics.kernels.jit import kernel\n"
        "@kernel\n"
        "def double(x):\n"
        "    return 2 * x\n"
        "print(double(21), len(double.signatures), double.stats.cache_path)\n"
    )
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert python(tmp_path / "script.py", **nowhere).split() == ["42", "1", "None"]


SCRIPT = """
from sddist.numerics.kernels.jit import kernel
@kernel
def double(x):
    return 2 * x
print(double(21), double(4), len(double.__wrapped__.stats.cache_hits))
"""


@pytest.mark.parametrize(("suffix", "kept_bytes"), [("nbi", 0), ("nbi", 60), ("nbc", 900)])
def test_a_damaged_cache_costs_one_compilation(tmp_path, suffix, kept_bytes):
    (script := tmp_path / "script.py").write_text(SCRIPT)

    def run():
        double = runpy.run_path(script, run_name=__name__)["double"]
        return len(double.__wrapped__.stats.cache_hits)

    assert (run(), run()) == (0, 1)
    (file,) = Path(runpy.run_path(script)["double"].__wrapped__.stats.cache_path).glob(
        f"*.{suffix}"
    )
    file.write_bytes(file.read_bytes()[:kept_bytes])
    assert (run(), run()) == (0, 1)


def test_a_cache_that_cannot_be_written_to_does_not_stop_a_kernel(tmp_path):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    (tmp_path / "script.py").write_text(no_room + SCRIPT)
    assert python("-B", tmp_path / "script.py").split() == ["42", "8", "0"]
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_users_own_jitclass_compiles_beside_the_kernels():
    compile_all()

    @numba.experimental.jitclass([("value", numba.float64)])
    class Holder:
        def __init__(self, value):
            self.value = value

    assert Holder(2.5).value == 2.5


def compiled():
    """Count the compiled versions of each kernel."""
    return {
        value.__wrapped__.py_func: len(value.__wrapped__.signatures)
        for module in list(sys.modules)
        if module.startswith("sddist.")
        for value in vars(sys.modules[module]).values()
        if numba.extending.is_jitted(getattr(value, "__wrapped__", None))
    }


def test_the_demo_compiles_each_kernel_once_and_no_other_table_needs_more():
    script = "from tests.numerics.test_compiling import *; compare_before_and_after_runs()"
    python("-c", script)


def compare_before_and_after_runs():
    roles = {"location": "county", "group": "race", "outcome": "survived", "exclude": ""}
    sddist.rank(registry().patients, **roles)
    before = compiled()
    compile_all()
    for levels in (3,), (3, 50):
        table = plant([3000] * 4, levels=levels).table
        table["event"] |= (np.abs(table["x0"] - 3) > 1.2).astype("int8")  # a curve, for the trees
        ranked(table.assign(w=1.0 + table["event"]), weight="w")
        ranked(table, solver="reflective")
    assert min(before.values()) > 0
    assert compiled() == before and max(before.values()) == 1
