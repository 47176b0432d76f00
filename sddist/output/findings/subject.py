"""Who and what a finding is about, and the words for it.

An amount is told in the same sentences as a yes-or-no outcome. Only its `Words` and its measures
differ, and its ratios of means stand in the odds ratios' columns.
"""

import re
from functools import partial
from typing import NamedTuple, Self

import pandas as pd

from sddist.columns import for_amounts
from sddist.design.encoding import Encoding
from sddist.output import wording
from sddist.output.figures import Measure, Row, measures_of_amounts, measures_of_events
from sddist.output.record import Run
from sddist.output.suppression import Shown
from sddist.output.suppression.cover import SMALL_COUNTS
from sddist.spec import PAIR
from sddist.spec.unknown import is_unknown

DOUBLY_ROBUST = 4  # the method version from which estimates are
AFFIRMATIVE = {"1", "1.0", "true", "yes", "y"}
UNIT = re.compile(r"(.+?)\s*\(([^()]+)\)")  # as in "the sentence (months)"
DURATIONS = {"seconds", "minutes", "hours", "days", "nights", "weeks", "months", "years"}
OMITTED = {
    SMALL_COUNTS: "some rows with small counts",
    "odd_records": "locations whose records stand apart",
}
MOST_FEATURES = 10  # that one sentence names


class Words(NamedTuple):
    """The words that depend on the kind of outcome."""

    ratio: str
    rate: str
    more: str  # these two follow "survival is"
    less: str
    gap: str  # the difference, as opposed to the ratio
    excess: str  # what an excess counts
    most: str  # what the gap does where its excess is greatest

    def way(self, sign: float) -> str:
        return self.more if sign > 0 else self.less

    @classmethod
    def of_events(cls, gap: Measure) -> Self:
        difference = "gap in points" if gap.unit == " points" else f"gap{gap.unit}"
        ways = "more common", "less common"
        return cls("odds ratio", "rate", *ways, difference, "events", "affects the most people")

    @classmethod
    def of_amounts(cls, unit: str) -> Self:
        difference = f"gap in {unit}" if unit else "difference of means"
        ways = ("longer", "shorter") if unit.lower() in DURATIONS else ("higher", "lower")
        return cls("ratio of means", "mean", *ways, difference, unit, "adds up to the most")


class Study(NamedTuple):
    """What all of a run's findings have in common. Its columns have their readers' names."""

    event: str  # a noun, as in "survival is less common"
    group: str
    features: list[str]
    dates: set[str]  # the features that are dates
    location: str | None  # None if the table is one place
    period: str | None
    weight: str | None
    omitted: list[str]  # the rows that are left out for a reason of sddist's own
    names: dict[str, str]  # from --name
    words: Words
    measures: dict[str, Measure]
    is_amount: bool
    is_pair: bool
    is_synthetic: bool
    is_doubly_robust: bool

    @classmethod
    def of(cls, shown: Shown, run: Run) -> Self:
        options, encoding = shown.options, Encoding.from_json(run["encoding"])
        names = dict(each.split("=", 1) for each in options["name"])
        is_pair = options["group"] == PAIR["group"]

        name = partial(_name, names)
        event = options["event_name"] or _event(run, names)
        rates = pd.concat([shown.overall["rate_group"], shown.overall["rate_expected"]])
        rate, excess = rates.max(), shown.ranking["excess"].abs().max()
        if options["amount"]:
            with_unit = UNIT.fullmatch(event)
            event, unit = with_unit.groups() if with_unit else (event, "")
            # The overall means may be hidden, and the places' still shown.
            mean = shown.ranking["rate_group"].median() if pd.isna(rate) else rate
            measures = measures_of_amounts(mean, excess, unit, is_rounded=bool(shown.below))
            words = Words.of_amounts(unit)
        else:
            measures = measures_of_events(rate, excess)
            words = Words.of_events(measures["gap"])
        return cls(
            event=event,
            group=name(options["group"] or "group"),
            features=list(map(name, encoding.features)),
            dates={name(feature.name) for feature in encoding.numeric if feature.date_format},
            location=name(options["location"]) if options["location"] and not is_pair else None,
            period=options["period"] and name(options["period"]),
            weight=options["weight"] and name(options["weight"]),
            omitted=[rows for reason, rows in OMITTED.items() if reason in shown.left_out],
            names=names,
            words=words,
            measures=measures,
            is_amount=bool(options["amount"]),
            is_pair=is_pair,
            is_synthetic=run["input"]["names"] == [wording.DEMO_INPUT],
            is_doubly_robust=run["method_version"] >= DOUBLY_ROBUST,
        )

    def name(self, columns: str | list[str]) -> str:
        return _name(self.names, columns)

    def with_ratios(self, table: pd.DataFrame) -> pd.DataFrame:
        """Put an amount's ratios of means in the odds ratios' columns."""
        if not self.is_amount:
            return table
        ratios = [name for name in table.columns if for_amounts(name) != name]
        return table.assign(**{name: table[for_amounts(name)] for name in ratios})

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give a table's features their readers' names."""
        if not self.names:
            return table
        features = table.columns.intersection(["feature", "top_driver"])
        return table.assign(**{name: table[name].replace(self.names) for name in features})

    @property
    def overall(self) -> str:
        return f"Overall, leaving out {wording.listed(self.omitted)}" if self.omitted else "Overall"

    @property
    def strata(self) -> list[str]:
        """What the groups are compared within: the location, the period, both or neither."""
        return [name for name in (self.location, self.period) if name]

    @property
    def held_equal(self) -> str:
        """As in " in the same county with the same age and sex"; or nothing."""
        within = f" in the same {wording.listed(self.strata)}" if self.strata else ""
        if len(self.features) > MOST_FEATURES:
            return f"{within} with {len(self.features)} features held equal"
        return within + (f" with the same {wording.listed(self.features)}" if self.features else "")

    @property
    def question(self) -> str:
        if self.is_pair:
            return f"Does {self.event} work differently in two data sets?"
        if self.location:
            return f"Where does {self.event} differ most by {self.group}?"
        return f"Does {self.event} differ by {self.group}?"

    @property
    def caveat(self) -> str:
        return wording.CAVEAT if self.features else wording.UNADJUSTED


class Subject(NamedTuple):
    """One compared group, within a study."""

    study: Study
    title: str
    group: str
    reference: str
    is_unknown: bool = False  # its label means that the group was not recorded

    @classmethod
    def of(cls, summary: Row, study: Study) -> Self:
        if study.is_pair:
            title = "The other data set compared with the reference"
            return cls(study, title, "the other data set", "the reference")
        group = wording.spelled(summary["group"], study.group)
        reference = wording.spelled(summary["reference"], study.group)
        title = f"{group} compared with {reference}"
        return cls(study, title, group, reference, is_unknown(summary["group"]))


def _name(names: dict[str, str], columns: str | list[str]) -> str:
    crossed = [columns] if isinstance(columns, str) else columns
    return wording.columns([names.get(column, column) for column in crossed])


def _event(run: Run, names: dict[str, str]) -> str:
    """Name the outcome where --event-name does not. A column's own name stands in quotes."""
    options, values = run["options"], run["outcome"]["positive"]
    column = options["amount"] or options["outcome"]
    if options["counts_of"]:  # its outcome is no column of the user's
        return "the event"
    is_counted = options["amount"] or options["trials"] or not values
    horizon = ""
    if options["time"]:
        horizon = f" by {options['horizon']:g} {names.get(options['time'], options['time'])}"
    if column in names and (is_counted or {value.lower() for value in values} <= AFFIRMATIVE):
        return names[column] + horizon
    which = "" if is_counted else f" = {' or '.join(values)}"
    return f"'{names.get(column, column)}{which}{horizon}'"
