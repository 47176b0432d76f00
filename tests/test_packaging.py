"""The package as a user installs it: without extras, and away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.packaging

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv"]


def output(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def wheel(folder):
    output(*UV, "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_demo_compiles_once(source, tmp_path):
    output(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    output(*UV, "pip", "install", "--python", "env", source(tmp_path), cwd=tmp_path)
    demo = tmp_path / "env/bin/sddist", "demo", "--out", "out"
    first, second = output(*demo, cwd=tmp_path), output(*demo, cwd=tmp_path)
    assert "Compiling" in first and "Compiling" not in second
    assert "Synthetic county" in second and (tmp_path / "out/report.html").exists()
