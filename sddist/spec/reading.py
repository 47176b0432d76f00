"""Options that say what the table holds and how it is spelled."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from sddist.errors import InputError
from sddist.spec.option import flag, option

COLUMNS: dict[str, Any] = {"many": True, "commas": True, "metavar": "A,B"}
VALUES: dict[str, Any] = {"many": True, "metavar": "VALUE"}
DATE_ORDERS = ("dmy", "mdy", "ymd")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t"}
CROSSABLE = ("location", "group", "unit")
# These describe a column that may have another role too: a survey's strata are often its places.
DESCRIPTIVE = ("unit", "strata", "label")
MEASURES = ("amount", "weight", "count", "trials", "time")
ROLES = ("location", "group", "outcome", *MEASURES, "period", *DESCRIPTIVE)
SHARED_ROLES = {
    *product(("location", "group", "period", *DESCRIPTIVE), DESCRIPTIVE),
    *product(("location", *DESCRIPTIVE), ["peers"]),
    ("strata", "features"),
    ("unit", "features"),
}
# A table without locations is one place. This stands for its column, and that is its key.
NO_LOCATION, ONE_PLACE = "(location)", "all"
# With --counts-of, the options are those of the table as it would be with a row for each group.
LONG_FORM = {"group": "group", "outcome": "events", "trials": "trials"}
GROUP_OF_COLUMNS = "(group)"  # stands for the column that such a table lacks
DOUBTS = (
    "repeated_rows",
    "total_rows",
    "running_totals",
    "suppressed_counts",
    "unnamed_weight",
    "rounded_codes",
    "censoring_flag",
    "far_period",
    "feature_tells_group",
    "feature_tells_outcome",
    "feature_tells_follow_up",
    "blank_feature",
    "split_group",
    "odd_period",
    "odd_records",
)
EXCLUSIVE = (
    ("trials", "count"),
    ("trials", "time"),
    ("trials", "positive"),
    ("trials", "negative"),
    ("count", "strata"),
    ("trials", "strata"),
)
STRATA_ADVICE = "A survey's design needs a row for each person. Write them out, or drop --strata."
NOT_WITH_AMOUNTS = {
    "counts_of": "It reads events out of trials.",
    "outcome": "Give the one or the other.",
    "positive": "An amount has no events to name. For yes or no, use --outcome.",
    "negative": "An amount has no events to name. For yes or no, use --outcome.",
    "trials": "Give each row's own amount, and --count if a row stands for several like ones.",
    "time": "For a time that may be cut short, use --outcome with --time and --horizon.",
}


@dataclass(frozen=True, kw_only=True)
class Reading:
    location: str | tuple[str, ...] | None = option(
        None,
        "Column of the places to rank, or several: A,B. By default the table is one place.",
        several=True,
        metavar="COLUMN",
    )
    group: str | tuple[str, ...] = option(
        None, "Column of the groups to compare, or several: A,B.", several=True, metavar="COLUMN"
    )
    outcome: str | None = option(None, "Column of the yes-or-no outcome.", metavar="COLUMN")
    amount: str | None = option(
        None,
        "In place of --outcome, a column of numbers from zero up, such as pay or months.",
        metavar="COLUMN",
    )
    counts_of: tuple[str, ...] = option(
        (),
        "A group's own columns, in place of --group, --outcome and --trials; repeatable.",
        many=True,
        named=True,
        metavar="GROUP=EVENTS,TRIALS",
    )
    where: tuple[str, ...] = option(
        (), "Keep the rows for which this SQL is true; repeatable.", many=True, metavar="EXPR"
    )
    derive: tuple[str, ...] = option(
        (),
        "A column computed by SQL from its own row; repeatable, in order.",
        many=True,
        named=True,
        metavar="NAME=EXPR",
    )
    positive: tuple[str, ...] = option((), "Outcome value that is an event; repeatable.", **VALUES)
    negative: tuple[str, ...] = option(
        (),
        "Outcome value that is no event, or '' for a blank; repeatable. Other values are left out.",
        **VALUES,
    )
    reference: str | None = option(
        None, "The reference group. By default the largest.", metavar="VALUE"
    )
    versus: tuple[str, ...] = option(
        (), "Group to set against the reference; repeatable. By default all others.", **VALUES
    )
    features: tuple[str, ...] | None = option(
        None, "Columns to hold equal, all fixed before the outcome; '' for none.", **COLUMNS
    )
    exclude: tuple[str, ...] | None = option(
        None, "Hold equal every column without a role but these; '' for all.", **COLUMNS
    )
    categorical: tuple[str, ...] = option((), "Features whose values are codes.", **COLUMNS)
    weight: str | None = option(None, "Column of sampling weights.", metavar="COLUMN")
    unit: str | tuple[str, ...] | None = option(
        None,
        "Column whose rows are not independent, such as a person or officer, or several: A,B.",
        several=True,
        metavar="COLUMN",
    )
    strata: str | None = option(None, "Column of a survey's strata.", metavar="COLUMN")
    count: str | None = option(
        None, "Column of how many identical rows each stands for.", metavar="COLUMN"
    )
    trials: str | None = option(
        None, "Column of trials, of which the outcome counts the events.", metavar="COLUMN"
    )
    time: str | None = option(
        None, "Column of the time to the event, or to the end of follow-up.", metavar="COLUMN"
    )
    horizon: float | None = option(
        None, "The outcome is the event by this --time.", kind=float, least=0, metavar="N"
    )
    period: str | None = option(
        None,
        "Column of when each row happened: a year, other number or date.",
        metavar="COLUMN",
    )
    peers: tuple[str, ...] = option(
        (), "Columns that describe a place. Its estimate is drawn toward like places'.", **COLUMNS
    )
    accept: tuple[str, ...] = option(
        (),
        "Go on despite this doubt, or keep the places with odd_records; repeatable.",
        many=True,
        choices=DOUBTS,
        metavar="CODE",
    )
    label: str | None = option(None, "Column of the locations' readable names.", metavar="COLUMN")
    missing: str = option(
        "indicator",
        "Give missing feature values a term of their own, or drop their rows.",
        choices=("indicator", "drop"),
    )
    na: tuple[str, ...] = option(
        (),
        "A further marker of missing values, or COLUMN=VALUE for one column; repeatable.",
        **VALUES,
    )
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
    header_rows: int | None = option(
        None,
        "Rows that the header takes. The first has the names. By default one.",
        kind=int,
        least=1,
        metavar="N",
    )
    encoding: str = option("utf-8", "Encoding of a text file, such as cp1252.", metavar="NAME")
    sheet: str | None = option(
        None, "Sheet of a workbook. By default the one with the named columns.", metavar="NAME"
    )

    @property
    def delimiter(self) -> str | None:
        return SEPARATOR_NAMES.get(self.separator or "", self.separator)

    @property
    def chooses_features(self) -> bool:
        return self.features is not None or self.exclude is not None

    def derivations(self) -> list[tuple[str, str]]:
        """Return the name and the expression of each derived column."""
        return [(name, text) for name, _, text in (given.partition("=") for given in self.derive)]

    def group_columns(self) -> dict[str, tuple[str, str]]:
        """Return the columns of events and trials that --counts-of gives each group."""
        columns = {}
        for given in self.counts_of:
            group, _, names = given.partition("=")
            match [name.strip() for name in names.split(",")]:
                case [events, trials]:
                    columns[group] = events, trials
                case _:
                    raise InputError(f"--counts-of takes GROUP=EVENTS,TRIALS, not {given!r}.")
        return columns

    def roles(self, is_column: Callable[[str], bool]) -> dict[str, tuple[str, ...]]:
        """Return the columns named for each role. "A,B" is two, unless one has that whole name."""
        named = {}
        for role in ROLES:
            given = getattr(self, role)
            if isinstance(given, str):
                splits = role in CROSSABLE and not is_column(given)
                given = tuple(map(str.strip, given.split(","))) if splits else (given,)
            if given:
                named[role] = given
        if self.counts_of:
            events, trials = zip(*self.group_columns().values(), strict=True)
            named |= {"group": (GROUP_OF_COLUMNS,), "outcome": events, "trials": trials}
        return named

    def check(self) -> None:
        """Refuse options that contradict each other."""
        for other, advice in NOT_WITH_AMOUNTS.items():
            if self.amount and getattr(self, other):
                raise InputError(f"--amount cannot be combined with {flag(other)}. {advice}")
        if self.counts_of:
            self._check_group_columns()
        features = [name for name in self.features or () if name not in (self.exclude or ())]
        check_roles({**self.roles(lambda _: True), "peers": self.peers, "features": features})
        for one, other in EXCLUSIVE:
            if getattr(self, one) and getattr(self, other):
                given = "counts_of" if one == "trials" and self.counts_of else one
                advice = STRATA_ADVICE if other == "strata" else "Leave one out."
                raise InputError(f"{flag(given)} cannot be combined with --{other}. {advice}")
        if (self.time is None) != (self.horizon is None):
            raise InputError("--time and --horizon go together: the outcome is the event by then.")
        if self.horizon == 0:
            raise InputError("--horizon takes a time above 0.")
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

    def _check_group_columns(self) -> None:
        for name, stand_in in LONG_FORM.items():
            if getattr(self, name) != stand_in:
                raise InputError(f"--counts-of takes the place of --{name}. Leave that out.")
        groups = {group.casefold() for group in self.group_columns()}
        if len(groups) < max(2, len(self.counts_of)):
            raise InputError("Give --counts-of once for each group, and for two or more.")


def check_roles(named: Mapping[str, Iterable[str]]) -> None:
    taken: dict[str, str] = {}
    for role, names in named.items():
        for name in names:
            other = taken.setdefault(name.strip().casefold(), role)
            if other != role and (other, role) not in SHARED_ROLES:
                raise InputError(
                    f"Column {name!r} is named by both --{other} and --{role}. A column has one "
                    "role."
                )
