"""Which values of the outcome are events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sddist.errors import InputError, suggestion
from sddist.notices.quoting import option, quoted
from sddist.spec.reading import Reading
from sddist.tables.parsing.labels import USUAL_MARKERS, Labels, key
from sddist.tables.profile.columns import ColumnProfile, Example
from sddist.tables.study.roles import Roles

NEGATIVE, POSITIVE, OTHER = 0, 1, 2
_MARKERS = USUAL_MARKERS - {"none", "-"}  # these two can be answers
BLANK_ADVICE = " If a blank means no event, add --negative ''."
MOST_CODES = 9  # an outcome with more numbers than this is more likely an amount
_NUMBER = re.compile(r"\W*\d[\d.,' ]*(?:e[-+]?\d+)?\D{0,10}")
_YES, _NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


@dataclass(frozen=True)
class Outcome:
    labels: Labels
    kinds: tuple[int, ...]  # NEGATIVE, POSITIVE or OTHER, for each label

    def named(self, kind: int) -> list[str]:
        return [n for n, k in zip(self.labels.names, self.kinds, strict=True) if k == kind]


OF_TRIALS = Outcome(Labels.named(("0", "1"), ()), (NEGATIVE, POSITIVE))
OF_AMOUNTS = Outcome(Labels.named(("0", "above 0"), ()), (NEGATIVE, POSITIVE))


def decide_outcome(
    roles: Roles, columns: Mapping[str, ColumnProfile], spec: Reading, complete: bool
) -> Outcome:
    """Code the outcome. If the profile is not complete, refuse only what no later row can mend."""
    if not roles.has_labelled_outcome:
        return OF_TRIALS if roles.trials else OF_AMOUNTS
    name = roles.outcome
    column = columns[name]
    if column.spellings is None:
        example = column.examples["any"]
        raise InputError(
            f"{example.cite(name)} and thousands of other values, so it is not a binary outcome."
            + (_for_numbers(name, [example.value], True) or " Name another column with --outcome.")
        )

    def meant(given: tuple[str, ...]) -> set[str]:
        return {_value(roles.value_labels.meaning(name, value)) for value in given}

    positive, negative = meant(spec.positive), meant(spec.negative)
    if positive & negative:
        raise InputError(f"--positive and --negative both name {quoted(positive & negative)}.")
    markers = (_MARKERS | set(roles.markers.of(name))) - (positive | negative)
    labels = Labels.counted(column.spellings, frozenset(markers))
    values = [_value(label) for label in labels.names]
    by_count = [n for _, n in sorted(zip([-c for c in labels.counts], labels.names, strict=True))]
    files = {key(spelling): file for spelling, file in column.files.items()}

    def cite(label: str) -> str:
        return Example(label, files[key(label)]).cite(name)

    def third_value(label: str) -> InputError:
        not_binary = (
            f"{cite(label)}, but an outcome is binary, and this one has {quoted(by_count)}."
        )
        are_many = len(by_count) > MOST_CODES
        numbers = _for_numbers(name, by_count, are_many or not all(map(str.isdigit, values)))
        naming = (
            "Name the events with --positive and the non-events with --negative; rows with other "
            "values are then left out and counted."
        )
        if numbers and are_many:
            return InputError(f"{not_binary}{numbers} If they are codes: {naming}")
        return InputError(f"{not_binary} {naming}{numbers}")

    if complete and values:
        for flag, given in (("--positive", spec.positive), ("--negative", spec.negative)):
            if given and not meant(given) & set(values):
                raise InputError(
                    f"{files[key(by_count[0])]}: column {name!r} has no value {quoted(given)} for "
                    f"{flag}.{suggestion(given[0], labels.names)} It has {quoted(by_count)}."
                )
    if not positive and not negative:
        strangers = [label for label in by_count if _value(label) not in _YES + _NO]
        if strangers and len(set(values)) > 2:
            raise third_value(strangers[-1])
        if strangers and (complete or len(values) == 2):
            raise InputError(
                f"{cite(strangers[0])}, and it is not plain which of {quoted(by_count)} is the "
                "event. Name it with --positive."
                + (BLANK_ADVICE if len(values) == 1 and "" in column.spellings else "")
            )
        positive, negative = set(_YES), set(_NO)
    elif not positive or not negative:
        rest = [label for label in by_count if _value(label) not in positive | negative]
        others = set(map(_value, rest))
        is_one_answer = others <= set(_YES) or others <= set(_NO)
        # A misspelt option is better reported once every value is known.
        if len(others) > 1 and not is_one_answer and (complete or len(set(values)) > 2):
            raise third_value(rest[-1])
        positive, negative = positive or others, negative or others
        for answers in (set(_YES), set(_NO)):
            if complete and positive & answers and negative & answers:
                raise third_value(rest[-1])
    kinds = (POSITIVE if v in positive else NEGATIVE if v in negative else OTHER for v in values)
    return Outcome(labels, tuple(kinds))


def _value(label: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key(label))


def _for_numbers(name: str, labels: Sequence[str], may_be_amount: bool) -> str:
    """Say how else a column can be the outcome, if most of its labels are numbers."""
    numbers = list(filter(_NUMBER.fullmatch, labels))
    if 2 * len(numbers) <= len(labels):
        return ""
    advice = ""
    if may_be_amount:
        amount = option("--amount", name)
        advice = f" If it is an amount, such as pay or days, give {amount} in place of --outcome."
    if all(re.fullmatch(r"[\d,]+", _value(number)) for number in numbers):
        advice += " If it counts events, name the column of their trials with --trials."
    return advice
