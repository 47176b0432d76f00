"""Stata, SPSS and SAS. They yield their codes, and say what label each has."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, count
from typing import Any

import pyarrow as pa

from sddist.tables.files import File
from sddist.tables.formats.frames import from_values
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra
from sddist.tables.parsing.cells import Distinct, is_text, spell, spell_all
from sddist.tables.parsing.labels import tidy

CELL_BYTES_GUESS = 3
FIRST_UNICODE_STATA = 118
# ReadStat finds a row only by going through those before it. A fixed number of reads keeps the
# time in proportion to the rows, at the price of holding this share of the columns in use.
READS = 6


class Statistical(Table):
    def __init__(self, file: File, family: str, encoding: str) -> None:
        rows = None
        if family == "stata":
            header, labels, recode = _describe_stata(file, encoding)
            self.read = partial(_read_stata, file, recode, header)
        else:
            about = _readstat(file, family, encoding, metadataonly=True)[1]
            header, labels = about.column_names, about.variable_value_labels
            rows = about.number_rows or file.content_size // sum(
                about.variable_storage_width.values()
            )
            self.read = partial(_read_readstat, file, family, encoding, rows // READS + 1)
        super().__init__(file.name, header)
        self.rows = rows or file.content_size // (CELL_BYTES_GUESS * max(len(header), 1)) + 1
        self.value_labels = {
            name: {tidy(spell(code)): tidy(label) for code, label in scheme.items() if tidy(label)}
            for name, scheme in labels.items()
        }

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        return [Stretch(self.rows, partial(self.read, [self.header[p] for p in positions]))]


def _stata_reader(raw: Any) -> Any:
    import pandas as pd

    return pd.read_stata(raw, iterator=True, convert_categoricals=False)


def _describe_stata(
    file: File, encoding: str
) -> tuple[list[str], dict[str, Mapping[Any, str]], str | None]:
    """Return the columns, their labels, and the encoding if the file is too old to have one."""
    with file.open() as raw, _stata_reader(raw) as reader:
        header, schemes = list(reader.variable_labels()), reader.value_labels()
    with file.stream() as raw:
        release, chosen = _stata_schemes(raw.read(1_000 + 400 * len(header)), len(header))
    recode = encoding if release < FIRST_UNICODE_STATA else None
    labels: dict[str, Mapping[Any, str]] = {
        _recoded(name, recode): {code: _recoded(s, recode) for code, s in schemes[scheme].items()}
        for name, scheme in zip(header, chosen, strict=True)
        if scheme in schemes
    }
    return [_recoded(name, recode) for name in header], labels, recode


def _stata_schemes(head: bytes, columns: int) -> tuple[int, list[str]]:
    """Return the format's release and the name of each column's labels, which pandas withholds."""
    if tagged := re.search(rb"<value_label_names>(.*?)</value_label_names>", head, re.DOTALL):
        release, names = int(head[28:31]), tagged[1]
    else:  # they follow the header, and each column's type, name, sort order and format
        release = head[0]
        start = 111 + columns * (1 + 33 + 2 + (49 if release > 113 else 12))
        names = head[start : start + 33 * columns].ljust(33 * columns)
    width, encoding = len(names) // columns, "latin-1" if release < FIRST_UNICODE_STATA else "utf-8"
    fields = (names[i : i + width] for i in range(0, len(names), width))
    return release, [field.partition(b"\0")[0].decode(encoding, "replace") for field in fields]


def _recoded(text: str, encoding: str | None) -> str:
    """Mend text that pandas took for Latin-1. That stands where the default, UTF-8, is wrong."""
    if encoding is None:
        return text
    with suppress(*[UnicodeDecodeError] * (encoding == "utf-8")):
        return text.encode("latin-1").decode(encoding)
    return text


def _read_stata(
    file: File, encoding: str | None, header: list[str], names: list[str], rows: int
) -> Iterator[Columns]:
    def recoded(column: pa.Array) -> pa.Array:
        if encoding is None or not is_text(column.type):
            return column
        distinct = Distinct.of(column)
        texts = [_recoded(text, encoding) for text in spell_all(distinct.values)]
        return pa.array([*texts, None], pa.string()).take(distinct.index)

    with file.open() as raw, _stata_reader(raw) as reader:
        stored = dict(zip(header, reader.variable_labels(), strict=True))
        columns = [stored[name] for name in names]
        step = max(rows * len(names) // len(header), 1)  # pandas loads the unused columns too
        with suppress(StopIteration):
            while len(frame := reader.read(step, columns=columns)):
                yield [recoded(from_values(frame[name])) for name in columns]


def _read_readstat(
    file: File, family: str, encoding: str, least: int, names: list[str], rows: int
) -> Iterator[Columns]:
    step = rows  # the first rows come soon, for those who want no more
    for start in chain([0], count(rows, max(rows, least))):
        frame, _ = _readstat(
            file, family, encoding, usecols=names, row_offset=start, row_limit=step
        )
        for first in range(0, len(frame), rows):
            yield [from_values(frame[name].iloc[first : first + rows]) for name in names]
        if len(frame) < step:
            return
        step = max(rows, least)


def _readstat(file: File, family: str, encoding: str, **options: Any) -> Any:
    library = from_extra("pyreadstat", family)
    readers = {".xpt": library.read_xport, ".sas7bdat": library.read_sas7bdat}
    with file.open() as raw:
        return readers.get(file.suffix, library.read_sav)(
            file.path if file.is_local and not file.compression else raw,
            encoding=None if encoding == "utf-8" else encoding,  # these files state their own
            **options,
        )
