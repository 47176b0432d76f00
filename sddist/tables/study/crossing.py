"""Several columns of labels as one."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.tables.parsing.cells import Distinct, spell_all
from sddist.tables.parsing.labels import key, tidy

JOINT = " / "


def combinations(columns: Sequence[pa.Array]) -> tuple[list[tuple[str, ...]], NDArray[np.int64]]:
    """Return the combinations of spellings that occur, and each row's place among them."""
    distinct: list[tuple[str, ...]] = [()]
    index = np.zeros(len(columns[0]), np.int64)
    for cells in map(Distinct.of, columns):
        spellings = [*spell_all(cells.values), ""]
        pairs = Distinct.of(pa.array(index * len(spellings) + cells.index))
        before, last = np.divmod(pairs.values.to_numpy(), len(spellings))
        distinct = [(*distinct[i], spellings[j]) for i, j in zip(before, last, strict=True)]
        index = pairs.index.astype(np.int64)
    return distinct, index


def join(parts: Sequence[str]) -> str:
    """Join labels so that no two lists give one text: a later part that holds " / " is quoted."""
    first, *later = parts
    return JOINT.join([first, *map(_quoted_if_needed, later)])


def _quoted_if_needed(part: str) -> str:
    is_plain = JOINT not in f" {part} " and not part.endswith('"')
    return part if is_plain else '"' + part.replace('"', '""') + '"'


def split(label: str, parts: int) -> list[str]:
    """Undo `join`."""
    later = rf'{JOINT}("(?:[^"]|"")*"|(?!/ )(?:(?!{JOINT}).)*[^"])'
    match = re.fullmatch("(.*?)" + later * (parts - 1), label)
    assert match
    first, *rest = match.groups()
    return [first, *(part[1:-1].replace('""', '"') if part[-1] == '"' else part for part in rest)]


def crossed(columns: Sequence[pa.Array], markers: Sequence[Collection[str]]) -> pa.Array:
    """Join each row's labels, as "ME / Lincoln". A row that lacks one of them has none."""

    def joined(parts: tuple[str, ...]) -> str:
        lacks = (key(part) in ("", *own) for part, own in zip(parts, markers, strict=True))
        return "" if any(lacks) else join(list(map(tidy, parts)))

    distinct, index = combinations(columns)
    return pa.DictionaryArray.from_arrays(index, pa.array(map(joined, distinct), pa.string()))
