import errno
import itertools
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sddist.credentials import redact
from sddist.errors import InputError, RunError
from sddist.output import lock
from sddist.output.folder import check_writable, fetch, present_files, publish
from sddist.output.lock import Lock
from sddist.output.storage import Folder


def result(mark, *extra, share=()):
    names = ["ranking.csv", "report.html", *extra]
    record = {"format_version": 1, "files": names, "share": share, "mark": mark}
    names = [*names, *(f"share/{name}" for name in share)]
    return {"run.json": json.dumps(record).encode()} | {n: f"{mark} {n}".encode() for n in names}


@pytest.fixture(params=["disk", "memory"])
def out(request, tmp_path):
    return str(tmp_path / "new [1]" / "out") if request.param == "disk" else f"memory://{tmp_path}"


def test_a_result_replaces_the_last_and_spares_other_files(out):
    publish(result("old", "changes.csv"), out)
    Folder.at(out).write("notes.txt", b"mine")
    publish(result("new"), out)

    assert fetch(out) == result("new")
    assert Folder.at(out).names() == ["notes.txt", "ranking.csv", "report.html", "run.json"]


@pytest.mark.parametrize("name", ["report.html", "run.json"])
def test_someone_elses_file_is_not_overwritten(out, name):
    Folder.at(out).write(name, b"mine")
    with pytest.raises(InputError, match=name):
        check_writable(out)
    with pytest.raises(InputError, match=name):
        publish(result("new"), out)
    assert Folder.at(out).names() == [name]
    assert Folder.at(out).read(name) == b"mine"


def test_nor_is_someone_elses_file_in_share(out):
    (Folder.at(out) / "share").write("report.html", b"mine")
    with pytest.raises(InputError, match=r"share/report\.html"):
        publish(result("new", share=["report.html"]), out)
    assert Folder.at(out).read("share/report.html") == b"mine"


def test_a_record_cannot_claim_files_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    record = {"format_version": 1, "files": ["../precious"]}
    Folder.at(tmp_path / "out").write("run.json", json.dumps(record).encode())
    with pytest.raises(InputError):
        publish(result("new"), tmp_path / "out")
    assert (tmp_path / "precious").read_text() == "mine"


class Killed(BaseException):
    pass


def kill_at(patch, step):
    """Let `step` changes to storage through, and then none, not even those of a clean-up."""
    count = itertools.count()

    def mortal(change):
        def changed(*arguments):
            if next(count) >= step:
                raise Killed
            return change(*arguments)

        return changed

    for name in ("write", "move", "remove"):
        patch.setattr(Folder, name, mortal(getattr(Folder, name)))


def test_death_at_any_step_leaves_one_whole_result(out, monkeypatch):
    old = result("old", "changes.csv", share=["changes.csv", "report.html"])
    new = result("new", "models.parquet", share=["report.html"])
    monkeypatch.setattr(lock, "_is_running", lambda pid: False)
    survivors = []
    for step in itertools.count():
        publish(old, out)
        assert fetch(out) == old
        assert {name for name in present_files(Folder.at(out)) if name[0] != "."} == set(old)
        with monkeypatch.context() as patch:
            kill_at(patch, step)
            try:
                publish(new, out)
                break
            except Killed:
                pass
        survivors.append(fetch(out))
        check_writable(out)
        if Folder.at(out).read("run.json"):  # all that a script which reads the folder checks
            assert {name: Folder.at(out).read(name) for name in survivors[-1]} == survivors[-1]

    switch = survivors.index(new)
    assert switch > 3
    assert survivors == [old] * switch + [new] * (len(survivors) - switch)


def test_a_failed_write_leaves_the_last_result_and_no_litter(tmp_path, monkeypatch):
    publish(result("old"), tmp_path)
    writes = itertools.count()

    def fill_up(_):
        if next(writes) > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(RunError, match="No space left"):
        publish(result("new"), tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == result("old")


def test_a_reader_among_several_writers_never_sees_a_mixture(tmp_path):
    publish(result(0), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(publish, result(mark), tmp_path) for mark in range(1, 13)]
        while not all(writer.done() for writer in writers):
            files = fetch(tmp_path)
            assert files == result(json.loads(files["run.json"])["mark"])
    assert [writer.exception() for writer in writers] == [None] * 12
    assert {path.name for path in tmp_path.iterdir()} == set(result(0))


def test_fetch_follows_latest_and_refuses_what_is_no_result(tmp_path):
    with pytest.raises(InputError, match="not a result"):
        fetch(tmp_path / "absent")
    publish(result("night"), tmp_path / "runs" / "1")
    (tmp_path / "latest.json").write_text('{"run": "runs/1"}')
    assert fetch(tmp_path) == result("night")
    with pytest.raises(InputError, match="scheduled job"):
        check_writable(tmp_path)
    (tmp_path / "runs" / "1" / "report.html").unlink()
    assert fetch(tmp_path).keys() == result("night").keys() - {"report.html"}


def test_checking_a_folder_leaves_no_trace_and_names_what_is_wrong(tmp_path):
    check_writable(tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    for out, message in [
        (tmp_path / "file", "not a folder"),
        (tmp_path / "file" / "out", "not a folder"),
        ("nosuch://bucket", "nosuch"),
        ("", "empty"),
    ]:
        with pytest.raises(InputError, match=message):
            check_writable(out)


@pytest.mark.parametrize(
    ("cause", "verdict"),
    [
        (PermissionError("Access Denied"), InputError),
        (OSError(errno.EROFS, "Read-only file system"), InputError),
        (OSError(errno.ENOSPC, "No space left on device"), RunError),
        (Exception("Could not connect to the endpoint URL"), RunError),
    ],
)
def test_only_a_fault_that_would_recur_is_blamed_on_the_job(tmp_path, monkeypatch, cause, verdict):
    def refuse(*_):
        raise cause

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(verdict, match="Could not write"):
        check_writable(tmp_path)


def test_the_lock_of_a_killed_process_is_taken_at_once(tmp_path, monkeypatch):
    script = (
        "import os, sys; from sddist.output.lock import Folder, Lock\n"
        "with Lock(Folder.at(sys.argv[1])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert len(list(tmp_path.iterdir())) == 1
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("waited for a dead process"))
    with Lock(Folder.at(tmp_path)):
        pass
    assert list(tmp_path.iterdir()) == []


def test_another_machines_lock_holds_until_its_lease_is_over(out, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.1)
    folder, claim = Folder.at(out), ".sddist-lock-1-abc-1-def"
    folder.write(claim, str(time.time() + 3600).encode())
    with pytest.raises(RunError, match="Another run is still writing"), Lock(folder):
        pass
    assert folder.names() == [claim]

    folder.write(claim, str(time.time() - 1).encode())
    with Lock(folder):
        assert claim not in folder.names()


def test_a_holder_renews_its_lease(out, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.1)
    folder = Folder.at(out)
    with Lock(folder):
        (claim,) = filter(lock.CLAIM.fullmatch, folder.names())
        first = folder.read(claim)
        assert any(time.sleep(0.02) or folder.read(claim) not in (first, None) for _ in range(3000))


def test_a_stalled_holder_finds_out_that_it_was_replaced(out):
    folder = Folder.at(out)
    with Lock(folder) as stalled:
        folder.write(folder.names()[0], b"0")
        with Lock(folder), pytest.raises(RunError, match="took over"):
            stalled.confirm()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at sftp://me:p@ss/w0rd@host/out now", "at sftp://***@host/out now"),
        ("'https://host/a.csv?sig=abc&se=1' failed", "'https://host/a.csv?***' failed"),
        ("https://a-token@host/x", "https://***@host/x"),
        ("key dummy-secret-key was refused", "key *** was refused"),
        ("s3://bucket/part-?.csv", "s3://bucket/part-?.csv"),
        ("abfs://container@account/out", "abfs://container@account/out"),
    ],
)
def test_credentials_are_hidden_and_nothing_else(text, shown, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret-key")
    assert redact(text) == shown
