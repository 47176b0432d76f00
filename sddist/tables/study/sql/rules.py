"""What an expression may hold, and how much work it may be.

It sees its own row, and gives the same value in every run.

DuckDB's limit on memory does not cover its trees, and it copies some operands: `nullif(x, 0)`
becomes `CASE WHEN x = 0 THEN NULL ELSE x END`. Nested, such calls double at each level, so a short
text can stand for a tree of billions of steps.
"""

import re
from collections.abc import Mapping
from functools import cache

from sddist.errors import InputError, suggestion
from sddist.tables import limits
from sddist.tables.study.sql.database import Macro, Overload, built_in_functions, redefined
from sddist.tables.study.sql.syntax import (
    Node,
    column_name,
    function_name,
    is_qualified,
    operands,
    parse,
    quoted_text,
    too_deep,
    walk,
)

_ROW_WISE = re.compile(
    "BETWEEN|CASE|CAST|COLLATE|COLUMN_REF|COMPARISON|CONJUNCTION|CONSTANT|FUNCTION|OPERATOR|TYPE"
)
# DuckDB calls some of these consistent, though they tell of the clock, the process or itself.
_OF_THE_RUN = re.compile(r"current_\w+|(session_)?user|version|getenv|getvariable|pg_\w+|\w+_sql")
_CLOCK = re.compile("(?i)current_date|(current_|local)time(stamp)?")  # parsed as columns
_OF_ANY_SIZE = ("array_resize", "bar", "bitstring", "equi_width_bins", "list_resize")
_WIDE_FIELD = re.compile(r"[%{][^\s%}]*?(\d{4}|\*)|\{[^{}]+\{")  # or one whose width is given
_OWN_ROW = "An expression sees its own row and nothing else"

# How often an operator may copy its first operand, as it turns into plain comparisons.
COPIES = {"COMPARE_BETWEEN": 2, "COMPARE_NOT_BETWEEN": 2, "COMPARE_IN": 5, "COMPARE_NOT_IN": 5}
# These may give several times as much text as they take, which multiplies when they are nested.
_LENGTHENS = re.compile(
    r"(to_)?(hex|bin|binary|base64)|url_encode|regexp_escape|\w*json\w*|create_sort_key|strftime"
    r"|printf|format|concat_ws|(list|array)_(select|aggr|aggregate)|aggregate|regexp_extract_all"
)
# So do these, cast to text. Within macros, they only name an argument.
_CONTAINERS = ("list_value", "list_pack", "array_value", "struct_pack", "row", "map", "union_value")
LENGTHENING = 8


@cache
def columns_in(expression: str) -> tuple[str, ...]:
    """Return the names that an expression refers to, or refuse it."""
    if any("\ud800" <= character <= "\udfff" for character in expression):
        raise InputError("It is not text in UTF-8. Check the encoding of your terminal or script.")
    _check_length(expression)
    tree = parse(expression)
    names = []
    for node in walk(tree):
        if not _ROW_WISE.fullmatch(node["class"]):
            kind = node["class"].lower().replace("_", " ")
            raise InputError(f"{_OWN_ROW}, so it can hold no {kind}.")
        if node["class"] == "FUNCTION":
            _check_row_wise(node)
            _check_bounded(node)
        elif node["class"] == "COLUMN_REF":
            _check_column(node)
            names.append(column_name(node))
    _check_work(tree)
    return tuple({name.lower(): name for name in names}.values())


def _check_column(node: Node) -> None:
    name = column_name(node)
    if len(node["column_names"]) > 1:
        raise InputError(f'A name with a dot needs double quotes: "{name}".')
    if _CLOCK.fullmatch(name):
        raise InputError(f"{name} differs from run to run. Write the date out.")


def _check_row_wise(call: Node) -> None:
    name, functions = function_name(call), built_in_functions()
    if name not in functions and name != "unnest":
        raise InputError(f"There is no function {name}.{suggestion(name, functions)}")
    overloads = functions.get(name, [])
    if not any(overload.kind in ("scalar", "macro") for overload in overloads):
        raise InputError(f"{_OWN_ROW}, and {name} works on other rows or on files.")
    is_from_today = name == "age" and len(operands(call)) == 1
    if is_from_today or _OF_THE_RUN.fullmatch(name) or not any(map(_is_pure, overloads)):
        raise InputError(f"{_OWN_ROW}, and {name} does not, or differs from run to run.")


def _is_pure(overload: Overload) -> bool:
    if overload.kind != "macro":
        return overload.stability == "CONSISTENT"
    try:
        columns_in(overload.definition)
    except InputError:
        return False
    return True


def _check_bounded(call: Node) -> None:
    """Refuse the ways to build a value of any size that the macros cannot check row by row."""
    name = function_name(call)
    if is_qualified(call):
        raise InputError(f"Call {name} by its name alone.")
    if name in _OF_ANY_SIZE:
        raise InputError(f"{name} can build a value past any limit, so it is not available.")
    if name in ("printf", "format"):
        template = next(map(quoted_text, operands(call)), None)
        if template is None or _WIDE_FIELD.search(template):
            raise InputError(
                f"{name} needs its format written out, with widths within the limit of 999."
            )


def _check_length(expression: str) -> None:
    """Refuse what is too large to be parsed."""
    if len(expression) > limits.EXPRESSION_CHARACTERS:
        raise InputError(
            f"It has {len(expression):,} characters, past the limit of "
            f"{limits.EXPRESSION_CHARACTERS:,}. Split it into several options."
        )
    if _tokens_written_out(expression) > limits.EXPRESSION_STEPS:
        raise _too_large()


def _check_work(tree: Node) -> None:
    """Refuse what is too large to be evaluated."""
    if _depth(tree) > limits.EXPRESSION_DEPTH:
        raise too_deep()
    if _steps(tree, {}) > limits.EXPRESSION_STEPS:
        raise _too_large()


def _too_large() -> InputError:
    return InputError(
        f"Its nested calls multiply, past the limit of {limits.EXPRESSION_STEPS:,} steps for each "
        "row. Give the inner ones a --derive of their own."
    )


def _tokens_written_out(expression: str) -> int:
    """Count the tokens as the parser sees them: in `CASE x WHEN`, it repeats x for each WHEN."""
    import duckdb

    text = expression.encode()
    counts = [0]  # of the whole, and then of each CASE that is open
    subjects: list[int | None] = []  # each open CASE's x, once its first WHEN has ended it
    for start, _ in duckdb.tokenize(expression):
        word = re.split(rb"\W", text[start : start + 5].lower())[0]
        if word == b"case":
            counts.append(0)
            subjects.append(None)
        elif word == b"when" and subjects:
            counts[-1] += subjects[-1] or 0
            subjects[-1] = counts[-1] if subjects[-1] is None else subjects[-1]
        elif word == b"end" and subjects:
            subjects.pop()
            closed = counts.pop()
            counts[-1] += closed
        else:
            counts[-1] += 1
    return sum(counts)


def _depth(tree: Node) -> int:
    depth, level = 0, [tree]
    while level:
        depth += 1
        level = [operand for node in level for operand in operands(node)]
    return depth


def _steps(node: Node, arguments: Mapping[str, int]) -> int:
    """Count the nodes with all copies made. Within a macro, `arguments` has each one's steps."""
    if name := column_name(node):
        return arguments.get(name, 1)
    steps = [_steps(operand, arguments) for operand in operands(node)]
    if node["type"] in COPIES:
        steps[0] *= COPIES[node["type"]]
    if function := function_name(node):
        if not is_qualified(node) and (macro := _macro(function, len(steps))):
            return _steps(_body(macro), dict(zip(macro.parameters, steps, strict=True)))
        if _LENGTHENS.fullmatch(function) or (function in _CONTAINERS and not arguments):
            return LENGTHENING * sum(steps)
    return 1 + sum(steps)


@cache
def _macro(name: str, count: int) -> Macro | None:
    """Return the macro that a call with so many arguments stands for."""
    built_in = (
        Macro(name, tuple(overload.parameters), overload.definition)
        for overload in built_in_functions().get(name, ())
        if overload.kind == "macro"
    )
    named = (macro for macro in (*redefined(), *built_in) if macro.name == name)
    return next((macro for macro in named if len(macro.parameters) == count), None)


@cache
def _body(macro: Macro) -> Node:
    return parse(macro.definition)
