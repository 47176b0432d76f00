"""--derive and --where: what each expression refers to, and the order of their evaluation."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import option, quoted
from sddist.spec.reading import Reading
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.labels import key, tidy
from sddist.tables.study import sql
from sddist.tables.study.markers import Markers
from sddist.tables.study.types import ColumnType


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    given: str  # the option, as its user wrote it
    # What each name in it stands for: a stored column, or the expression that last derived it.
    inputs: "dict[str, str | Expression]"

    def sources(self) -> "Iterator[str | Expression]":
        """Yield all that its value comes from, however indirectly."""
        for source in self.inputs.values():
            yield source
            if isinstance(source, Expression):
                yield from source.sources()


@dataclass(frozen=True)
class Expressions:
    derived: dict[str, Expression] = field(default_factory=dict)
    filters: tuple[Expression, ...] = ()

    @classmethod
    def bind(cls, spec: Reading, spelled: Mapping[str, str]) -> Self:
        """Resolve the names in each expression. `spelled` has the stored columns by their keys."""
        names = dict(spelled)
        derived: dict[str, Expression] = {}

        def source(name: str) -> str | Expression:
            if key(name) not in names:
                raise InputError(
                    f"There is no column {name!r}.{suggestion(name, names.values())} Text goes in "
                    "single quotes, and a name with spaces or signs in double quotes."
                )
            return derived.get(names[key(name)], names[key(name)])

        def bound(text: str, given: str) -> Expression:
            with _blame(given):
                return Expression(text, given, {n: source(n) for n in sql.columns_in(text)})

        for name, text in spec.derivations():
            expression = bound(text, option("--derive", f"{name}={text}"))
            derived[names.setdefault(key(name), tidy(name))] = expression
        return cls(derived, tuple(bound(text, option("--where", text)) for text in spec.where))

    def __bool__(self) -> bool:
        return bool(self.derived or self.filters)

    def inputs(self) -> tuple[str, ...]:
        """Return the stored columns that the expressions see."""
        sources = (s for each in (*self.derived.values(), *self.filters) for s in each.sources())
        return tuple(dict.fromkeys(source for source in sources if isinstance(source, str)))

    def behind(self, names: Collection[str]) -> set[str]:
        """Return the columns, stored or derived, that these are derived from."""
        sources = {
            s for name in names if name in self.derived for s in self.derived[name].sources()
        }
        derived = {name for name, expression in self.derived.items() if expression in sources}
        return derived | {source for source in sources if isinstance(source, str)}


def names_in(spec: Reading) -> Iterator[str]:
    """Yield the names that the expressions use, which helps to find a header."""
    given = {f"{name}={text}": ("--derive", text) for name, text in spec.derivations()}
    for whole, (flag, text) in (given | {text: ("--where", text) for text in spec.where}).items():
        with _blame(option(flag, whole)):
            yield from sql.columns_in(text)


class Evaluation:
    """The values of one batch. Each is computed when first needed, for the rows still kept.

    So a filter guards what follows it from the rows that it drops.
    """

    def __init__(self, batch: RowBatch, types: Mapping[str, ColumnType], markers: Markers) -> None:
        self._rows, self._types = len(batch), types
        self._known: dict[str | Expression, pa.Array] = {
            name: kind.read(batch, name, markers.of(name)) for name, kind in types.items()
        }

    def value(self, source: str | Expression) -> pa.Array:
        if isinstance(source, Expression) and source not in self._known:
            columns = {name: self.value(each) for name, each in source.inputs.items()}
            with _blame(source.given, self._surprises(source)):
                self._known[source] = sql.evaluate(source.text, columns, self._rows)
        return self._known[source]

    def keep(self, condition: Expression) -> pa.Array:
        """Drop the rows for which the condition is false or null, and return which stay."""
        holds = self.value(condition)
        if not pa.types.is_boolean(holds.type) and not pa.types.is_integer(holds.type):
            raise InputError(f"{condition.given} is not true or false. Compare it with something.")
        holds = pc.fill_null(holds.cast(pa.bool_()), False)
        self._known = {source: values.filter(holds) for source, values in self._known.items()}
        self._rows = holds.true_count
        return holds

    def _surprises(self, expression: Expression) -> str:
        """Say why a column that is mostly numbers is text, as that is why most expressions fail."""
        return "".join(
            f" Column {name!r} is text, since it has {quoted([kind.stray])}."
            for name, kind in self._types.items()
            if kind.stray and name in expression.inputs.values()
        )


@contextmanager
def _blame(given: str, hint: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{given}: {error}{hint}") from None
