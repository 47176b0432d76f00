"""The labels that Stata and SPSS files give their codes, as one scheme for all the files."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from sddist.errors import InputError
from sddist.spec.unknown import is_unknown
from sddist.tables.formats.table import Table
from sddist.tables.parsing.cells import Distinct, spell_all
from sddist.tables.parsing.labels import key, tidy

Scheme = dict[str, str]  # the label of each code
Pairs = frozenset[tuple[str, str]]  # of a code and a label, from any of the files
_NUMBER = re.compile(r"-?[\d.]+(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class ValueLabels:
    schemes: dict[str, dict[str, Scheme]] = field(default_factory=dict)  # by column, then by file

    @classmethod
    def of(cls, tables: Sequence[Table], names: Iterable[str], identities: Collection[str]) -> Self:
        """Gather the labels of these columns. In `identities`, each code stays a thing apart."""
        by_file = {
            table.name: {key(name): scheme for name, scheme in table.value_labels.items()}
            for table in tables
        }
        schemes = {}
        for name in names:
            stored = {file: columns.get(key(name), {}) for file, columns in by_file.items()}
            if any(stored.values()):
                schemes[name] = {
                    file: _told_apart(scheme) if name in identities else scheme
                    for file, scheme in _pooled(name, stored).items()
                }
        return cls(schemes)

    def in_file(self, file: str) -> dict[str, Scheme]:
        return {name: by_file[file] for name, by_file in self.schemes.items()}

    def pairs(self, name: str) -> Pairs:
        schemes = {id(scheme): scheme for scheme in self.schemes.get(name, {}).values()}
        return frozenset(pair for scheme in schemes.values() for pair in scheme.items())

    def meaning(self, name: str, value: str) -> str:
        """Return the label that an option means by a code. A label means itself."""
        pairs = self.pairs(name)
        labels = {label for code, label in pairs if key(code) == key(value)}
        is_label = any(key(label) == key(value) for _, label in pairs)
        return labels.pop() if len(labels) == 1 and not is_label else value

    def codes(self, name: str) -> dict[str, str]:
        """Return how to read each label as a number: its code, or a blank for "Refused"."""
        return {
            label: "" if is_unknown(label) else code
            for code, label in sorted(self.pairs(name))
            if _NUMBER.fullmatch(code) and not _NUMBER.fullmatch(label)
        }

    def as_numbers(self, name: str) -> dict[str, str] | None:
        """Return the code of each label, unless some codes are text."""
        pairs = sorted(self.pairs(name))
        if all(_NUMBER.fullmatch(code) for code, _ in pairs):
            return {label: code for code, label in pairs if not _NUMBER.fullmatch(label)}
        return None

    def cover(self, name: str, spellings: Collection[str] | None, markers: Collection[str]) -> bool:
        """Tell whether most of a column's values have a label, so that they are no measurements."""
        values = {text for text in spellings or () if key(text) not in ("", *markers)}
        unknown = {label for label, code in self.codes(name).items() if not code}
        labelled = values & {label for _, label in self.pairs(name)}
        is_worded = bool((labelled - unknown) & self.codes(name).keys())
        return is_worded and 2 * len(labelled - unknown) >= len(values - unknown)


def _pooled(name: str, stored: Mapping[str, Scheme]) -> Mapping[str, Scheme]:
    """Let each file use the others' labels too, unless some number their values differently."""
    pooled: Scheme = {}
    for file, scheme in stored.items():
        labels = set(map(key, pooled.values()))
        recoded = any(
            key(pooled[code]) != key(label) if code in pooled else key(label) in labels
            for code, label in scheme.items()
        )
        if recoded and (bare := [other for other in stored if not stored[other]]):
            raise InputError(
                f"{bare[0]} has no labels for column {name!r}, and {file} labels its codes unlike "
                "the files before it. Label the codes in every file."
            )
        if recoded:
            return stored
        pooled |= scheme
    return dict.fromkeys(stored, pooled)


def _told_apart(scheme: Scheme) -> Scheme:
    uses = Counter(map(key, scheme.values()))
    return {c: f"{label} ({c})" if uses[key(label)] > 1 else label for c, label in scheme.items()}


def code_column(name: str) -> str:
    """Name the column in which a batch keeps the codes of a labelled one, for expressions."""
    return f"{name} (as stored)"


def labelled(column: pa.Array, scheme: Scheme) -> pa.Array:
    distinct = Distinct.of(column)
    shown = [scheme.get(tidy(code), code) for code in spell_all(distinct.values)]
    return pa.DictionaryArray.from_arrays(distinct.index, [*shown, ""])
