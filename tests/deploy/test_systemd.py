"""The unit is only read: no systemd runs in the tests."""

from configparser import ConfigParser
from pathlib import Path


def test_a_killed_worker_does_not_stop_the_unit():
    unit = ConfigParser(strict=False)
    unit.read(Path(__file__).parents[2] / "deploy/systemd/sddist.service")
    assert (unit["Service"]["OOMPolicy"], unit["Service"]["KillMode"]) == ("continue", "mixed")
