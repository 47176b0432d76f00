"""Google's and Azure's storage, by stand-ins that fail as gcsfs and adlfs do."""

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import sddist
from sddist.output.storage import Folder
from tests.tables.samples import assert_refused, clean, inventory_of


class HttpError(Exception):
    """gcsfs.retry.HttpError"""

    code = 401


class HttpResponseError(Exception):
    """azure.core.exceptions.HttpResponseError"""

    status_code = 403


class Guarded(MemoryFileSystem):
    """A bucket in which the user has rights to one prefix."""

    protocol, cachable, denial = "guarded", False, None

    @classmethod
    def _strip_protocol(cls, path):
        return "/" + path.removeprefix("guarded://").strip("/")

    def _check(self, path):
        if "/mine" not in path:
            raise self.denial

    def exists(self, path, **options):
        self._check(path)
        return super().exists(path, **options)

    def pipe_file(self, path, value, **options):
        self._check(path)
        return super().pipe_file(path, value, **options)


@pytest.fixture(
    params=[OSError("Forbidden: b/bucket/o\nno access"), HttpError(), HttpResponseError()],
    ids=["GCS 403", "GCS 401", "Azure"],
)
def bucket(request, monkeypatch):
    fsspec.register_implementation("guarded", Guarded, clobber=True)
    monkeypatch.setattr(Guarded, "denial", request.param)
    monkeypatch.setattr(Guarded, "store", {})
    return Guarded()


def test_rights_to_the_input_alone_are_enough(bucket):
    bucket.pipe_file("/bucket/teams/mine/t.parquet", clean().to_parquet())
    assert inventory_of("guarded://bucket/teams/mine").rows.sum() == 800


def test_a_denial_is_bad_input_and_no_outage(bucket, monkeypatch):
    assert_refused("guarded://bucket/teams/theirs/t.parquet", "Cannot open")
    monkeypatch.setattr(Guarded, "async_impl", True)
    with pytest.raises(sddist.InputError, match="--out"):
        Folder.at("guarded://bucket/teams/theirs").check_writable()


def test_a_move_does_not_rely_on_a_copy_that_ends_later(monkeypatch, tmp_path):
    monkeypatch.setattr(MemoryFileSystem, "async_impl", True)
    monkeypatch.setattr(MemoryFileSystem, "cp_file", lambda *_: "pending")
    folder = Folder.at(f"memory://{tmp_path.name}")
    folder.write("old", b"figures")
    folder.move("old", folder, "new")
    assert (folder.read("old"), folder.read("new")) == (None, b"figures")
