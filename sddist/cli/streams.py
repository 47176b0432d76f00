"""Standard streams whose reader may have gone."""

import io
import os
from typing import Any, TextIO, cast


class Forgiving:
    """Drops what cannot be written, so that the exit code tells of the work and not of a pipe."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    @classmethod
    def of(cls, stream: TextIO | None) -> TextIO:
        """Python gives None for a stream that was closed before it started."""
        return cast(TextIO, cls(stream or io.StringIO()))

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            # What is left in the buffer would fail again at exit, and set the exit code to 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
