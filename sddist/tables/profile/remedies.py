"""Options that a message offers, spelled so that they work when they are pasted."""

from collections.abc import Sequence
from contextlib import suppress

from sddist.errors import InputError
from sddist.notices.quoting import option
from sddist.spec.reading import Reading
from sddist.tables.study import sql


def sql_name(column: str) -> str:
    """Spell a column in an expression, with quotes only where it needs them."""
    with suppress(InputError):
        if column.isidentifier() and sql.columns_in(f"{column} + 1") == (column,):
            return column
    return '"' + column.replace('"', '""') + '"'


def sql_text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def leaving_out(column: str, values: Sequence[str], keeps_blanks: bool = False) -> str:
    """Return the --where that drops the rows with these values. "" stands for a blank."""
    name, labels = sql_name(column), [sql_text(value) for value in values if value]
    if not labels:
        return option("--where", f"{name} is not null")
    condition = f"{name} not in ({', '.join(labels)})" if labels[1:] else f"{name} <> {labels[0]}"
    if keeps_blanks and "" not in values:
        condition += f" or {name} is null"
    return option("--where", condition)


def with_role(flag: str, column: str, spec: Reading) -> str:
    """Return the options that give a feature another role."""
    release = "" if spec.features is None else " " + option("--exclude", column)
    return option(flag, column) + release
