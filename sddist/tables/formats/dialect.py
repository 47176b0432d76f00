"""How a text file is laid out, and where its records begin."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from sddist.spec.reading import Reading
from sddist.tables.formats.header import SEARCHED_ROWS, Header, find_header, find_notes

SEPARATORS = (",", ";", "\t", "|")
WINDOW = 1 << 17  # characters looked at to find a boundary, unless lines are long
WINDOW_LINES = 8
_LINE_WITH_QUOTE = re.compile(rb'(?<![^\r\n])[^"\r\n]*+"[^\r\n]*')
_QUOTED_LINE_END = re.compile(rb'"[^"\r\n]*(?:\r\n|\n|\r(?=.))')


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]
    preamble: str  # the text up to the first row of data
    window: int = WINDOW
    names_end: int = 0  # within the preamble, which may go on with more header

    def record_start(self, window: bytes) -> int:
        """Guess the first start of a record in bytes cut from anywhere. `is_whole` checks it."""
        lines = [line.decode("latin-1") for line in window.splitlines(keepends=True)]
        if b'"' in window:
            for skipped in range(1, min(len(lines) - 1, 200)):
                records = csv.reader(lines[skipped:-1], delimiter=self.separator, strict=True)
                with suppress(csv.Error):
                    if all(len(row) in (0, len(self.header)) for row in islice(records, 5)):
                        return sum(map(len, lines[:skipped]))
        return len(lines[0]) if lines else 0

    def is_whole(self, block: bytes) -> bool:
        """Tell whether a block that starts at a record closes every quote that it opens.

        Arrow would let an open quote swallow the rows after it without a word.
        """
        if b'"' not in block:
            return True
        end = rf"\x{ord(self.separator):02x}\r\n"
        bare = f'[^"{end}][^{end}]*'
        field = rf'(?:"(?:[^"]|"")*" *|(?:"(?:[^"\r\n]|"")*")?{bare})?'
        text = pa.array([block], pa.large_binary())
        return bool(pc.match_substring_regex(text, f"^{field}(?:[{end}]{field})*$")[0].as_py())

    def unclosed_line(self, block: bytes) -> int:
        """Return the start of the line that keeps a block from being whole."""
        odd = [line for line in _LINE_WITH_QUOTE.finditer(block) if line[0].count(b'"') % 2]
        # Quoted newlines pair up, so the culprit is the first whose partner does not close it.
        for opened, closed in zip(odd[::2], odd[1::2], strict=False):
            if not self.is_whole(block[opened.start() : closed.end()]):
                return opened.start()
        return odd[-1].start() if odd else 0

    def whole_records(self, text: bytes) -> bytes:
        """Return most of text that starts at a record, up to the end of one; or none of it."""
        cut = max(len(text) - self.window, 0)
        cut += self.record_start(text[cut:])
        for _ in range(8):
            if text.endswith((b"\n", b"\r"), 0, cut) and self.is_whole(text[:cut]):
                return text[:cut]
            # The guess fell inside quotes, so try the end of the line that may close them.
            if not (line := _QUOTED_LINE_END.search(text, cut)):
                break
            cut = line.end()
        return b""

    def rows_below_names(self, head: str) -> list[list[str]]:
        """Return the first of them, without the last, which may be cut short."""
        rows, _ = _records(head[self.names_end :], self.separator, SEARCHED_ROWS)
        return rows[:-1]

    def split_notes(self, block: bytes) -> tuple[bytes, int]:
        """Return a file's last block without its footnotes, and how many those were."""
        start = max(len(block) - self.window // 4, 0)
        start += self.record_start(block[start:]) if start else 0
        tail = block[start:].decode(errors="replace")
        rows, ends = _records(tail, self.separator, None)
        first_note = find_notes(rows)
        if first_note == len(rows) or (first_note == 0 and start):
            return block, 0
        end_of_rows = ends[first_note - 1] if first_note else 0
        notes = sum(any(map(str.strip, row)) for row in rows[first_note:])
        return block[:start] + tail[:end_of_rows].encode(), notes


def window_for(head: str) -> int:
    return max(WINDOW, WINDOW_LINES * max(map(len, re.split("[\r\n]", head))))


def sniff(head: str, wanted: Collection[str], spec: Reading) -> Dialect:
    """Choose the separator and the header line under which the named columns appear."""
    skipped = "".join(islice(io.StringIO(head, newline=""), spec.skip_rows or 0))
    start = len(skipped) or int(head.startswith("\ufeff"))
    window = window_for(head)
    csv.field_size_limit(max(csv.field_size_limit(), window))  # one name may be most of a header

    def header_with(separator: str) -> Header:
        rows, _ = _records(head[start:], separator, SEARCHED_ROWS)
        return find_header(rows, wanted, spec.skip_rows is not None)

    headers = {mark: header_with(mark) for mark in spec.delimiter or SEPARATORS}
    separator = max(headers, key=lambda mark: (headers[mark].found, headers[mark].width))
    _, width, place = headers[separator]
    if not width:
        return Dialect(separator, [], head[:start], window)
    rows, ends = _records(head[start:], separator, place + (spec.header_rows or 1))
    return Dialect(separator, rows[place], head[: start + ends[-1]], window, start + ends[place])


def _records(text: str, separator: str, most: int | None) -> tuple[list[list[str]], list[int]]:
    """Return the first records, and the offset at which each ends."""
    offset = 0

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
            offset = line.end()
            yield line[0]

    rows, ends = [], []
    with suppress(csv.Error):  # what follows a bad record is for the real parser to report
        for row in islice(csv.reader(lines(), delimiter=separator), most):
            rows.append(row)
            ends.append(offset)
    return rows, ends
