"""Stata, through pandas. A file yields its codes, and says what label each has."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from sddist.tables.files import File
from sddist.tables.formats.frames import from_values
from sddist.tables.formats.table import Columns, Stretch, Table, labels_by_code
from sddist.tables.parsing.cells import Distinct, is_text, spell_all

FIRST_UNICODE_RELEASE = 118
LONG_STRING = "Q"  # pandas' name for the type strL


class Stata(Table):
    def __init__(self, file: File, encoding: str) -> None:
        with _reader(file) as reader:
            stored_names, schemes = list(reader.variable_labels()), reader.value_labels()
            # pandas has parsed these three with the header, but has no public name for them.
            scheme_names, release, self.rows = reader._lbllist, reader._format_version, reader._nobs
        self.file = file
        self.encoding = encoding if release < FIRST_UNICODE_RELEASE else None
        super().__init__(file.name, [_recoded(name, self.encoding) for name in stored_names])
        for name, scheme_name in zip(self.header, scheme_names, strict=True):
            scheme = schemes.get(scheme_name, {})
            labels = {code: _recoded(label, self.encoding) for code, label in scheme.items()}
            self.value_labels[name] = labels_by_code(labels)

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        return [Stretch(self.rows, partial(_read, self.file, self.encoding, positions))]


@contextmanager
def _reader(file: File) -> Iterator[Any]:
    with (
        file.open() as raw,
        pd.read_stata(raw, iterator=True, convert_categoricals=False) as reader,
    ):
        yield reader


def _read(file: File, encoding: str | None, positions: list[int], rows: int) -> Iterator[Columns]:
    with _reader(file) as reader, suppress(StopIteration):
        header = list(reader.variable_labels())
        names = [header[position] for position in positions]
        step = max(rows * len(names) // len(header), 1)  # pandas loads the unused columns too
        # pandas converts no date that is aligned left, as by %-td, or has leap seconds, as by %tC.
        reader._fmtlist = [re.sub("^%-?tC", "%tc", f).replace("%-", "%") for f in reader._fmtlist]
        # Until it is asked for the labels, pandas loads all the file's long strings for each chunk.
        if LONG_STRING not in (reader._typlist[position] for position in positions):
            reader.value_labels()
        while len(frame := reader.read(step, columns=names)):
            reader.value_labels()
            yield [_recoded_column(from_values(frame[name]), encoding) for name in names]


def _recoded_column(column: pa.Array, encoding: str | None) -> pa.Array:
    if encoding is None or not is_text(column.type):
        return column
    distinct = Distinct.of(column)
    texts = [_recoded(text, encoding) for text in spell_all(distinct.values)]
    return pa.array([*texts, None], pa.string()).take(distinct.index)


def _recoded(text: str, encoding: str | None) -> str:
    """Mend the text of an old file, which states no encoding, and which pandas took for Latin-1."""
    if encoding is None:
        return text
    try:
        return text.encode("latin-1").decode(encoding)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise
        return text  # UTF-8 is only our default, and Latin-1 is then the better guess
