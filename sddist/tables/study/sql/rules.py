"""What an expression may hold. It sees its own row, and gives the same value in every run."""

import re
from functools import cache

from sddist.errors import InputError, suggestion
from sddist.tables.study.sql import size
from sddist.tables.study.sql.database import Overload, built_in_functions
from sddist.tables.study.sql.syntax import (
    Node,
    column_name,
    function_name,
    is_qualified,
    operands,
    parse,
    quoted_text,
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


@cache
def columns_in(expression: str) -> tuple[str, ...]:
    """Return the names that an expression refers to, or refuse it."""
    if any("\ud800" <= character <= "\udfff" for character in expression):
        raise InputError("It is not text in UTF-8. Check the encoding of your terminal or script.")
    size.check_text(expression)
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
    size.check_tree(tree)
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
    """Refuse the ways to build a value of any size that `macros` cannot check row by row."""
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
