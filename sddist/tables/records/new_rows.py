"""Rows to predict for, read as the table that a model was fitted on was read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import UNSEEN_LEVEL, CategoricalFeature, NumericFeature, Records
from sddist.errors import InputError
from sddist.spec.reading import Reading
from sddist.tables.batch import RowBatch
from sddist.tables.opening import Opened
from sddist.tables.parsing.labels import MISSING, UNKNOWN, USUAL_MARKERS, Labels, key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.pieces import parts_of
from sddist.tables.profile.columns import Example
from sddist.tables.records.coding import side_by_side
from sddist.tables.records.decoding import codes_of
from sddist.tables.source import PIECE_ROWS
from sddist.tables.study.markers import Markers
from sddist.tables.study.roles import check_columns


def joined(chunks: Sequence[NDArray[Any]], kind: type) -> NDArray[Any]:
    return np.concatenate([np.empty(0, kind), *chunks])


def read_new_rows(
    data: Any,
    spec: Reading,
    numeric: Sequence[NumericFeature],
    categorical: Sequence[CategoricalFeature],
    locations: Sequence[str],
    groups: Sequence[str],
) -> Records:
    """Return one record for each row, in order. An unknown location or group is -1."""
    used = [spec.location, spec.group, *(f.name for f in numeric), *(f.name for f in categorical)]
    tables = Opened().add(data, set(map(key, used)), spec, "the table")
    check_columns(tables, used)
    batches: list[RowBatch] = []
    for part in (part for table in tables for part in parts_of(table, used, None)):
        needs = part.stretch.needs
        batches += part.batches(PIECE_ROWS, *([] if needs is None else [needs.compute()]))
    markers = Markers.parse(spec.na, used)

    def codes(name: str, names: Sequence[str]) -> NDArray[np.int32]:
        labels = Labels.named(names, [*USUAL_MARKERS, *markers.of(name)])
        return joined([codes_of(batch.columns[name], labels) for batch in batches], np.int32)

    def levels(feature: CategoricalFeature) -> NDArray[Any]:
        found = codes(feature.name, feature.levels)
        special = [len(feature.levels), UNSEEN_LEVEL]
        return np.select([found == MISSING, found == UNKNOWN], special, found)

    def numbers(feature: NumericFeature) -> NDArray[np.float64]:
        return joined(
            [_numbers(batch, feature, markers.of(feature.name)) for batch in batches], np.float64
        )

    rows = sum(map(len, batches))
    return Records(
        location=np.maximum(codes(spec.location, locations), -1),
        group=np.maximum(codes(spec.group, groups), -1).astype(np.int16),
        outcome=np.zeros(rows, np.uint8),
        sample_weight=None,
        numeric=side_by_side([numbers(feature) for feature in numeric], rows, np.float64),
        levels=side_by_side([levels(feature) for feature in categorical], rows, np.uint16),
    )


def _numbers(
    batch: RowBatch, feature: NumericFeature, markers: Sequence[str]
) -> NDArray[np.float64]:
    quantity = Quantity(feature.decimal, feature.date_format)
    values, unread = quantity.read(batch.columns[feature.name], markers)
    if unread is None and np.isinf(values).any():
        unread = str(values[np.isinf(values)][0])
    if unread is not None:
        kind = "date" if feature.date_format else "finite number"
        raise InputError(
            f"{Example(unread, batch.file).cite(feature.name)}, which is not a {kind} as the "
            "fitted table spelled them."
        )
    return values
