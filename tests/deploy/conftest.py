import shutil
import tempfile
from pathlib import Path

import pytest

import sddist
from tests.deploy.network import Network
from tests.nightly.jobs import ROLES, registry


@pytest.fixture(scope="module")
def network():
    # Not pytest's own folder, whose path can be too long for a Unix socket.
    folder = Path(tempfile.mkdtemp(prefix="sddist-test-"))
    with Network(folder) as private:
        yield private
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def local_ranking():
    return sddist.rank(registry(), **ROLES, cluster="threads").ranking


@pytest.fixture
def folder(tmp_path):
    """A folder with the table, and with a name that a shell or Kubernetes would misread."""
    folder = tmp_path / "it's $(HOME) `id`; é"
    folder.mkdir()
    registry().to_csv(folder / "registry.csv", index=False)
    return folder
