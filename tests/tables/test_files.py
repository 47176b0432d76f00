"""A file's bytes: compressed, served over HTTP or SFTP, failing, or changing during a run."""

import gzip
import os
import re
import socket
from http.server import BaseHTTPRequestHandler

import pytest

import sddist
from sddist import pipeline
from sddist.spec import Spec
from sddist.tables import open_table
from tests.servers import http_server, sftp_server
from tests.tables.samples import ROLES, assert_ranks_as, assert_refused, clean, ranking, saved

WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path, index=False, row_group_size=100),
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("sddist.tables.source.PIECE_ROWS", 200)
    monkeypatch.setattr("sddist.tables.files.REMOTE_BLOCK", 2000)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.dta", "t.xlsx"])
def test_any_format_may_be_gzipped(tmp_path, name):
    WRITERS[name](clean(), tmp_path / name)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()))
    assert_ranks_as(tmp_path / f"{name}.gz")


@pytest.mark.parametrize("codec", ["gz", "gzip", "snappy"])
def test_parquet_that_is_only_named_after_its_codec(tmp_path, codec):
    clean().to_parquet(tmp_path / f"t.parquet.{codec}", compression="gzip")
    assert_ranks_as(tmp_path)


def serving(folder, ranges=False, length=True, faults=()):
    """Serve a folder. Once `faults` holds a status, or "drop", every answer is that."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, (fault,) = folder / self.path[1:].partition("?")[0], faults or [None]
            if isinstance(fault, int) or not path.is_file():
                return self.send_error(fault or 404)
            content = path.read_bytes()
            asked = ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            content = content[int(asked[1]) : int(asked[2]) + 1] if asked else content
            self.send_response(206 if asked else 200)
            if length:
                self.send_header("Content-Length", len(content))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content[: len(content) // 2] if fault else content)
            return None

        do_HEAD = do_GET

    return http_server(Handler)


@pytest.mark.parametrize("server", [{"ranges": True}, {}, {"length": False}], ids=str)
@pytest.mark.parametrize("name", WRITERS)
def test_http_with_and_without_ranges(tmp_path, name, server):
    WRITERS[name](clean(), tmp_path / name)
    with serving(tmp_path, **server) as url:
        assert_ranks_as(f"{url}/{name}?download=1")


@pytest.mark.parametrize("fault", [500, 503, 429, "drop"])
@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_server_that_fails_is_no_fault_of_the_input(tmp_path, name, ranges, fault):
    WRITERS[name](clean(), tmp_path / name)
    spec, faults = Spec.build(ROLES), []
    with serving(tmp_path, ranges, faults=faults) as url:
        source = open_table(f"{url}/{name}", spec)
        faults.append(fault)
        with pytest.raises(sddist.RunError, match="Cannot reach"):
            pipeline.run(source, spec)
        with pytest.raises(sddist.RunError, match="Cannot reach"):
            ranking(f"{url}/{name}")


def test_an_absent_file_is_bad_input_and_an_absent_server_is_not(tmp_path):
    with serving(tmp_path) as url:
        assert_refused(f"{url}/t.csv", "404")
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        with pytest.raises(sddist.RunError, match="Cannot reach"):
            ranking(f"http://127.0.0.1:{unlistening.getsockname()[1]}/t.csv")


def test_a_folder_over_sftp_is_read_by_several_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    for start in range(0, 800, 200):
        saved(clean()[start : start + 200], tmp_path, f"in/{start}.csv")
    with sftp_server(tmp_path) as url:
        assert_ranks_as(f"{url}/in", workers=2)


CHANGES = {
    "longer": lambda write, path: write(clean(1000), path),
    "reordered": lambda write, path: write(clean()[::-1].reset_index(drop=True), path),
    "half written": lambda _, path: path.write_bytes(path.read_bytes()[:1000]),
    "deleted": lambda _, path: path.unlink(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("name", ["t.csv", "t.csv.zip", "t.parquet", "t.feather", "t.dta"])
def test_a_file_that_changes_ends_the_run(tmp_path, name, change):
    WRITERS[name](clean(), tmp_path / name)
    spec = Spec.build(ROLES)
    source = open_table(tmp_path / name, spec)
    change(WRITERS[name], tmp_path / name)
    with pytest.raises(sddist.RunError, match=f"{name} changed while"):
        pipeline.run(source, spec)


def test_a_file_that_changes_under_an_open_reader_ends_the_run(tmp_path):
    clean().to_parquet(path := tmp_path / "t.parquet")
    (part,) = open_table(path, Spec.build(ROLES)).parts
    batches = part.batches(100)
    next(batches)
    clean(900).to_parquet(path)
    with pytest.raises(sddist.RunError, match="changed while"):
        list(batches)


def test_a_subfolder_that_cannot_be_listed_is_refused_unless_it_is_hidden(tmp_path, monkeypatch):
    saved(clean(), tmp_path)
    listing = os.scandir

    def forbidding(path):  # permissions do not bind root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return listing(path)

    monkeypatch.setattr(os, "scandir", forbidding)
    (tmp_path / ".locked").mkdir()
    assert len(ranking(tmp_path))
    (tmp_path / "locked").mkdir()
    with pytest.raises(sddist.InputError, match=r"Permission denied.*locked"):
        ranking(tmp_path)
