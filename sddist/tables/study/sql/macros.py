"""Functions that are redefined, to be bounded and to mean the same in every version of DuckDB."""

from collections.abc import Iterator
from typing import NamedTuple

from sddist.tables import limits

PARAMETERS = ("a", "b", "c", "d")

# Outside these the result is missing. DuckDB would fail, or give an infinity or a NaN that passes
# comparisons, depending on its version. Each key is a function and its number of arguments.
DOMAINS = {
    **{(name, 2): "b <> 0" for name in ("/", "%", "mod", "fdiv", "fmod")},
    **{(name, 1): "a > 0" for name in ("ln", "log", "log2", "log10")},
    **{(name, 1): "a > 0 OR a <> trunc(a)" for name in ("gamma", "lgamma")},
    **{(name, 1): "a >= 0" for name in ("sqrt", "factorial")},
    **{(name, 1): "abs(a) <= 1" for name in ("acos", "asin")},
    **{
        (name, 2): "CASE sign(a) WHEN 1 THEN true WHEN 0 THEN b >= 0 ELSE b = trunc(b) END"
        for name in ("pow", "power", "**", "^")
    },
    ("log", 2): "a > 0 AND a <> 1 AND b > 0",
    ("acosh", 1): "a >= 1",
    ("atanh", 1): "abs(a) < 1",
    ("cot", 1): "a <> 0",
}

# DuckDB truncates only between integers, so one fraction in a column would change every row.
WHOLE_QUOTIENT = 'CASE WHEN b <> 0 THEN trunc(system.main."//"(a, b))::BIGINT END'

# The most that each can build for one row, in characters. An item of a list counts for ten.
FIRST = "_first_argument"
LENGTHS = {
    ("repeat", 2): f"length({FIRST}) * b::DOUBLE",
    **{(name, 3): "b" for name in ("lpad", "rpad")},
    ("replace", 3): f"length({FIRST}) * length(c) // greatest(length(b), 1)",
    **{("regexp_replace", count): f"length({FIRST}) * length(c)" for count in (3, 4)},
    **{(name, 1): f"10 * {FIRST}::DOUBLE" for name in ("range", "generate_series")},
    **{
        (name, count): f"10 * abs(b::DOUBLE - {FIRST})"
        for name in ("range", "generate_series")
        for count in (2, 3)
    },
}


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    definition: str


def redefined() -> Iterator[Macro]:
    for name in ("//", "divide"):
        yield Macro(name, PARAMETERS[:2], WHOLE_QUOTIENT)
    for (name, count), domain in DOMAINS.items():
        parameters = PARAMETERS[:count]
        yield Macro(name, parameters, f"CASE WHEN {domain} THEN {_built_in(name, parameters)} END")
    for (name, count), length in LENGTHS.items():
        yield Macro(name, PARAMETERS[:count], _bounded(name, count, length))


def _bounded(name: str, count: int, length: str) -> str:
    """A list of one item names the first argument, so that nested calls compute it only once."""
    call = _built_in(name, (FIRST, *PARAMETERS[1:count]))
    refusal = (
        f"error('{name} could build more than the limit of {limits.BUILT_LENGTH:,} characters, or "
        f"{limits.BUILT_LENGTH // 10:,} items, for one row. Ask it for less')"
    )
    checked = f"CASE WHEN {length} > {limits.BUILT_LENGTH} THEN {refusal} ELSE {call} END"
    return f"[{checked} FOR {FIRST} IN [a]][1]"


def _built_in(name: str, arguments: tuple[str, ...]) -> str:
    return f'system.main."{name}"({", ".join(arguments)})'
