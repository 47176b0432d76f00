"""An expression as DuckDB's syntax tree, whose details differ from one version to the next."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from sddist.errors import InputError
from sddist.notices.quoting import printable
from sddist.tables import limits
from sddist.tables.study.sql.database import fetch, select

Node = dict[str, Any]

FRAMES_A_LEVEL = 10  # of Python's stack, to decode or walk one level of the tree
_NAME = re.compile(rb'"(?:[^"]|"")*"|[\w$\x80-\xff]+')


def parse(expression: str) -> Node:
    """Return the tree of one expression, and refuse text that is anything else."""
    statement, *others = _statements(expression)["statements"]
    (plain_statement,) = _statements("1")["statements"]
    is_one = _frame(statement) == _frame(plain_statement) and not others
    if not is_one or len(statement["node"]["select_list"]) > 1:
        raise InputError("This is more than one SQL expression.")
    return dict(statement["node"]["select_list"][0])


def renamed(expression: str, names: Mapping[int, str]) -> str:
    """Put other columns for those at these places, which `place` gives.

    DuckDB could write a changed tree out again, but not one as deep as it parses.
    """
    query = select(expression).encode()
    for start in sorted(names, reverse=True):
        name = names[start].replace('"', '""')
        query = query[:start] + f'"{name}"'.encode() + _NAME.sub(b"", query[start:], count=1)
    before, after = select("\0").split("\0")
    return query.decode().removeprefix(before).removesuffix(after)


def place(node: Node) -> int:
    """Return where a node is written. The parser may make several of one, as of x in CASE x."""
    return int(node["query_location"])


def too_deep() -> InputError:
    return InputError(
        f"It nests past the limit of {limits.EXPRESSION_DEPTH} levels, of which each term of a sum "
        "is one. Split it into several --derive options."
    )


def _statements(expression: str) -> Node:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), FRAMES_A_LEVEL * limits.EXPRESSION_DEPTH))
    ((serialized,),) = fetch("SELECT json_serialize_sql(?::VARCHAR)", select(expression))
    try:
        document: Node = json.loads(serialized)
    except RecursionError:
        raise too_deep() from None
    if document["error"]:
        cause = document["error_message"].replace('at or near ")"', "at its end or a bracket")
        if "expression depth" in cause or "memory exhausted" in cause:
            raise too_deep()
        raise InputError(f"This is not one SQL expression: {printable(cause[:300])}.")
    return document


def _frame(statement: Node) -> Node:
    """Return all of a statement but the expression that it selects."""
    node: Node = statement["node"]
    return node | {"select_list": None, "from_table": node.get("from_table", {}).get("table_name")}


def operands(node: Node) -> list[Node]:
    """Return the expressions directly below a node, in the order in which they were written."""
    return [operand for branch in node.values() for operand in _expressions_in(branch)]


def _expressions_in(branch: Any) -> list[Node]:
    if isinstance(branch, list):
        return [node for item in branch for node in _expressions_in(item)]
    if isinstance(branch, dict):
        return [branch] if "class" in branch else operands(branch)
    return []


def walk(tree: Node) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(operands(node))


def function_name(node: Node) -> str:
    """Return the function or operator that a node calls, or nothing."""
    return str(node.get("function_name", "")).lower()


def is_qualified(call: Node) -> bool:
    """Tell a call of DuckDB's own function, past any macro that redefines it."""
    return "system" in (call["catalog"].lower(), call["schema"].lower())


def column_name(node: Node) -> str:
    """Return the column that a node is, or nothing."""
    return ".".join(node.get("column_names", ()))


def quoted_text(node: Node) -> str | None:
    """Return the text of a constant in single quotes."""
    if _constant_type(node) not in ("STRING", "VARCHAR"):
        return None
    return str(node["literal"]["text"] if "literal" in node else node["value"]["value"])


def is_numeral(node: Node) -> bool:
    return _constant_type(node) in ("INTEGER", "BIGINT", "HUGEINT", "NUMERIC", "DECIMAL", "DOUBLE")


def _constant_type(node: Node) -> str | None:
    if node["class"] != "CONSTANT":
        return None
    return str(node["literal"]["kind"] if "literal" in node else node["value"]["type"]["id"])
