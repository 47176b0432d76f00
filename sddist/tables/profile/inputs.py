"""A pass before the first, where there are expressions: the type of each column that they see."""

from collections.abc import Iterable

import pyarrow as pa

from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.cells import is_text
from sddist.tables.parsing.labels import key
from sddist.tables.profile.columns import ColumnProfile, profile_values
from sddist.tables.profile.notation import Notation, is_uniform
from sddist.tables.profile.table import Profile
from sddist.tables.study.roles import Roles
from sddist.tables.study.types import ColumnType

EXACT = 2**53  # a longer whole number is a code, whose last digits a float would lose


def profile_inputs(batches: Iterable[RowBatch], roles: Roles) -> Profile:
    inputs = roles.expressions.inputs()
    total = Profile({name: ColumnProfile() for name in inputs}, {})
    for batch in batches:
        total.stored_rows += len(batch)
        for name, column in batch.columns.items():
            # The text of other features can show the decimal mark.
            is_spelled = is_text(column.type) or pa.types.is_dictionary(column.type)
            if name in inputs or (is_spelled and name in roles.features):
                so_far = total.columns.setdefault(name, ColumnProfile())
                found = profile_values(batch, name, roles, so_far.spellings is None)
                so_far.add(found, limits.SPELLINGS)
    return total


def decide_types(
    profile: Profile, roles: Roles, spec: Reading, hints_decimal_comma: bool
) -> dict[str, ColumnType]:
    columns = {name: column.settled() for name, column in profile.columns.items()}
    notation = Notation.of(list(columns.values()), spec, hints_decimal_comma)

    def decide(name: str, column: ColumnProfile) -> ColumnType:
        examples, markers = column.examples, roles.markers.of(name)
        spellings = set(map(key, column.spellings or ())) - {"", *markers}
        if column.spellings is not None and spellings <= {"true", "false"}:
            return ColumnType("boolean" if spellings else "empty")
        is_whole = not examples.keys() & {"fraction", "infinite", "time"}
        is_code = "leading zero" in examples or max(-column.low, column.high) > EXACT
        is_labelled = roles.value_labels.cover(name, column.spellings, markers)
        if (is_code and is_whole) or is_labelled or not is_uniform(column):
            stray = examples.get("text") if column.numbers + column.dates else None
            return ColumnType("text", stray=stray.value if stray else None)
        quantity = notation.spelling(name, column, roles.value_labels.codes(name))
        if column.dates:
            return ColumnType("date" if is_whole else "timestamp", quantity)
        return ColumnType("integer" if is_whole else "number", quantity)

    return {name: decide(name, columns[name]) for name in roles.expressions.inputs()}
