"""How the kernels get to run, each time in a process of its own."""

import os
import subprocess
import sys

import numba
import numpy as np

import sddist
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


def test_cached_kernels_run_without_the_compiler_being_set_up():
    script = (
        "import sys, sddist.numerics; sddist.numerics.compile_all(); "
        "print('numba.np.arraymath' in sys.modules)"
    )
    python("-c", script)
    assert python("-c", script).split() == ["False"]


def compiled():
    """Count the compiled versions of each kernel."""
    return {
        value.py_func: len(value.signatures)
        for module in list(sys.modules)
        if module.startswith("sddist.")
        for value in vars(sys.modules[module]).values()
        if numba.extending.is_jitted(value) and value.stats.cache_path
    }


def test_no_run_needs_more_than_compile_all_compiles():
    script = "from tests.numerics.test_compiling import *; compare_before_and_after_runs()"
    python("-c", script)


def compare_before_and_after_runs():
    compile_all()
    before = compiled()
    for levels in (3,), (3, 50):
        table = plant([3000] * 4, levels=levels).table
        table["event"] |= (np.abs(table["x0"] - 3) > 1.2).astype("int8")  # a curve, for the trees
        ranked(table.assign(w=1.0 + table["event"]), weight="w")
        ranked(table, solver="reflective")
    assert min(before.values()) > 0
    assert compiled() == before
