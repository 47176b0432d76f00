"""The deployment's files, where they are only read: no systemd or Docker runs in the tests."""

import re
from configparser import ConfigParser
from pathlib import Path

import sddist

ROOT = Path(__file__).parents[2]


def test_a_killed_worker_does_not_stop_the_unit():
    unit = ConfigParser(strict=False)
    unit.read(ROOT / "deploy/systemd/sddist.service")
    assert (unit["Service"]["OOMPolicy"], unit["Service"]["KillMode"]) == ("continue", "mixed")


def test_the_image_is_named_by_this_version():
    """A driver refuses workers of any other."""
    files = [ROOT / "docs/operations.md", *filter(Path.is_file, (ROOT / "deploy").rglob("*"))]
    text = "".join(file.read_text() for file in files)
    assert set(re.findall(r"(?:sddist:|newTag: )(\d[\w.]*)", text)) == {sddist.__version__}
