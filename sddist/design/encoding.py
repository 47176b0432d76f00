"""One encoding for the whole table, so that every model has the same terms."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sddist.design.records import CategoricalFeature, Inventory, NumericFeature, Records
from sddist.numerics.links import LOG, LOGIT, Link
from sddist.numerics.rows import Floats

INTERCEPT = "(intercept)"
MISSING = "(missing)"
NARROW = 6  # with up to this many terms, expanding a categorical is faster than following codes


class Coded(NamedTuple):
    """A column of 0/1 terms: a categorical's levels, or a numeric's mark of missing values."""

    feature: str
    column: int  # in Records.levels or Records.numeric
    of_numeric: bool
    levels: tuple[int, ...]  # the levels that have a term
    names: tuple[str, ...]


@dataclass(frozen=True)
class Encoding:
    numeric: tuple[NumericFeature, ...]
    categorical: tuple[CategoricalFeature, ...]
    rows: int | None = None  # a feature that is missing in all of these has no term
    mean_amount: float | None = None  # under --amount

    @classmethod
    def of(cls, inventory: Inventory) -> Self:
        rows = int(inventory.rows.sum())
        return cls(inventory.numeric, inventory.categorical, rows, inventory.mean_amount)

    @property
    def link(self) -> Link:
        return LOGIT if self.mean_amount is None else LOG

    def outcome(self, records: Records) -> NDArray[Any]:
        """Amounts are measured by the table's mean, so that their unit changes no fit."""
        if records.amount is None or self.mean_amount is None:
            return records.outcome
        return records.amount / self.mean_amount

    @cached_property
    def varying(self) -> list[int]:
        return [j for j, feature in enumerate(self.numeric) if feature.maximum > feature.minimum]

    @cached_property
    def coded(self) -> list[Coded]:
        """Narrowest first, which is the order that the kernel wants."""
        columns = [
            Coded(feature.name, j, True, (1,), (MISSING,))
            for j, feature in enumerate(self.numeric)
            if 0 < feature.missing != self.rows
        ]
        for j, feature in enumerate(self.categorical):
            missing = MISSING
            while missing in feature.levels:  # a real level keeps its name
                missing = f"({missing})"
            names, counts = (*feature.levels, missing), (*feature.counts, feature.missing)
            _, *levels = sorted(np.flatnonzero(counts).tolist(), key=lambda k: -counts[k])
            if levels:
                named = tuple(names[k] for k in levels)
                columns.append(Coded(feature.name, j, False, tuple(levels), named))
        return sorted(columns, key=lambda column: len(column.levels))

    @cached_property
    def terms(self) -> list[str]:
        flags = (f"{column.feature}={name}" for column in self.coded for name in column.names)
        return [INTERCEPT, *(self.numeric[j].name for j in self.varying), *flags]

    @cached_property
    def features(self) -> dict[str, list[int]]:
        """The terms of each feature that is not constant."""
        owners = [self.numeric[j].name for j in self.varying]
        owners += [column.feature for column in self.coded for _ in column.levels]
        terms: dict[str, list[int]] = {}
        for term, owner in enumerate(owners, start=1):
            terms.setdefault(owner, []).append(term)
        return terms

    @property
    def constant(self) -> list[str]:
        names = [f.name for f in self.numeric] + [f.name for f in self.categorical]
        return [name for name in names if name not in self.features]

    @cached_property
    def dense(self) -> tuple[int, int]:
        """How many coded columns the kernel should expand, and the terms that it then has."""
        narrow = [len(column.levels) for column in self.coded if len(column.levels) <= NARROW]
        return len(narrow), 1 + len(self.varying) + sum(narrow)

    def standardise(self, numeric: Floats) -> Floats:
        """Return the numeric terms. A missing value takes the mean."""
        features = [self.numeric[j] for j in self.varying]
        varying = numeric if len(features) == numeric.shape[1] else numeric.take(self.varying, 1)
        values: Floats = varying - np.array([feature.mean for feature in features])
        values /= [feature.scale for feature in features]
        values[np.isnan(values)] = 0.0
        return values

    def codes(self, records: Records) -> NDArray[np.uint16]:
        """Return, for each row and coded column, the term that is 1, or 0 if none is."""
        codes = np.empty((len(records.outcome), len(self.coded)), np.uint16)
        first = 1 + len(self.varying)
        for j, column in enumerate(self.coded):
            term_of_level = np.zeros(2**16, np.uint16)
            term_of_level[list(column.levels)] = first + np.arange(len(column.levels))
            if column.of_numeric:
                level = np.isnan(records.numeric[:, column.column]).astype(np.uint16)
            else:
                level = records.levels[:, column.column]
            codes[:, j] = term_of_level[level]
            first += len(column.levels)
        return codes

    def to_json(self) -> dict[str, Any]:
        """Describe the terms. The mean amount is a finding, which is no part of them."""
        fields = {name: value for name, value in asdict(self).items() if name != "mean_amount"}
        return {"terms": self.terms, **fields}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            tuple(NumericFeature(**feature) for feature in stored["numeric"]),
            tuple(CategoricalFeature(**feature) for feature in stored["categorical"]),
            stored.get("rows"),
        )
