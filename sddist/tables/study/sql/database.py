"""One locked DuckDB for the process, and the evaluation of an expression on it.

Some functions are redefined as macros, to be bounded and to mean the same in every version.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sddist.errors import InputError
from sddist.notices.quoting import printable
from sddist.tables import limits
from sddist.tables.limits import BUILT_CHARACTERS, BUILT_ITEMS, REPLACED_CHARACTERS
from sddist.tables.parsing.numbers import floats

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

PARAMETERS = ("a", "b", "c", "d")

# Outside its domain a function's result is missing. DuckDB would fail, or give an infinity or a NaN
# that passes comparisons, depending on its version. Each line has names, arguments and the domain.
DOMAINS = [
    ("/ % mod fdiv fmod", 2, "b <> 0"),
    ("pow power ** ^", 2, "CASE sign(a) WHEN 1 THEN true WHEN 0 THEN b >= 0 ELSE b = trunc(b) END"),
    ("ln log log2 log10", 1, "a > 0"),
    ("log", 2, "a > 0 AND a <> 1 AND b > 0"),
    ("sqrt factorial", 1, "a >= 0"),
    ("gamma lgamma", 1, "a > 0 OR a <> trunc(a)"),
    ("acos asin", 1, "abs(a) <= 1"),
    ("acosh", 1, "a >= 1"),
    ("atanh", 1, "abs(a) < 1"),
    ("cot", 1, "a <> 0"),
]

# DuckDB truncates only between integers, so one fraction in a column would change every row.
WHOLE_QUOTIENT = 'CASE WHEN b <> 0 THEN trunc(system.main."//"(a, b))::BIGINT END'

# These can build a value of any size. Each line has names, arguments, the most that they could
# build, and its limit. `_a` is the first argument, computed once however deeply such calls nest.
SIZES = [
    ("repeat", 2, "length(_a::VARCHAR) * b::DOUBLE", BUILT_CHARACTERS),
    ("lpad rpad", 3, "b", BUILT_CHARACTERS),
    ("range generate_series", 1, "_a", BUILT_ITEMS),
    ("range generate_series", 2, "abs(b::DOUBLE - _a)", BUILT_ITEMS),
    ("range generate_series", 3, "abs(b::DOUBLE - _a) / abs(c)", BUILT_ITEMS),
    ("replace", 3, "length(_a) * length(c) / length(b)", REPLACED_CHARACTERS),
    ("regexp_replace", 3, "length(_a) * length(c)", REPLACED_CHARACTERS),
    ("regexp_replace", 4, "length(_a) * length(c)", REPLACED_CHARACTERS),
]

DAYS_A_MONTH = 365.25 / 12


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    definition: str


def redefined() -> Iterator[Macro]:
    """Yield the macros, each after those that it uses."""
    for names, count, domain in DOMAINS:
        for name in names.split():
            call = _built_in(name, PARAMETERS[:count])
            yield Macro(name, PARAMETERS[:count], f"CASE WHEN {domain} THEN {call} END")
    for name in ("//", "divide"):
        yield Macro(name, PARAMETERS[:2], WHOLE_QUOTIENT)
    for names, count, size, limit in SIZES:
        for name in names.split():
            call = _built_in(name, ("_a", *PARAMETERS[1:count]))
            refusal = f"error('{name} could build a value past the limit of {limit:,} in length')"
            checked = f"CASE WHEN {size} > {limit} THEN {refusal} ELSE {call} END"
            yield Macro(name, PARAMETERS[:count], f"[{checked} FOR _a IN [a]][1]")


def _built_in(name: str, arguments: tuple[str, ...]) -> str:
    return f'system.main."{name}"({", ".join(arguments)})'


class Overload(NamedTuple):
    kind: str  # such as scalar, aggregate or macro
    stability: str
    parameters: list[str]
    definition: str  # of a macro


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb

    database = duckdb.connect(
        config={
            "enable_external_access": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": 1,  # each of Dask's threads does its own work
            "memory_limit": "2GB",  # which newer versions apply to expressions too
            "disabled_optimizers": "common_subexpressions",  # cubic in the terms of a sum
        }
    )
    overloads = defaultdict(list)
    for name, parameters, definition in redefined():
        overloads[name].append(f"({', '.join(parameters)}) AS {definition}")
    for name, forms in overloads.items():
        # One that is already a macro here, as fmod may be, is built on those that we redefine.
        database.execute(f'CREATE MACRO IF NOT EXISTS "{name}"{", ".join(forms)}')
    return database.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")


def fetch(query: str, *parameters: str) -> list[Any]:
    with _database().cursor() as cursor:
        return list(cursor.execute(query, parameters).fetchall())


@cache
def built_in_functions() -> dict[str, list[Overload]]:
    functions = defaultdict(list)
    for name, *overload in fetch(
        "SELECT function_name, function_type, stability, parameters, macro_definition "
        "FROM duckdb_functions() WHERE internal"
    ):
        functions[name].append(Overload(*overload))
    return dict(functions)


def select(expression: str) -> str:
    return f"SELECT (\n{expression}\n) FROM batch"


def evaluate(expression: str, columns: Mapping[str, pa.Array], rows: int) -> pa.Array:
    """Return the value for each row. One that is not finite is null, and an interval is days."""
    import duckdb

    # Some column must count the rows. As a stream, the table needs none of pyarrow.dataset.
    table = pa.table(dict(columns) or {"row": pa.nulls(rows)})
    try:
        with _database().cursor() as cursor:
            cursor.register("batch", table.__arrow_c_stream__())
            result = _one_short_value(cursor.sql(select(expression)))
            values = pa.table(result).column(0).combine_chunks()
    except duckdb.Error as error:
        cause = re.split(r"\n\s*(?:LINE|Candidate)", str(error))[0].strip().removesuffix(".")
        advice = " TRY_CAST gives NULL instead." if "Conversion Error" in cause else ""
        raise InputError(f"{printable(cause[:300])}.{advice}") from None
    if pa.types.is_decimal(values.type):  # as literals such as 0.5 are
        return pa.array(floats(values), from_pandas=True)
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_finite(values), values, None)
    return values


def _one_short_value(result: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """Make each row's result a number, a date or short text, before any is computed."""
    kind = result.types[0]
    if kind.id in ("list", "array", "struct", "map", "union", "variant"):
        raise InputError(f"It gives {kind}, which is neither a number, a date nor text.")
    if kind.id == "interval":
        # An interval keeps its months apart, and DuckDB would count each as 30 days.
        months = "(12 * year(#1) + month(#1))::INTEGER"
        return result.project(
            f"{months}::DOUBLE * {DAYS_A_MONTH} + epoch(#1 - to_months({months})) / 86400"
        )
    if kind.id in ("varchar", "blob", "bit"):
        most = limits.DERIVED_CHARACTERS
        refusal = f"error('It gives text past the limit of {most:,} characters. Cut it with left')"
        text = result.project("#1::VARCHAR")
        return text.project(f"CASE WHEN length(#1) > {most} THEN {refusal} ELSE #1 END")
    return result
