"""Moved to tests.generators.traps."""

from tests.generators.traps import *  # noqa: F403
