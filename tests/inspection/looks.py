"""Inspect a table, and follow the advice of its messages as a user would."""

import re
import shlex
from itertools import compress

import pytest

import sddist
from sddist.spec import OPTIONS
from tests.generators.habits import COUNTS, PEOPLE
from tests.tables.samples import inspection_of

_OFFER = r"""--([a-z-]+) ((?:'[^']*'|"[^"]*")+|[^\s'"]+?)(?=[.,]?(?:\s|$))"""


def inspect(table, **options):
    roles = COUNTS if "events" in table and "count" not in options else PEOPLE
    return inspection_of(table, **roles | options)


def doubts(table, **options):
    return {doubt.code: doubt for doubt in inspect(table, **options).doubts}


def warnings(table, **options):
    return {warning.code: warning for warning in inspect(table, **options).warnings}


def spare(table, **options):
    return {column["name"] for column in inspect(table, **options).ledger["spare_columns"]}


def set_aside(inspection):
    inventory = inspection.inventory
    is_odd = inventory.left_out.get("odd_records", 0 * inventory.rows).any(1)
    return tuple(compress(inventory.locations, is_odd))


def refusal(table, **options):
    with pytest.raises(sddist.InputError) as refused:
        inspect(table, **options)
    return str(refused.value)


def offered(message, *names):
    """Return these options of a message, as they would arrive if pasted into a shell."""
    options = {}
    for name, text in re.findall(_OFFER, str(message)):
        if name in names:
            (value,) = shlex.split(text)
            options.setdefault(name, []).append(value)
    assert options.keys() == set(names)
    is_list = {name: OPTIONS[name].many and not OPTIONS[name].commas for name in options}
    return {name: values if is_list[name] else ",".join(values) for name, values in options.items()}


def pasted(message):
    """Return every option that a message offers."""
    return offered(message, *(name for name, _ in re.findall(_OFFER, str(message))))
