"""Tables as the reader sees them: columns of finished text, which are also their downloads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sddist.columns import interval
from sddist.output.figures import HIDDEN, VAST, Measure, bracketed
from sddist.output.report.charts import Forest
from sddist.output.spreadsheet import csv_text, inert

Texts = Sequence[str]
Floats = NDArray[np.float64]
BORROWED = "†"  # follows a figure that rests mostly on other places
NOT_DIGITS = str.maketrans("", "", ",+%")
COUNT = Measure("Rows", 0)


@dataclass(frozen=True)
class Column:
    title: str
    texts: Texts
    smalls: Texts = ()  # the small print under each text
    styles: Texts = ()
    links: Texts = ()
    kind: str = ""  # "name", "number" or neither
    # Its numbers for a spreadsheet: bare, and with an interval's two ends apart.
    download: Mapping[str, Texts] = field(default_factory=dict)
    key: str = ""  # its name in the page's address, if it can be sorted by
    order: Floats | None = None  # what it is sorted by, if not its texts
    typical: str = ""  # the typical location's figure

    @property
    def cells(self) -> Mapping[str, Texts]:
        """Its columns in a spreadsheet, which must not run users' text as a formula."""
        return self.download or {self.title: each_distinct(inert, self.texts)}

    def take(self, rows: Sequence[int], absent: str = "") -> "Column":
        """Return these rows of the column. -1 is one that it lacks."""

        def taken(texts: Texts, otherwise: str = "") -> Texts:
            return texts and [texts[row] if row >= 0 else otherwise for row in rows]

        return replace(
            self,
            texts=taken(self.texts, absent),
            smalls=taken(self.smalls),
            styles=taken(self.styles),
            links=taken(self.links),
            download={title: taken(texts) for title, texts in self.download.items()},
            order=None if self.order is None else np.append(self.order, np.nan)[list(rows)],
        )


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    forest: Forest | None = None  # drawn after the first column
    sections: Column | None = None  # its texts head the runs of rows that share them
    styles: Texts = ()  # of whole rows
    unseen: Sequence[Column] = ()  # what only the download holds
    most: int | None = None  # the rows that are drawn; the download has them all

    @property
    def rows(self) -> int:
        return len(self.columns[0].texts)

    @property
    def drawn(self) -> int:
        return min(self.rows, self.most or self.rows)

    @property
    def has_borrowed(self) -> bool:
        return any(BORROWED in text for column in self.columns for text in column.texts)

    @cached_property
    def csv(self) -> str:
        return as_csv(filter(None, [self.sections, *self.columns, *self.unseen]))


def as_csv(columns: Iterable[Column]) -> str:
    cells = {title: texts for column in columns for title, texts in column.cells.items()}
    return csv_text([map(inert, cells), *zip(*cells.values(), strict=True)])


def each_distinct(write: Callable[[Any], str], values: Sequence[Any]) -> list[str]:
    written = {value: write(value) for value in set(values)}
    return [written[value] for value in values]


def address(**choices: str) -> str:
    """Return a link within the page. It changes only what it names."""
    return "#" + urlencode(choices)


def floats(values: Any) -> Floats:
    """Return numbers of any kind as floats, with NaN for what is missing."""
    return np.asarray(values, float)


def written(values: Any, measure: Measure, missing: str = "") -> list[str]:
    """Write each figure, and `missing` where there is none."""
    numbers = floats(values)
    is_known = np.isfinite(numbers)
    texts = np.full(len(numbers), missing, object)
    texts[is_known] = measure.texts(numbers[is_known])
    return list(texts.tolist())


def number_column(
    title: str, values: Any, measure: Measure = COUNT, missing: str = HIDDEN
) -> Column:
    texts = written(values, measure, missing)
    return Column(title, texts, kind="number", download={title: bare(texts)})


def figure_column(
    rows: pd.DataFrame, name: str, measure: Measure, title: str | None = None
) -> Column:
    """Write a figure, with its interval in small print. Without the figure there is no interval."""
    title = title or measure.title
    value, low, high = (floats(rows[column]) for column in interval(name))
    low, high = (np.where(np.isnan(value), np.nan, end) for end in (low, high))
    texts, lows, highs = (written(part, measure) for part in (value, low, high))
    smalls = [f"{start} to {end}" if start else "" for start, end in zip(lows, highs, strict=True)]
    least, most = (1 / VAST, VAST) if measure.ratio else (-np.inf, np.inf)
    is_open = ~((low > least) & (high < most)) & ~(np.isnan(low) & np.isnan(high))
    for row in np.flatnonzero(is_open):
        smalls[row] = measure.between(low[row], high[row])
    heading = f"{title} (%)" if measure.as_change else title
    parts = {heading: texts, f"{heading}: 95% low": lows, f"{heading}: 95% high": highs}
    download = {heading: bare(part) for heading, part in parts.items()}
    return Column(title, texts, smalls, kind="number", download=download)


def bracketed_texts(column: Column, unit: str = "") -> list[str]:
    """Write each figure on one line with its unit and its interval."""
    pairs = zip(column.texts, column.smalls, strict=True)
    return [text and text + unit + bracketed(small) for text, small in pairs]


def intervals(rows: pd.DataFrame, name: str) -> list[tuple[float, ...]]:
    """Return each row's figure, with the two ends of its interval."""
    return list(zip(*(floats(rows[column]).tolist() for column in interval(name)), strict=True))


def bare(numbers: Texts) -> list[str]:
    """Drop what a spreadsheet would not read as part of a number."""
    joined = "\n".join(numbers)  # since one long text is edited far faster than many short ones
    return joined.translate(NOT_DIGITS).split("\n") if numbers else []
