"""A labelled column is its labels, except where an expression plainly means its codes.

That is in arithmetic, in a cast to a number, and beside a constant that is a code: `sex = 1`,
`sex <> '1'` or `education BETWEEN 2 AND 4`. As in options, a label always means itself.
"""

import json
import re
from collections.abc import Iterator
from functools import cache

from sddist.errors import InputError
from sddist.tables.parsing.labels import key
from sddist.tables.study.sql.syntax import (
    Node,
    column_name,
    function_name,
    is_numeral,
    operands,
    parse,
    place,
    quoted_text,
    renamed,
    walk,
)
from sddist.tables.study.value_labels import Pairs, code_column

_ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "^")
_COMPARING_CLASSES = ("COMPARISON", "BETWEEN", "OPERATOR")  # the last has IN and coalesce
_COMPARING_FUNCTIONS = ("nullif", "least", "greatest")
_TIDYING_FUNCTIONS = ("nullif", "lower", "upper", "trim", "list_value")


@cache
def with_codes(expression: str, labelled: frozenset[tuple[str, Pairs]]) -> str:
    """Rewrite an expression to use the `code_column` of these columns wherever it means that."""
    if not labelled:
        return expression
    pairs = {name.lower(): column_pairs for name, column_pairs in labelled}
    tree = parse(expression)
    coded = {
        id(operand): operand
        for node in walk(tree)
        for operand in _compared(node)
        if (name := column_name(operand)).lower() in pairs
        and _means_codes(node, name, pairs[name.lower()])
    }
    codes_at = {place(node): code_column(column_name(node)) for node in coded.values()}
    for node in filter(column_name, walk(tree)):
        if place(node) in codes_at and id(node) not in coded:
            raise _mixed(column_name(node))
    return renamed(expression, codes_at)


def _compared(node: Node) -> Iterator[Node]:
    """Yield a node's operands, looking through lists, and through calls that only tidy text."""
    for operand in operands(node):
        is_tidying = function_name(operand) in _TIDYING_FUNCTIONS or _is_cast_to_text(operand)
        if is_tidying or operand["type"] == "OPERATOR_COALESCE":
            yield from _compared(operand)
        else:
            yield operand


def _means_codes(node: Node, name: str, pairs: Pairs) -> bool:
    is_cast_to_number = node["class"] == "CAST" and not _is_cast_to_text(node)
    if is_cast_to_number or function_name(node) in _ARITHMETIC:
        return True
    if not _is_comparing(node):
        return False
    labels = {key(label) for _, label in pairs}
    codes = {key(code) for code, _ in pairs} - labels
    texts = {key(text) for text in map(quoted_text, _compared(node)) if text is not None}
    has_code = bool(texts & codes) or any(map(is_numeral, _compared(node)))
    if has_code and texts & labels:
        raise _mixed(name)
    return has_code


def _mixed(name: str) -> InputError:
    return InputError(
        f"It compares {name!r} with codes and labels at once. Use one or the "
        "other in each comparison, and join the two with OR."
    )


def _is_comparing(node: Node) -> bool:
    has_list = any(function_name(operand) == "list_value" for operand in operands(node))
    is_function = function_name(node) in _COMPARING_FUNCTIONS
    return has_list or is_function or node["class"] in _COMPARING_CLASSES


def _is_cast_to_text(node: Node) -> bool:
    if node["class"] != "CAST":
        return False
    target = json.dumps(node.get("type_expr") or node["cast_type"])
    return bool(re.search('(?i)"(varchar|text|string|char|bpchar)"', target))
