"""Who and what a finding is about, in the user's own labels."""

from typing import NamedTuple, Self

from sddist.design.encoding import Encoding
from sddist.output import wording
from sddist.output.figures import Measure, Row, measures_for
from sddist.output.record import Run
from sddist.output.suppression import Shown
from sddist.spec import PAIR


class Study(NamedTuple):
    """What all of a run's findings have in common."""

    event: str  # a noun, as in "survival is less common"
    features: list[str]
    dates: set[str]  # the features that are dates
    location: str | None  # the column; None if the table is one place
    period: str | None
    weight: str | None
    measures: dict[str, Measure]
    is_pair: bool
    is_synthetic: bool

    @property
    def strata(self) -> list[str]:
        """What the groups are compared within: "location", "period", both or neither."""
        columns = {"location": self.location, "period": self.period}
        return [role for role, column in columns.items() if column]

    @classmethod
    def of(cls, shown: Shown, run: Run) -> Self:
        options, encoding = shown.options, Encoding.from_json(run["encoding"])
        is_pair = options["group"] == PAIR["group"]
        has_places = options["location"] and not is_pair
        rate = shown.overall[["rate_group", "rate_expected"]].max().max()
        return cls(
            event=options["event_name"] or _event(run),
            features=list(encoding.features),
            dates={feature.name for feature in encoding.numeric if feature.date_format},
            location=wording.columns(options["location"]) if has_places else None,
            period=options["period"],
            weight=options["weight"],
            measures=measures_for(rate, shown.ranking["excess"].abs().max()),
            is_pair=is_pair,
            is_synthetic=run["input"]["names"] == [wording.DEMO_INPUT],
        )


class Subject(NamedTuple):
    """One compared group, within a study."""

    study: Study
    title: str
    group: str
    reference: str

    @classmethod
    def of(cls, summary: Row, study: Study, group_column: str | list[str]) -> Self:
        if study.is_pair:
            title = "The other data set compared with the reference"
            return cls(study, title, "the other data set", "the reference")
        group = wording.spelled(summary["group"], group_column)
        reference = wording.spelled(summary["reference"], group_column)
        return cls(study, f"{group} compared with {reference}", group, reference)


def _event(run: Run) -> str:
    options, values = run["options"], " or ".join(run["outcome"]["positive"])
    text = options["outcome"]
    if values and not options["trials"]:
        text += f" = {values}"
    if options["time"]:
        text += f" by {options['horizon']:g} {options['time']}"
    return f"'{text}'"
