"""CSV and its kin. Every cell is read as text: types are decided for the whole table, later."""

import codecs
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv

from sddist.errors import InputError
from sddist.notices.quoting import quoted
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.files import File
from sddist.tables.formats.dialect import WINDOW, Dialect, sniff, window_for
from sddist.tables.formats.header import check_header_rows
from sddist.tables.formats.table import Columns, Stretch, Table, columns_of

LARGEST_BLOCK = 16 << 20


class SplitError(InputError):
    """A byte range did not parse. Reading the file from its start mends that, or finds the row."""


class Delimited(Table):
    header_advice = " If that is not the header, set --separator or --skip-rows."

    def __init__(self, file: File, wanted: Collection[str], spec: Reading) -> None:
        encoding = codecs.lookup(spec.encoding).name.removesuffix("-sig")
        head = _head(file, encoding)
        dialect = sniff(head, wanted, spec)
        if not dialect.header:
            below = " below the lines that --skip-rows skips" if spec.skip_rows else ""
            raise InputError(f"{file.name} has no header and no usable rows{below}.")
        check_header_rows(file.name, dialect.rows_below_names(head), spec)
        super().__init__(file.name, dialect.header)
        self.hints_decimal_comma = dialect.separator == ";"
        lines = max(head.count("\n"), head.count("\r"), 1)
        self.text = Text(file, encoding, dialect, row_bytes=len(head) // lines + 1)

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        text, file = self.text, self.text.file
        size = file.content_size
        can_seek = file.can_seek and "\n".encode(text.encoding) == b"\n"
        if not rows or not can_seek or size <= text.block_bytes(rows):
            return [Stretch(size // text.row_bytes + 1, partial(text.read_all, positions))]
        rows_each = text.block_bytes(rows) // text.row_bytes
        return [
            Stretch(rows_each, partial(text.read_range, positions, start, stop))
            for start, stop in text.ranges(text.header_bytes, None, rows)
        ]


def _head(file: File, encoding: str) -> str:
    """Return the start of a file: enough to hold several of its lines, however long they are."""
    decoder = codecs.getincrementaldecoder(encoding)()
    with file.stream() as raw:
        head = decoder.decode(raw.read(2 * WINDOW))
        if "\0" in head[:1000]:
            raise UnicodeError
        while len(head) < window_for(head) and (more := raw.read(len(head))):
            head += decoder.decode(more)
            _refuse_long_line(file, head.encode(), 0)
    return head


def _refuse_long_line(file: File, block: bytes, lines_before: int) -> None:
    start = 0
    while (stop := start + limits.LINE_BYTES + 1) <= len(block):
        line_end = max(block.rfind(b"\n", start, stop), block.rfind(b"\r", start, stop))
        if line_end < 0:
            line = lines_before + _line_ends(block[:start]) + 1
            raise InputError(
                f"{file.name}: line {line:,} is past the limit of {limits.LINE_BYTES:,} bytes: "
                f"{quoted([block[start : start + 100].decode(errors='replace')])}. Mend that line, "
                "or save the table without its longest column."
            )
        start = line_end + 1


def _read_ahead(raw: IO[bytes], size: int, reader: Executor) -> Iterator[bytes]:
    """Yield chunks, while another thread fetches and decompresses the next."""
    coming = reader.submit(raw.read, size)
    while chunk := coming.result():
        coming = reader.submit(raw.read, size)
        yield chunk


def _line_ends(block: bytes) -> int:
    if b"\r" not in block:
        return block.count(b"\n")
    return block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")


@dataclass(frozen=True)
class Text:
    file: File
    encoding: str
    dialect: Dialect
    row_bytes: int

    @property
    def header_bytes(self) -> int:
        return len(self.dialect.preamble.encode(self.encoding))

    def block_bytes(self, rows: int) -> int:
        return max(min(rows * self.row_bytes, LARGEST_BLOCK), self.dialect.window)

    def ranges(self, start: int, stop: int | None, rows: int) -> list[tuple[int, int | None]]:
        """Divide offsets into ranges of about so many rows. None is the end of the file."""
        # The last range takes the remainder, so that it holds all the footnotes.
        end = self.file.size - self.dialect.window if stop is None else stop
        starts = range(start, max(end, start + 1), self.block_bytes(rows))
        return list(zip(starts, [*starts[1:], stop], strict=True))

    def read_all(self, positions: list[int], rows: int) -> Iterator[Columns]:
        size = self.block_bytes(rows)
        line = len(self.dialect.preamble.splitlines())
        decoder = codecs.getincrementaldecoder(self.encoding)()
        with self.file.stream() as raw, ThreadPoolExecutor(1) as reader:
            head = raw.read(self.header_bytes)
            chunks = _read_ahead(raw, size + 2 * self.dialect.window, reader)
            head += next(chunks, b"")
            held = decoder.decode(head)[len(self.dialect.preamble) :].encode()
            for chunk in chunks:
                _refuse_long_line(self.file, held, line)
                if block := self.dialect.whole_records(held):
                    yield self._parse(block, positions, line)
                    line += _line_ends(block)
                    held = held[len(block) :]
                elif len(held) > size + 2 * self.dialect.window + LARGEST_BLOCK:
                    raise self._open_quote(held, line)
                unfinished, _ = decoder.getstate()
                is_plain = self.encoding == "utf-8" and chunk.isascii() and not unfinished
                held += chunk if is_plain else decoder.decode(chunk).encode()
        held += decoder.decode(b"", final=True).encode()
        _refuse_long_line(self.file, held, line)
        if not self.dialect.is_whole(held):
            raise self._open_quote(held, line)
        yield from self._parse_last(held, positions, line)

    def read_range(
        self, positions: list[int], start: int, stop: int | None, rows: int
    ) -> Iterator[Columns]:
        for block in self.ranges(start, stop, rows):
            yield from self._read_block(positions, *block)

    def _read_block(self, positions: list[int], start: int, stop: int | None) -> Iterator[Columns]:
        """Read the records between two offsets, each moved on to the next start of a record.

        The first range starts at a true record, and a range that closes its quotes ends at one.
        So if no range complains, every guessed boundary was right.
        """
        with self.file.stream() as raw:
            if start > self.header_bytes:
                start = self._boundary(raw, start)
            size = -1 if stop is None else self._boundary(raw, stop) - start
            raw.seek(start)
            block = raw.read(size)
        try:
            if stop is not None and not block.endswith((b"\n", b"\r")):
                raise InputError(f"{self.file.name} has a line too long to split the file at.")
            block = block if block.isascii() else block.decode(self.encoding).encode()
            _refuse_long_line(self.file, block, 0)
            if not self.dialect.is_whole(block):
                raise self._open_quote(block, 0)
            if stop is None:
                yield from self._parse_last(block, positions, 0)
            else:
                yield self._parse(block, positions, 0)
        except InputError as error:
            raise SplitError(str(error)) from None

    def _boundary(self, raw: IO[bytes], offset: int) -> int:
        raw.seek(offset)
        return offset + self.dialect.record_start(raw.read(self.dialect.window))

    def _parse_last(self, block: bytes, positions: list[int], line: int) -> Iterator[Columns]:
        block, notes = self.dialect.split_notes(block)
        yield self._parse(block, positions, line)
        yield [pa.nulls(notes, pa.string())] * len(positions)  # counted, as empty rows

    def _parse(self, block: bytes, positions: list[int], line: int) -> Columns:
        names = [str(position) for position in range(len(self.dialect.header))]
        ragged = []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self.dialect.separator, "").strip(" \t\x1a"):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            table = csv.read_csv(
                pa.BufferReader(block or b"\n"),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 2),
                csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[position] for position in positions],
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            raise self._ragged(ragged[0], block, line) from None
        return columns_of(table)

    def _ragged(self, row: Any, block: bytes, line: int) -> InputError:
        lines = b"\n" + block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"
        found = lines.find(b"\n" + row.text.replace("\r\n", "\n").encode() + b"\n")
        line += lines.count(b"\n", 0, found + 1) if found >= 0 else row.number
        return InputError(
            f"{self.file.name} is ragged or truncated: line {line:,} has {row.actual_columns} "
            f"fields where the header has {row.expected_columns} columns: {quoted([row.text])}. "
            "Mend that line, or set --separator or --skip-rows if the header was misread."
        )

    def _open_quote(self, block: bytes, line: int) -> InputError:
        start = self.dialect.unclosed_line(block)
        text = block[start : start + 200].splitlines()[0].decode(errors="replace").strip()
        line += _line_ends(block[:start]) + 1
        return InputError(
            f"{self.file.name} is truncated or has a stray quote: line {line:,} opens "
            f"a quote that is never closed, or only past the limit of {limits.LINE_BYTES:,} bytes: "
            f"{quoted([text])}. Mend that line, or set --separator if the "
            "columns were misread."
        )
