"""Telling a storage service's failures from faults in the input, which have another exit code."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from sddist.credentials import redact
from sddist.errors import InputError, RunError

WRONG_REQUEST = (ValueError, ImportError, FileNotFoundError)
FAILURES = range(400, 600)
DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@contextmanager
def reaching(name: str) -> Iterator[None]:
    """Surround calls to a storage library, which by the time it fails has made its own retries."""
    try:
        yield
    except (InputError, RunError, MemoryError):
        raise
    except Exception as error:  # each storage library has errors of its own
        cause = _cause(error)
        said = redact(f"{name} ({type(cause).__name__}: {cause})")
        if _is_wrong_request(cause):
            raise InputError(f"Cannot open {said}.") from None
        raise RunError(f"Cannot reach {said}. Run again once its storage answers.") from None


@contextmanager
def unless_denied() -> Iterator[None]:
    """Surround a look beside or above the input: a user may have rights to the input alone."""
    try:
        yield
    except Exception as error:
        if not is_denied(error):
            raise


def _cause(error: BaseException) -> BaseException:
    """Over HTTP, fsspec reports any failure to look a file up as its absence."""
    cause = error.__cause__
    is_http = type(cause).__module__.startswith("aiohttp") or isinstance(cause, TimeoutError)
    return cause if cause and is_http else error


def _is_wrong_request(error: BaseException) -> bool:
    if (status := _status(error)) is not None:
        return status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in TRY_LATER
    return isinstance(error, WRONG_REQUEST) or is_denied(error)


def is_denied(error: BaseException | None) -> bool:
    """Tell a lack of rights, which only disks and S3 report as a PermissionError."""
    return (
        isinstance(error, PermissionError)
        or _status(error) in DENIED
        or (isinstance(error, OSError) and str(error).startswith("Forbidden"))  # gcsfs
        or type(error).__name__ in ("AuthenticationException", "ClientAuthenticationError")
    )


def _status(error: BaseException | None) -> int | None:
    """Return a failed request's HTTP status, by gcsfs's, aiohttp's or Azure's name for it."""
    names = ("code",) if type(error).__name__ == "HttpError" else ("status", "status_code")
    statuses = (getattr(error, name, None) for name in names)
    return next((status for status in statuses if status in FAILURES), None)


class Remote(io.RawIOBase):
    """A remote file whose failures are told apart before a format's library can blur them."""

    def __init__(self, raw: Any, name: str, can_seek: bool) -> None:
        self._raw, self._name, self._can_seek = raw, name, can_seek

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._can_seek

    def readinto(self, buffer: Any) -> int:
        with reaching(self._name):
            content = self._raw.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        with reaching(self._name):
            return bytes(self._raw.read())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._raw.seek(offset, whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._raw.tell())
