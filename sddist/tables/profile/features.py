"""Whether a feature is numbers, dates or levels: decided once, for the whole table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sddist.errors import InputError
from sddist.notices import Notice, table
from sddist.notices.quoting import option, quoted
from sddist.tables import limits
from sddist.tables.parsing.labels import USUAL_MARKERS, Labels, key
from sddist.tables.parsing.quantities import Quantity
from sddist.tables.profile.columns import FEW, ColumnProfile
from sddist.tables.profile.notation import Notation, refuse_infinite
from sddist.tables.study.roles import Roles

_NAMES_AN_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|uid|mrn|ssn|identifier)$)|[a-z](?:Id|ID)$")
Verdict = TypeVar("Verdict")


@dataclass
class FeatureJudge:
    roles: Roles
    notation: Notation
    are_named: bool  # by --features
    doubts: defaultdict[Callable[[Any], Notice], dict[str, list[str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def features(self, columns: Mapping[str, ColumnProfile]) -> dict[str, Quantity | Labels]:
        """Judge every column before refusing any, so that one more run can mend them all."""
        return _for_each(self.roles.features, lambda name: self._feature(name, columns[name]))

    def peers(self, columns: Mapping[str, ColumnProfile]) -> dict[str, Quantity | Labels]:
        return _for_each(self.roles.peers, lambda name: self._peer(name, columns[name]))

    def _peer(self, name: str, column: ColumnProfile) -> Quantity | Labels:
        roles = self.roles
        markers = {"", *roles.markers.of(name)}
        is_coded = (
            name in (*roles.categorical, *roles.parts(roles.location))
            or "leading zero" in column.examples
            or roles.value_labels.cover(name, column.spellings, markers)
        )
        if not is_coded and _is_measured(column):
            codes = roles.value_labels.codes(name)
            return self.notation.quantity(name, column, codes, "--categorical")
        labels = Labels.counted(column.spellings or {}, frozenset(markers))
        if column.spellings is None or len(labels.names) > limits.LEVELS:
            raise InputError(
                f"{column.examples['any'].cite(name)} among its values, which are past the limit "
                f"of {limits.LEVELS} kinds of place. Name a coarser column with --peers."
            )
        return labels

    def warnings(self) -> Iterator[Notice]:
        """Give one warning for each doubt, with an example or two from each column it concerns."""
        return (warn(found) for warn, found in self.doubts.items())

    def _feature(self, name: str, column: ColumnProfile) -> Quantity | Labels:
        roles, examples = self.roles, column.examples
        markers = {"", *roles.markers.of(name)}
        is_labelled = roles.value_labels.cover(name, column.spellings, markers)
        is_coded = is_labelled or name in roles.categorical
        if not is_coded and _is_measured(column):
            codes = roles.value_labels.codes(name)
            quantity = self.notation.quantity(name, column, codes, "--categorical or --exclude")
            if "short year" in examples:
                self.doubts[table.short_years][name] = [examples["short year"].value]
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
            raise _too_many_levels(name, column)
        if not is_coded and levels > max(FEW, sum(labels.counts) / 2):
            raise InputError(
                f"{examples['text'].cite(name)} and {levels - 1:,} other values in "
                f"{sum(labels.counts):,} rows, like an identifier or free text. Leave it out with "
                "--exclude, or name it in --categorical if these really are levels."
                + _unit_advice(name, column)
            )
        if not is_coded and column.numbers > column.texts / 10:
            both = [examples["number"].value, examples["text"].value]
            self.doubts[table.numbers_mixed_with_text][name] = both
        return labels

    def _check_labels(self, name: str, column: ColumnProfile, codes: dict[str, str]) -> None:
        """Say what became of the few labelled values of a number. "90 or older" needs no word."""
        for label, code in codes.items():
            if (column.spellings is None or label in column.spellings) and not (
                code and code in label
            ):
                doubt = table.labels_read_as_numbers if code else table.labels_read_as_missing
                self.doubts[doubt].setdefault(name, []).append(label)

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
        is_named = bool(_NAMES_AN_IDENTIFIER.search(name)) and distinct > max(FEW, rows / 10)
        if counts_up or is_named:
            if not self.are_named:
                raise InputError(
                    f"{column.examples['number'].cite(name)} and other whole numbers that look "
                    "like an identifier. Leave it out with --exclude, or name it in --features "
                    f"if it is a measurement.{_unit_advice(name, column)}"
                )
            self.doubts[table.like_identifiers][name] = [column.examples["number"].value]
        elif "leading zero" in column.examples:
            self.doubts[table.leading_zeros][name] = [column.examples["leading zero"].value]


def _is_measured(column: ColumnProfile) -> bool:
    """Tell measurements from levels, even where a marker such as "not done" outnumbers them."""
    measured = column.numbers + column.dates
    if column.texts <= measured:
        return True
    if column.spellings is None:
        return measured > max(limits.SPELLINGS, column.texts / 100)
    numbers = sum(bool(re.fullmatch(r"[-+\d., /:]+", text)) for text in column.spellings)
    return measured >= numbers > max(FEW, 0.8 * len(column.spellings))


def refuse_features_early(sample: Mapping[str, ColumnProfile], roles: Roles) -> None:
    def check(name: str) -> None:
        column = sample[name].settled()
        if not column.numbers + column.dates:
            most = limits.LEVELS + 1 + len(roles.markers.of(name))
            if column.spellings is None or len(set(map(key, column.spellings))) > most:
                raise _too_many_levels(name, column)
        elif not column.texts and name not in roles.categorical:
            refuse_infinite(name, column)

    _for_each(roles.features, check)


def _for_each(names: Iterable[str], judge: Callable[[str], Verdict]) -> dict[str, Verdict]:
    judged, faults = {}, {}
    for name in names:
        try:
            judged[name] = judge(name)
        except InputError as fault:
            faults[name] = str(fault)
    if faults:
        rest = list(faults)[table.NAMED :]
        more = [f"Also refused: {quoted(rest, limits.TERMS)}."] if rest else []
        raise InputError("\n".join([*faults.values()][: table.NAMED] + more))
    return judged


def _too_many_levels(name: str, column: ColumnProfile) -> InputError:
    example = column.examples.get("text") or column.examples["any"]
    return InputError(
        f"{example.cite(name)} among its values, which are past the limit of {limits.LEVELS} "
        "levels, like an identifier or free text. Leave it out with --exclude, or merge its levels "
        f"with --derive.{_unit_advice(name, column)}"
    )


def _unit_advice(name: str, column: ColumnProfile) -> str:
    if not column.repeats:
        return ""
    return f" Its values repeat: if rows that share one are related, use {option('--unit', name)}."
