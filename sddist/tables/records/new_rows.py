"""Rows to predict for, read as the table that a model was fitted on was read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import UNSEEN_LEVEL, CategoricalFeature, NumericFeature, Records
from sddist.errors import InputError
from sddist.spec.reading import NO_LOCATION, Reading
from sddist.tables.batch import RowBatch
from sddist.tables.formats.table import Table
from sddist.tables.opening import Opened
from sddist.tables.parsing.labels import MISSING, UNKNOWN, USUAL_MARKERS, Labels, key, tidy
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.pieces import parts_of
from sddist.tables.profile.columns import Example
from sddist.tables.records.coding import side_by_side
from sddist.tables.records.decoding import codes_of
from sddist.tables.source import PIECE_ROWS, wanted_names
from sddist.tables.study.expressions import Expressions, names_in
from sddist.tables.study.markers import Markers
from sddist.tables.study.roles import Roles, check_columns
from sddist.tables.study.selection import Study
from sddist.tables.study.types import ColumnType


def read_new_rows(
    data: Any,
    spec: Reading,
    numeric: Sequence[NumericFeature],
    categorical: Sequence[CategoricalFeature],
    locations: Sequence[str],
    groups: Sequence[str],
    run: Mapping[str, Any] | None = None,
) -> Records:
    """Return one record for each row, in order: no filter applies. An unknown place is -1.

    `run` is the fitted result's record, which says how the columns were typed and crossed.
    """
    features = (*(f.name for f in numeric), *(f.name for f in categorical))
    tables = Opened().add(data, wanted_names(spec) | set(map(key, features)), spec, "the table")
    study = _study(tables, spec, features, run or {})
    roles = study.roles
    batches = [study.select(batch).kept for batch in _batches(tables, roles)]

    def codes(name: str, names: Sequence[str]) -> NDArray[np.int32]:
        labels = Labels.named(names, [*USUAL_MARKERS, *roles.markers.of(name)])
        parts = (codes_of(batch.columns[name], labels) for batch in batches)
        return np.concatenate([np.empty(0, np.int32), *parts])

    def levels(feature: CategoricalFeature) -> NDArray[Any]:
        parts = codes(feature.name, feature.levels)
        special = [len(feature.levels), UNSEEN_LEVEL]
        return np.select([parts == MISSING, parts == UNKNOWN], special, parts)

    def numbers(feature: NumericFeature) -> NDArray[np.float64]:
        return np.concatenate([[], *(_numbers(batch, feature, roles) for batch in batches)])

    rows = sum(map(len, batches))
    return Records(
        location=np.maximum(codes(roles.location, locations), -1),
        group=np.maximum(codes(roles.group, groups), -1).astype(np.int16),
        outcome=np.zeros(rows, np.uint8),
        sample_weight=None,
        numeric=side_by_side([numbers(feature) for feature in numeric], rows, np.float64),
        levels=side_by_side([levels(feature) for feature in categorical], rows, np.uint16),
    )


def _study(
    tables: Sequence[Table], spec: Reading, features: tuple[str, ...], run: Mapping[str, Any]
) -> Study:
    """Return the part of the fitted study that makes the location, the group and the features."""
    fitted = [*(c["name"] for c in run.get("columns", ())), *features]
    spelled = {key(name): name for name in (*names_in(spec), *fitted)}
    options = run.get("options", {})
    playing = {}
    for role in ("location", "group"):
        given = options.get(role, getattr(spec, role)) or NO_LOCATION
        names = [given] if isinstance(given, str) else given
        playing[role] = tuple(spelled.setdefault(key(name), tidy(name)) for name in names)
    derived = Expressions.bind(replace(spec, where=()), spelled).derived
    needed = {*features, *playing["location"], *playing["group"]}
    roles = Roles.of(
        playing | {"outcome": playing["group"]},  # there is none to read
        features=features,
        expressions=Expressions({name: derived[name] for name in derived.keys() & needed}),
        markers=Markers.parse(spec.na, spelled),
    ).with_value_labels(tables)
    stored = run.get("expression_types", {})
    types = {name: ColumnType.from_json(stored[name]) for name in roles.expressions.inputs()}
    return Study(roles, types)


def _batches(tables: Sequence[Table], roles: Roles) -> Iterator[RowBatch]:
    check_columns(tables, roles.stored)
    for table in tables:
        for part in parts_of(table, roles, None):
            needs = part.stretch.needs
            yield from part.batches(PIECE_ROWS, *([] if needs is None else [needs.compute()]))


def _numbers(batch: RowBatch, feature: NumericFeature, roles: Roles) -> NDArray[np.float64]:
    name = feature.name
    codes = roles.value_labels.codes(name)
    quantity = Quantity(feature.decimal, feature.date_format, feature.unit_word, codes)
    values, unread = quantity.read(batch.columns[name], roles.markers.of(name))
    if unread is None and np.isinf(values).any():
        unread = str(values[np.isinf(values)][0])
    if unread is not None:
        kind = "date" if feature.date_format else "finite number"
        raise InputError(
            f"{Example(unread, batch.file).cite(name)}, which is not a {kind} as the fitted table "
            "spelled them."
        )
    return values
