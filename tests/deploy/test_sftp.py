import socket

import pytest
from click.testing import CliRunner

import sddist
from sddist.cli.main import main
from sddist.output import lock
from tests.nightly.jobs import ROLE_FLAGS, assert_same_ranking, registry, write_job
from tests.servers import sftp_server


@pytest.fixture
def url(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # away from the user's own keys
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    registry().to_csv(tmp_path / "registry.csv", index=False)
    with sftp_server(tmp_path) as url:
        yield url


def rank(folder, out):
    return CliRunner().invoke(
        main, ["rank", str(folder / "registry.csv"), *ROLE_FLAGS, "--out", out]
    )


def test_a_result_is_written_replaced_and_loaded(url, tmp_path, local_ranking):
    for _ in range(2):
        done = rank(tmp_path, f"{url}/new/out")
        assert done.exit_code == 0, done.output
        assert "hunter2" not in done.output
    assert_same_ranking(f"{url}/new/out", local_ranking)
    assert not list((tmp_path / "new/out").glob(".*"))


def test_nights_are_kept_and_pruned_while_the_lock_is_renewed(url, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.1)
    job = write_job(tmp_path, out=f"{url}/out", keep=1)
    for _ in range(2):
        done = CliRunner().invoke(main, ["run", str(job), "--force"])
        assert done.exit_code == 0, done.output
    assert sddist.load(tmp_path / "out").run["nightly"]["previous"]
    assert len(list((tmp_path / "out/runs").iterdir())) == 1


def test_a_wrong_password_is_bad_input_and_an_absent_server_is_not(url, tmp_path):
    assert rank(tmp_path, url.replace("hunter2", "wrong") + "/out").exit_code == 2
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        assert rank(tmp_path, f"sftp://127.0.0.1:{unlistening.getsockname()[1]}/out").exit_code == 1
