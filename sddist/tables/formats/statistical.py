"""Stata, SPSS and SAS. A value that has a label is read as its label."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import pyarrow as pa

from sddist.tables.files import File
from sddist.tables.formats.frames import from_values
from sddist.tables.formats.table import Columns, Stretch, Table, from_extra
from sddist.tables.parsing.cells import Cells, spell

CELL_BYTES_GUESS = 3


class Statistical(Table):
    def __init__(self, file: File, family: str, encoding: str) -> None:
        if family == "stata":
            with file.open() as raw, _stata_reader(raw) as reader:
                header = list(reader.variable_labels())
            self.read = partial(_read_stata, file)
        else:
            header = _readstat(file, family, encoding, metadataonly=True)[1].column_names
            self.read = partial(_read_readstat, file, family, encoding)
        super().__init__(file.name, header)
        self.rows = file.content_size // (CELL_BYTES_GUESS * max(len(header), 1)) + 1

    def stretches(self, positions: list[int], rows: int | None) -> list[Stretch]:
        return [Stretch(self.rows, partial(self.read, [self.header[p] for p in positions]))]


def _stata_reader(raw: Any) -> Any:
    import pandas as pd

    return pd.read_stata(raw, iterator=True, convert_categoricals=False)


def _read_stata(file: File, names: list[str], rows: int) -> Iterator[Columns]:
    # pandas' own labelling refuses repeated labels, and its public interface does not say which
    # set of labels belongs to which column.
    with file.open() as raw, _stata_reader(raw) as reader:
        sets = reader.value_labels()
        labels = dict(zip(reader.variable_labels(), map(sets.get, reader._lbllist), strict=True))
    with file.open() as raw, _stata_reader(raw) as reader:
        step = max(rows * len(names) // len(labels), 1)  # pandas loads the unused columns too
        with suppress(StopIteration):
            while len(frame := reader.read(step, columns=names)):
                yield [_labelled(frame[name], labels[name]) for name in names]


def _read_readstat(
    file: File, family: str, encoding: str, names: list[str], rows: int
) -> Iterator[Columns]:
    for start in count(0, rows):
        frame, about = _readstat(
            file, family, encoding, usecols=names, row_offset=start, row_limit=rows
        )
        if len(frame):
            yield [_labelled(frame[name], about.variable_value_labels.get(name)) for name in names]
        if len(frame) < rows:
            return


def _readstat(file: File, family: str, encoding: str, **options: Any) -> Any:
    library = from_extra("pyreadstat", family)
    readers = {".xpt": library.read_xport, ".sas7bdat": library.read_sas7bdat}
    with file.open() as raw:
        return readers.get(file.suffix, library.read_sav)(
            file.path if file.is_local and not file.compression else raw,
            encoding=None if encoding == "utf-8" else encoding,  # these files state their own
            **options,
        )


def _labelled(values: Any, labels: Mapping[Any, str] | None) -> pa.Array:
    column = from_values(values)
    if not labels:
        return column
    cells = Cells.of(column)
    shown = [labels.get(value) or spell(value) for value in cells.values.to_pylist()]
    return pa.DictionaryArray.from_arrays(cells.index, [*shown, ""])
