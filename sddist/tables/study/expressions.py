"""--derive and --where: what each expression refers to, and the order of their evaluation."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import option, quoted
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.batch import RowBatch
from sddist.tables.parsing.labels import key, tidy
from sddist.tables.study import sql
from sddist.tables.study.markers import Markers
from sddist.tables.study.types import ColumnType, read_codes
from sddist.tables.study.value_labels import Pairs, code_column

SHOWN = 200  # characters of an expression, in a message


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    given: str  # the option, as its user wrote it
    # What each name in it stands for: a stored column, or the expression that last derived it.
    inputs: "dict[str, str | Expression]"

    @cached_property
    def sources(self) -> "tuple[str | Expression, ...]":
        """All that its value comes from, however indirectly."""
        sources: list[str | Expression] = []
        for source in self.inputs.values():
            sources += [source, *source.sources] if isinstance(source, Expression) else [source]
        return tuple(dict.fromkeys(sources))

    @cached_property
    def depth(self) -> int:
        """The longest chain of expressions that ends in this one."""
        earlier = (source for source in self.inputs.values() if isinstance(source, Expression))
        return 1 + max((expression.depth for expression in earlier), default=0)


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
                inputs = {name: source(name) for name in sql.columns_in(text)}
                expression = Expression(text, given, inputs)
                if expression.depth > limits.DERIVED_DEPTH:
                    raise InputError(
                        f"It ends a chain of derived columns past the limit of "
                        f"{limits.DERIVED_DEPTH}. Join some of them into one expression."
                    )
                return expression

        for name, text in spec.derivations():
            expression = bound(text, _as_given("--derive", f"{name}={text}"))
            derived[names.setdefault(key(name), tidy(name))] = expression
        return cls(derived, tuple(bound(text, _as_given("--where", text)) for text in spec.where))

    def __bool__(self) -> bool:
        return bool(self.derived or self.filters)

    def inputs(self) -> tuple[str, ...]:
        """Return the stored columns that the expressions see."""
        expressions = (*self.derived.values(), *self.filters)
        sources = (source for expression in expressions for source in expression.sources)
        return tuple(dict.fromkeys(source for source in sources if isinstance(source, str)))

    def behind(self, names: Collection[str]) -> set[str]:
        """Return the columns, stored or derived, that these are derived from."""
        expressions = [self.derived[name] for name in names if name in self.derived]
        sources = {source for expression in expressions for source in expression.sources}
        derived = {name for name, expression in self.derived.items() if expression in sources}
        return derived | {source for source in sources if isinstance(source, str)}


def names_in(spec: Reading) -> Iterator[str]:
    """Yield the names that the expressions use, which helps to find a header."""
    given = {_as_given("--derive", f"{name}={text}"): text for name, text in spec.derivations()}
    given |= {_as_given("--where", text): text for text in spec.where}
    for whole, text in given.items():
        with _blame(whole):
            yield from sql.columns_in(text)


def _as_given(flag: str, value: str) -> str:
    return option(flag, value if len(value) <= SHOWN else value[:SHOWN] + "...")


class Evaluation:
    """The values of one batch. Each is computed when first needed, for the rows still kept.

    So a filter guards what follows it from the rows that it drops.
    """

    def __init__(self, batch: RowBatch, types: Mapping[str, ColumnType], markers: Markers) -> None:
        self._rows, self._types = len(batch), types
        self._known: dict[str | Expression, pa.Array] = {}
        self._labelled: dict[str, Pairs] = {}
        for name, kind in types.items():
            self._known[name] = values = kind.read(batch, name, markers.of(name))
            if kind.kind == "text" and (pairs := markers.value_labels.pairs(name)):
                self._labelled[name] = pairs
                codes = read_codes(batch, name, values, markers.value_labels)
                self._known[code_column(name)] = codes

    def value(self, source: str | Expression) -> pa.Array:
        if isinstance(source, Expression) and source not in self._known:
            self._known[source] = self._evaluate(source)
        return self._known[source]

    def _evaluate(self, expression: Expression) -> pa.Array:
        columns, labelled = {}, set()
        for name, source in expression.inputs.items():
            columns[name] = self.value(source)
            if isinstance(source, str) and source in self._labelled:
                columns[code_column(name)] = self._known[code_column(source)]
                labelled.add((name, self._labelled[source]))
        with _blame(expression.given, self._surprises(expression)):
            text = sql.with_codes(expression.text, frozenset(labelled))
            return sql.evaluate(text, columns, self._rows)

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
