"""Options that say what the table holds and how it is spelled."""

from dataclasses import dataclass
from typing import Any

from sddist.errors import InputError
from sddist.spec.option import option

COLUMNS: dict[str, Any] = {"many": True, "commas": True, "metavar": "A,B"}
VALUES: dict[str, Any] = {"many": True, "metavar": "VALUE"}
DATE_ORDERS = ("dmy", "mdy", "ymd")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t"}


@dataclass(frozen=True, kw_only=True)
class Reading:
    location: str = option(None, "Column of the places to rank.", metavar="COLUMN")
    group: str = option(None, "Column of the groups to compare.", metavar="COLUMN")
    outcome: str = option(None, "Column of the binary outcome.", metavar="COLUMN")
    positive: tuple[str, ...] = option((), "Outcome value that is an event; repeatable.", **VALUES)
    negative: tuple[str, ...] = option(
        (), "Outcome value that is no event; repeatable. Other values are left out.", **VALUES
    )
    reference: str | None = option(
        None, "The reference group. By default the largest.", metavar="VALUE"
    )
    versus: tuple[str, ...] = option(
        (), "Group to set against the reference; repeatable. By default all others.", **VALUES
    )
    features: tuple[str, ...] | None = option(
        None, "Feature columns. By default every column without a role.", **COLUMNS
    )
    exclude: tuple[str, ...] = option((), "Columns that are not features.", **COLUMNS)
    categorical: tuple[str, ...] = option((), "Features whose values are codes.", **COLUMNS)
    weight: str | None = option(None, "Column of sampling weights.", metavar="COLUMN")
    missing: str = option(
        "indicator",
        "Give missing feature values a term of their own, or drop their rows.",
        choices=("indicator", "drop"),
    )
    na: tuple[str, ...] = option((), "A further marker of missing values; repeatable.", **VALUES)
    separator: str | None = option(
        None, "Separator of a text file, such as ';' or tab. By default found.", metavar="CHAR"
    )
    decimal: str | None = option(
        None, "Decimal mark of numbers in text. By default found.", choices=(".", ",")
    )
    date_order: str | None = option(
        None, "Order of day, month and year, where dates leave it open.", choices=DATE_ORDERS
    )
    skip_rows: int | None = option(
        None, "Lines above the header. By default found.", kind=int, least=0, metavar="N"
    )
    encoding: str = option("utf-8", "Encoding of a text file, such as cp1252.", metavar="NAME")
    sheet: str | None = option(
        None, "Sheet of a workbook. By default the one with the named columns.", metavar="NAME"
    )

    @property
    def delimiter(self) -> str | None:
        return SEPARATOR_NAMES.get(self.separator or "", self.separator)

    def roles(self) -> dict[str, str]:
        """Return the column that was named for each role."""
        named = {role: getattr(self, role) for role in ("location", "group", "outcome", "weight")}
        return {role: name for role, name in named.items() if name is not None}

    def check(self) -> None:
        """Refuse options that contradict each other."""
        taken: dict[str, str] = {}
        for role, name in [*self.roles().items(), *(("features", f) for f in self.features or ())]:
            if taken.setdefault(name.strip().casefold(), role) != role:
                raise InputError(
                    f"Column {name!r} is named by both --{taken[name.strip().casefold()]} and "
                    f"--{role}. A column has one role."
                )
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"--separator takes one character, or tab, not {mark!r}.")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding {self.encoding!r} is not known. Usual ones are utf-8, cp1252, "
                "latin-1 and utf-16."
            ) from None
