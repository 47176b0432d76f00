"""What a result must keep secret under a threshold, and whether it can."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import pandas as pd

from sddist.errors import InputError
from sddist.notices.quoting import option
from sddist.output.contents import Contents
from sddist.output.record import Run
from sddist.output.suppression.counts import KEY, Threshold
from sddist.output.suppression.cover import Grid, leaves_a_comparison, uncovered, unsound_groups
from sddist.output.upgrade import cells_of
from sddist.spec import Spec
from sddist.spec.option import flag

IN_MEMORY = "(the table)"  # the name of an input that was given in Python


@dataclass(frozen=True)
class Secrets:
    """Each property is some rows of the table `cells`."""

    threshold: Threshold
    cells: pd.DataFrame
    reference: str
    unsound: list[str]  # the groups whose overall figures are hidden
    is_all_secret: bool = False  # the fits rest on cells that could not be set aside

    @classmethod
    def of(cls, result: Contents) -> Self:
        """Refuse a result that pooled a small cell which the others do not cover."""
        threshold, cells = Threshold.of(result.run["options"]), cells_of(result)
        reference = result.ranking["reference"].iloc[0]
        if result.run["options"]["period"] and cells["period"].isna().any():
            raise _refusal(result.run, "It did not store the counts of each location's periods")
        grid = Grid.of(cells, reference)
        aside = uncovered(grid.rows, grid.events, threshold, grid.aside)
        is_exposed = bool((aside & ~grid.aside).any())
        if is_exposed and leaves_a_comparison(grid.rows, grid.events, aside, threshold):
            raise _refusal(result.run, "Its figures rest on small counts, and would reveal them")
        unsound = unsound_groups(grid._replace(aside=aside), threshold)
        return cls(
            threshold, cells.assign(set_aside=aside[grid.at]), reference, unsound, is_exposed
        )

    @cached_property
    def set_aside(self) -> pd.DataFrame:
        return self.cells[self.cells["set_aside"]]

    @cached_property
    def kept(self) -> pd.DataFrame:
        return self.cells[~self.cells["set_aside"]]

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """The small cells that cover one another, and so are in the pooled figures."""
        return self.kept[self.threshold.hides_cell(self.kept["rows"], self.kept["events"])]

    @cached_property
    def withheld(self) -> pd.DataFrame:
        """The cells that are set aside, but are in the ranking's counts."""
        is_whole = self.cells.groupby(KEY)["set_aside"].transform("all")
        return self.set_aside if self.is_all_secret else self.cells[is_whole]

    @cached_property
    def few_rows(self) -> pd.DataFrame:
        """The cells that are set aside and have a small number of rows."""
        return self.set_aside[self.threshold.is_small(self.set_aside["rows"])]

    def pools_small_cells(self, groups: "pd.Series[str]") -> "pd.Series[bool]":
        pooled = set(self.pooled["group"])
        return groups.isin(pooled) | (self.reference in pooled) | self.is_all_secret


def _refusal(run: Run, cause: str) -> InputError:
    below = run["options"]["suppress_below"]
    if "nightly" in run:
        command = f"sddist run JOB.toml --suppress-below {below}"
    elif run["input"]["names"] == [IN_MEMORY]:
        command = f'sddist.rank(table, **result.run["options"] | {{"suppress_below": {below}}})'
    else:
        inputs = shlex.join(run["input"]["names"])
        command = f"sddist rank {inputs} {' '.join(_flags(run))} --out NEW_FOLDER"
    return InputError(
        f"This result cannot be drawn safely with counts under {below} hidden. {cause}. Run it "
        f"again, which keeps such counts out of its figures: {command}"
    )


def _flags(run: Run) -> Iterator[str]:
    """Spell the options that the run did not leave at their defaults."""
    for field in fields(Spec):
        value = run["options"].get(field.name)
        if value is None or value == (
            list(field.default) if field.default == () else field.default
        ):
            continue
        declared = field.metadata["option"]
        if not isinstance(value, list):
            yield option(flag(field.name), str(value))
        elif declared.commas or declared.several:
            yield option(flag(field.name), ",".join(value))
        else:
            yield from (option(flag(field.name), each) for each in value)
