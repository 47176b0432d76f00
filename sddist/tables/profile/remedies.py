"""All of a table's refusals, gathered so that one more run can mend them, and the remedies.

Those are spelled so that they work when they are pasted.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from sddist.errors import InputError
from sddist.notices import Notice
from sddist.notices.doubts import with_way_out
from sddist.notices.quoting import option
from sddist.spec.reading import Reading
from sddist.tables.study import sql

SHOWN = 40


class Refusals:
    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Keep a refusal that is raised within, and go on after the block."""
        try:
            yield
        except InputError as refusal:
            self._messages += str(refusal).splitlines()

    def raise_all(self, doubts: Iterable[Notice] = ()) -> None:
        """Raise the refusals as one, if there are any. Doubts that are known by then go along."""
        messages = list(dict.fromkeys(self._messages))
        if messages[SHOWN:]:
            messages[SHOWN:] = [f"There are {len(messages) - SHOWN:,} more refusals."]
        if messages:
            raise InputError("\n".join([*messages, *map(with_way_out, doubts)]))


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
