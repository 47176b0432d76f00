"""What a weight, a time or a count cannot be."""

from sddist.errors import InputError
from sddist.notices.quoting import na_option
from sddist.tables import limits
from sddist.tables.profile.columns import ColumnProfile, Example

WHOLE_ROLES = ("count", "trials", "outcome")  # of the roles that numbers play


def check_measure(role: str, name: str, column: ColumnProfile) -> None:
    """Refuse what no weight, time or count can be."""
    examples, what = column.examples, _called(role)
    if example := examples.get("negative"):
        raise InputError(
            f"{example.cite(name)}, but {what} cannot be negative. If that marks a missing "
            f"value, add {na_option(name, example.value)}."
        )
    if column.dates:
        advice = " --derive can subtract one date from another." if role == "time" else ""
        raise InputError(f"{examples['date'].cite(name)}, but {what} is a number.{advice}")
    if role in WHOLE_ROLES and column.high > limits.COUNT:
        raise InputError(
            f"Column {name!r} has {column.high:g}, but {what} is at most {limits.COUNT:g}."
        )


def not_whole(role: str, name: str, example: Example) -> InputError:
    """Refuse a count. Only the second pass can tell: 2,801 is whole under one decimal mark."""
    advice = " Sampling weights go in --weight." if role == "count" else ""
    return InputError(
        f"{example.cite(name)}, but {_called(role)} is a whole number. If that mark sets off "
        f"thousands, name the other with --decimal.{advice}"
    )


def _called(role: str) -> str:
    return "a number of events" if role == "outcome" else f"a --{role}"
