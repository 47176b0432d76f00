"""SQL expressions over one row. DuckDB parses and evaluates them, and is imported only for that."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError, suggestion

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Node = dict[str, Any]  # of DuckDB's syntax tree

_ROW_WISE = re.compile(
    "BETWEEN|CASE|CAST|COLLATE|COLUMN_REF|COMPARISON|CONJUNCTION|CONSTANT|FUNCTION|OPERATOR|TYPE"
)
# DuckDB calls some of these consistent, though they tell of the clock, the process or itself.
_OF_THE_RUN = re.compile(r"current_\w+|(session_)?user|version|getenv|getvariable|pg_\w+|\w+_sql")
_CLOCK = re.compile("(?i)current_date|(current_|local)time(stamp)?")  # parsed as columns
_OWN_ROW = "An expression sees its own row and nothing else"


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb

    database = duckdb.connect(
        config={
            "enable_external_access": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,  # each of Dask's threads does its own work
        }
    )
    return database.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")


def _query(expression: str) -> str:
    return f"SELECT (\n{expression}\n) FROM batch"


@cache
def columns_in(expression: str) -> tuple[str, ...]:
    """Return the names that an expression refers to. Refuse one that looks beyond its row."""
    names = []
    for node in _nodes(_parse(expression)):
        if not _ROW_WISE.fullmatch(node["class"]):
            kind = node["class"].lower().replace("_", " ")
            raise InputError(f"{_OWN_ROW}, so it can hold no {kind}.")
        if node["class"] == "FUNCTION":
            _check_function(node)
        elif node["class"] == "COLUMN_REF":
            name = ".".join(node["column_names"])
            if node["column_names"][1:]:
                raise InputError(f'A name with a dot needs double quotes: "{name}".')
            if _CLOCK.fullmatch(name):
                raise InputError(f"{name} differs from run to run. Write the date out.")
            names.append(name)
    return tuple({name.lower(): name for name in names}.values())


def _parse(expression: str) -> Node:
    def statements(text: str) -> list[Node]:
        with _database().cursor() as cursor:
            query = "SELECT json_serialize_sql(?::VARCHAR)"
            parsed = json.loads(cursor.execute(query, [_query(text)]).fetchall()[0][0])
        if parsed["error"]:
            cause = parsed["error_message"].replace('at or near ")"', "at its end or a bracket")
            raise InputError(f"This is not one SQL expression: {cause}.")
        return [statement["node"] for statement in parsed["statements"]]

    def frame(statement: Node) -> Node:
        source = statement.get("from_table", {})
        return statement | {"select_list": None, "from_table": source.get("table_name")}

    found, *more = statements(expression)
    if more or frame(found) != frame(statements("1")[0]) or found["select_list"][1:]:
        raise InputError(f"This is more than one SQL expression. {_OWN_ROW}.")
    return dict(found["select_list"][0])


def _nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict) and "class" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)


def _check_function(call: Node) -> None:
    name = call["function_name"].lower()
    overloads = _functions().get(name)
    if overloads is None and name != "unnest":
        raise InputError(f"There is no function {name}.{suggestion(name, _functions())}")
    if not any(kind in ("scalar", "macro") for kind, *_ in overloads or ()):
        raise InputError(f"{_OWN_ROW}, and {name} works on other rows or on files.")
    from_today = name == "age" and len(call.get("arguments") or call.get("children") or ()) == 1
    if from_today or _OF_THE_RUN.fullmatch(name) or not any(map(_is_pure, overloads or ())):
        raise InputError(f"{_OWN_ROW}, and {name} does not, or differs from run to run.")


def _is_pure(overload: tuple[str, str, str]) -> bool:
    kind, stability, definition = overload
    if kind != "macro":
        return stability == "CONSISTENT"
    try:
        columns_in(definition)
    except InputError:
        return False
    return True


@cache
def _functions() -> dict[str, list[tuple[str, str, str]]]:
    query = (
        "SELECT function_name, function_type, stability, macro_definition FROM duckdb_functions()"
    )
    functions: dict[str, list[tuple[str, str, str]]] = {}
    with _database().cursor() as cursor:
        for name, kind, stability, definition in cursor.execute(query).fetchall():
            functions.setdefault(name, []).append((kind, stability, definition))
    return functions


def evaluate(expression: str, columns: Mapping[str, pa.Array], rows: int) -> pa.Array:
    """Return the value for each row. One that is not finite is null, and an interval is days."""
    import duckdb

    # Some column must count the rows. As a stream, the table needs none of pyarrow.dataset.
    table = pa.table(dict(columns) or {"row": pa.nulls(rows)})
    try:
        with _database().cursor() as cursor:
            cursor.register("batch", table.__arrow_c_stream__())
            result = cursor.sql(_query(expression))
            if str(result.types[0]) == "INTERVAL":
                result = result.project("epoch(#1) / 86400")
            values = pa.table(result).column(0).combine_chunks()
    except duckdb.Error as error:
        cause = re.split(r"\n\s*(?:LINE|Candidate)", str(error))[0].strip().removesuffix(".")
        advice = " TRY_CAST gives NULL instead." * isinstance(error, duckdb.ConversionException)
        raise InputError(f"{cause[:300]}.{advice}") from None
    if pa.types.is_nested(values.type):
        raise InputError(f"It gives {values.type}, which is neither a number, a date nor text.")
    if pa.types.is_decimal(values.type):  # as literals such as 0.5 are
        values = values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_finite(values), values, None)
    return values
