"""Functions that are redefined, to be bounded and to mean the same in every version of DuckDB."""

from collections.abc import Iterator
from typing import NamedTuple

from sddist.tables.limits import BUILT_CHARACTERS, BUILT_ITEMS, REPLACED_CHARACTERS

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
