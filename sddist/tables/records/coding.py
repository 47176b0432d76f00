"""The second pass: cells to records by the codebook, with every row accounted for."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sddist.design.records import Records
from sddist.errors import RunError
from sddist.tables.parsing.cells import Cells, spell_all
from sddist.tables.parsing.labels import MISSING, UNKNOWN, Labels
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.pieces import Batch
from sddist.tables.profile.decisions import Codebook
from sddist.tables.profile.outcome import OTHER
from sddist.tables.records.tally import FATES, FIRST_REASON, Moments, Tally


def code_piece(batches: Iterable[Batch], book: Codebook, number: int) -> tuple[Records, Tally]:
    roles = book.roles
    column = _read_columns(batches, book)
    blank = {
        name: np.isnan(v) if v.dtype.kind == "f" else v == MISSING for name, v in column.items()
    }
    groups = len(book.compared)
    compared = np.full(len(book.groups.names) + 1, groups, np.int16)
    compared[list(book.compared)] = range(groups)
    location, group = column[roles.location], compared[column[roles.group]]
    fate = np.array([*book.outcome.kinds, OTHER], np.uint8)[column[roles.outcome]]

    never = np.zeros(len(fate), bool)
    lacks_feature = np.logical_or.reduce([never, *(blank[name] for name in roles.features)])
    reasons = (  # in the order of REASONS
        np.logical_and.reduce(list(blank.values())),
        blank[roles.location],
        blank[roles.group],
        group == groups,
        blank[roles.outcome],
        fate == OTHER,
        blank[roles.weight] if roles.weight else never,
        column[roles.weight] == 0 if roles.weight else never,
        lacks_feature if book.drops_missing else never,
    )
    for reason, applies in reversed(list(enumerate(reasons, FIRST_REASON))):
        fate[applies] = reason
    usable = fate < FIRST_REASON
    kept = slice(None) if usable.all() else np.flatnonzero(usable)
    rows = int(usable.sum())

    numeric = [column[name][kept] for name in book.numeric]
    levels = [
        np.where(blank[name], len(labels.names), column[name])[kept]
        for name, labels in book.categorical.items()
    ]
    records = Records(
        location=location[kept],
        group=group[kept],
        outcome=fate[kept],
        sample_weight=column[roles.weight][kept] if roles.weight else None,
        numeric=side_by_side(numeric, rows, np.float64),
        levels=side_by_side(levels, rows, np.uint16),
    )

    located = np.where(blank[roles.location], len(book.locations.names), location)
    places, counts = _count((located.astype(np.int64) * (groups + 1) + group) * FATES + fate)
    eligible = usable | (fate == FATES - 1)
    gaps = [np.bincount(group[blank[name] & eligible], minlength=groups) for name in roles.features]
    tally = Tally(
        places=places,
        counts=counts,
        first_piece=np.full(len(places), number),
        last_piece=np.full(len(places), number),
        moments=Moments.of(
            [
                values[~blank[name][kept]] if blank[name].any() else values
                for name, values in zip(book.numeric, numeric, strict=True)
            ]
        ),
        levels=[
            np.bincount(codes, minlength=len(labels.names) + 1)
            for codes, labels in zip(levels, book.categorical.values(), strict=True)
        ],
        blanks=np.array([np.count_nonzero(blank[name]) for name in roles.used]),
        gaps=np.array(gaps, np.int64).reshape(len(gaps), groups),
        weight=float(rows if records.sample_weight is None else records.sample_weight.sum()),
    )
    return records, tally


def _read_columns(batches: Iterable[Batch], book: Codebook) -> dict[str, NDArray[Any]]:
    roles = book.roles
    readers: dict[str, Labels | Quantity] = {**book.labelled(), **book.numeric}
    if roles.weight and book.weight:
        readers[roles.weight] = book.weight
    chunks: dict[str, list[NDArray[Any]]] = {name: [] for name in readers}
    for batch in batches:
        for name, reader in readers.items():
            values: NDArray[Any]
            if isinstance(reader, Labels):
                values = codes_of(batch.columns[name], reader)
                is_new = values.min() == UNKNOWN
            else:
                values, unread = reader.read(batch.columns[name], book.markers)
                is_new = unread is not None
            if is_new:
                raise changed(batch.file)
            chunks[name].append(values)
    return {
        name: joined(chunks[name], np.int32 if isinstance(reader, Labels) else np.float64)
        for name, reader in readers.items()
    }


def codes_of(column: pa.Array, labels: Labels) -> NDArray[np.int32]:
    cells = Cells.of(column)
    return labels.lookup(spell_all(cells.values)).take(cells.index)


def joined(chunks: Sequence[NDArray[Any]], kind: type) -> NDArray[Any]:
    return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, kind), *chunks])


def side_by_side(columns: Sequence[NDArray[Any]], rows: int, kind: type) -> NDArray[Any]:
    table: NDArray[Any] = np.empty((rows, len(columns)), kind)
    step = 4096  # a band of rows stays in the cache while each column is written to it
    for start in range(0, rows, step):
        band = table[start : start + step]
        for place, values in enumerate(columns):
            band[:, place] = values[start : start + step]
    return table


def changed(name: str) -> RunError:
    return RunError(f"{name} changed while it was being read. Run again once it is complete.")


def _count(places: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    if len(places) and places.max() < 4 * len(places):
        counts = np.bincount(places)
        return np.flatnonzero(counts), counts[counts > 0]
    return np.unique(places, return_counts=True)
