"""The package as a user installs it: without extras, and away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.nightly.jobs import ROLE_FLAGS, registry

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv"]


def output(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def wheel(folder):
    output(*UV, "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url():
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


def install(source, folder):
    output(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    output(*UV, "pip", "install", "--python", "env", source, cwd=folder)
    return folder / "env/bin/sddist", "demo", "--out", "out"


def test_the_installed_demo_compiles_once(tmp_path):
    demo = install(git_url(), tmp_path)
    first, second = output(*demo, cwd=tmp_path), output(*demo, cwd=tmp_path)
    assert "Compiling" in first and "Compiling" not in second
    assert "Synthetic county" in second and (tmp_path / "out/report.html").exists()


def test_the_images_build_step_leaves_nothing_to_compile(tmp_path):
    demo = install(wheel(tmp_path), tmp_path)
    (step,) = re.findall(r'python -c "(.*compile_all.*)"', (ROOT / "deploy/Dockerfile").read_text())
    output(tmp_path / "env/bin/python", "-c", step, cwd=tmp_path)
    assert "Compiling" not in output(*demo, cwd=tmp_path)

    table = registry().assign(weight=2.5, code=lambda rows: rows.index % 40)
    table.to_csv(tmp_path / "t.csv", index=False)
    for more in ["--categorical=code", "--weight=weight"], ["--solver=reflective", "--unit=code"]:
        ranked = output(demo[0], "rank", "t.csv", *ROLE_FLAGS, *more, "--out=t", cwd=tmp_path)
        assert "Compiling" not in ranked
