"""Whether a feature is numbers, dates or levels: decided once, for the whole table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sddist.errors import InputError
from sddist.notices import Notice, table
from sddist.notices.quoting import option
from sddist.spec.reading import Reading
from sddist.tables import limits
from sddist.tables.parsing.labels import USUAL_MARKERS, Labels, key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import FEW, ColumnProfile
from sddist.tables.profile.notation import Notation, refuse_infinite
from sddist.tables.profile.remedies import Refusals, with_role
from sddist.tables.study.roles import Roles

NAMES_AN_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|uid|mrn|ssn|identifier)$)|[a-z](?:Id|ID)$")
Readings = dict[str, Quantity | Labels]


@dataclass
class FeatureReader:
    roles: Roles
    notation: Notation
    spec: Reading
    _cautions: defaultdict[Callable[[Any], Notice], dict[str, list[str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def features(self, columns: Mapping[str, ColumnProfile], refusals: Refusals) -> Readings:
        return _for_each(self.roles.features, columns, self._feature, refusals)

    def peers(self, columns: Mapping[str, ColumnProfile], refusals: Refusals) -> Readings:
        return _for_each(self.roles.peers, columns, self._peer, refusals)

    def _peer(self, name: str, column: ColumnProfile) -> Quantity | Labels:
        roles = self.roles
        markers = {"", *roles.markers.of(name)}
        is_coded = (
            name in (*roles.categorical, *roles.parts(roles.location))
            or "leading zero" in column.examples
            or roles.value_labels.cover(name, column.spellings, markers)
        )
        if not is_coded and is_measured(column):
            return self.notation.quantity(name, column, roles, "peer")
        labels = Labels.counted(column.spellings or {}, frozenset(markers))
        if column.spellings is None or len(labels.names) > limits.LEVELS:
            raise InputError(
                f"{column.examples['any'].cite(name)} among its values, which are past the limit "
                f"of {limits.LEVELS} kinds of place. Name a coarser column with --peers."
            )
        return labels

    def warnings(self) -> Iterator[Notice]:
        """Give one warning of each kind, with an example or two from each column it concerns."""
        return (warn(examples) for warn, examples in self._cautions.items())

    def _feature(self, name: str, column: ColumnProfile) -> Quantity | Labels:
        roles, examples = self.roles, column.examples
        markers = {"", *roles.markers.of(name)}
        is_labelled = roles.value_labels.cover(name, column.spellings, markers)
        is_coded = is_labelled or name in roles.categorical
        if not is_coded and is_measured(column):
            codes = roles.value_labels.codes(name)
            quantity = self.notation.quantity(name, column, roles, "feature")
            if "short year" in examples:
                self._cautions[table.short_years][name] = [examples["short year"].value]
            self._check_numbering(name, column)
            self._check_labels(
                name, column, {t: c for t, c in codes.items() if key(t) not in markers}
            )
            return quantity
        if not column.texts and not is_labelled:
            markers |= USUAL_MARKERS
        labels = Labels.counted(column.spellings or {}, frozenset(markers))
        levels = len(labels.names)
        if column.spellings is None or levels > limits.LEVELS:
            raise _too_many_levels(name, column, self.spec)
        if not is_coded and levels > max(FEW, sum(labels.counts) / 2):
            raise InputError(
                f"{examples['text'].cite(name)} and {levels - 1:,} other values in "
                f"{sum(labels.counts):,} rows, like an identifier or free text. Leave it out with "
                f"{option('--exclude', name)}, or add {option('--categorical', name)} if these "
                f"really are levels.{_unit_advice(name, column, self.spec)}"
            )
        if not is_coded and column.numbers > column.texts / 10:
            both = [examples["number"].value, examples["text"].value]
            self._cautions[table.numbers_mixed_with_text][name] = both
        return labels

    def _check_labels(self, name: str, column: ColumnProfile, codes: dict[str, str]) -> None:
        """Say what became of the few labelled values of a number. "90 or older" needs no word."""
        for label, code in codes.items():
            if (column.spellings is None or label in column.spellings) and not (
                code and code in label
            ):
                caution = table.labels_read_as_numbers if code else table.labels_read_as_missing
                self._cautions[caution].setdefault(name, []).append(label)

    def _check_numbering(self, name: str, column: ColumnProfile) -> None:
        """Refuse whole numbers that only number the rows, unless they were asked for by name."""
        rows = column.numbers
        if "fraction" in column.examples or rows <= FEW:
            return
        distinct = rows if column.spellings is None else len(column.spellings.keys() - {""})
        span = column.high - column.low + 1
        middle = (column.low + column.high) / 2
        if column.spellings is None:  # too many to know that they differ, but the sum shows it
            counts_up = span == rows and abs(column.total - rows * middle) < 0.5
        else:
            counts_up = rows <= distinct and span <= 1.1 * rows
        is_named = bool(NAMES_AN_IDENTIFIER.search(name)) and distinct > max(FEW, rows / 10)
        if counts_up or is_named:
            if self.spec.features is None:
                raise InputError(
                    f"{column.examples['number'].cite(name)} and other whole numbers that look "
                    f"like an identifier. Leave it out with {option('--exclude', name)}, or list "
                    "it with the others in --features if it is a measurement."
                    + _unit_advice(name, column, self.spec)
                )
            self._cautions[table.like_identifiers][name] = [column.examples["number"].value]
        elif "leading zero" in column.examples:
            self._cautions[table.leading_zeros][name] = [column.examples["leading zero"].value]


def _for_each(
    names: Iterable[str],
    columns: Mapping[str, ColumnProfile],
    decide: Callable[[str, ColumnProfile], Quantity | Labels],
    refusals: Refusals,
) -> Readings:
    readings = {}
    for name in names:
        with refusals.noted():
            readings[name] = decide(name, columns[name])
    return readings


def is_measured(column: ColumnProfile) -> bool:
    """Tell measurements from levels, even where a marker such as "not done" outnumbers them."""
    measured = column.numbers + column.dates
    if column.texts <= measured:
        return True
    if column.spellings is None:
        return measured > max(limits.SPELLINGS, column.texts / 100)
    numbers = sum(bool(re.fullmatch(r"[-+\d., /:]+", text)) for text in column.spellings)
    return measured >= numbers > max(FEW, 0.8 * len(column.spellings))


def refuse_feature_early(name: str, sample: ColumnProfile, roles: Roles, spec: Reading) -> None:
    column = sample.settled()
    if not column.numbers + column.dates:
        most = limits.LEVELS + 1 + len(roles.markers.of(name))
        if column.spellings is None or len(set(map(key, column.spellings))) > most:
            raise _too_many_levels(name, column, spec)
    elif not column.texts and name not in roles.categorical and not roles.trials:
        refuse_infinite(name, column, "feature")  # among counts it may be a spare rate, of nobody


def _too_many_levels(name: str, column: ColumnProfile, spec: Reading) -> InputError:
    example = column.examples.get("text") or column.examples["any"]
    return InputError(
        f"{example.cite(name)} among its values, which are past the limit of {limits.LEVELS} "
        f"levels, like an identifier or free text. Leave it out with {option('--exclude', name)}, "
        f"or merge its levels with --derive.{_unit_advice(name, column, spec)}"
    )


def _unit_advice(name: str, column: ColumnProfile, spec: Reading) -> str:
    if not column.repeats or spec.unit:
        return ""
    unit = with_role("--unit", name, spec)
    return f" Its values repeat: if rows that share one are related, use {unit}."
