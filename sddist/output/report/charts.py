"""Charts, laid out in percent of their width and height, so that one layout fits any screen.

A `Forest` is a column of a table, with a mark in each row. A `Plot` has two axes.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from sddist.output.figures import Measure

Positions = tuple[float | None, ...]
MARGIN = 0.04  # of an axis, at each end, so that no mark lies on the frame
MOST_STEPS = 5
TRACK_LETTERS = 28  # the room for a forest's ticks, where it is narrowest
FARTHEST_REACH = 4  # an axis follows a ratio's interval no further than this factor from it
# The ticks of a ratio above 1, by the largest factor that the axis spans. Those below mirror them.
LADDERS = (
    (1.3, (1.05, 1.1, 1.2, 1.3)),
    (2.5, (1.25, 1.5, 2, 2.5)),
    (8, (1.5, 2, 3, 5, 10)),
    (50, (2, 4, 10, 25, 50)),
    (math.inf, (5, 20, 100, 1000)),
)


class Axis(NamedTuple):
    title: str
    least: float  # the two ends, as logarithms if `is_log`
    most: float
    ticks: tuple[tuple[float, str], ...]  # (value, text)
    no_gap: float | None = None  # where a rule is drawn
    is_log: bool = False

    def at(self, value: float) -> float | None:
        """Return a value's position. What lies beyond the axis is put at its end."""
        if math.isnan(value):
            return None
        if self.is_log:
            value = math.log(value) if value > 0 else -math.inf
        share = (value - self.least) / (self.most - self.least)
        return round(100 * min(max(MARGIN + (1 - 2 * MARGIN) * share, 0), 1), 1)

    def place(self, values: Iterable[float]) -> Positions:
        return tuple(map(self.at, values))

    @property
    def rule(self) -> float | None:
        return None if self.no_gap is None else self.at(self.no_gap)

    @property
    def labels(self) -> tuple[tuple[float | None, str], ...]:
        return tuple((self.at(value), text) for value, text in self.ticks)


def measure_axis(measure: Measure, values: Iterable[float], title: str | None = None) -> Axis:
    """Return an axis from one round figure to another, which takes in "no gap" and the values."""
    title = title or measure.title
    if measure.ratio:
        ratios = [1, *(value for value in values if 0 < value < math.inf)]
        least, most = min(ratios), max(ratios)
        steps = next(steps for widest, steps in LADDERS if most / least <= widest)
        below, above = (_steps_to_reach(steps, factor) for factor in (1 / least, most))
        return _ratio_axis(title, below, above or (() if below else steps[:1]))
    finite = [0, *(measure.scale * value for value in values if math.isfinite(value))]
    step = _round_step(max(finite) - min(finite))
    first, last = math.floor(min(finite) / step), math.ceil(max(finite) / step)
    return _linear_axis(title, first, max(last, first + 1), step, measure.scale, measure.signed)


def number_axis(title: str, values: Sequence[float], grouping: str = ",") -> Axis:
    """Return an axis that just holds the values. Years are written without `grouping`."""
    least, most = min(values), max(values)
    if least == most:
        least, most = least - 1, most + 1
    step = _round_step(most - least)
    if all(value % 1 == 0 for value in values):
        step = max(step, 1)
    ticks = (step * count for count in range(math.ceil(least / step), math.floor(most / step) + 1))
    return Axis(title, least, most, tuple((tick, f"{tick:{grouping}.10g}") for tick in ticks))


def label_axis(title: str, labels: Sequence[str], most: int | None = None) -> Axis:
    """Return an axis that has the labels at 0, 1, 2 and so on, and writes `most` of them."""
    every = math.ceil(len(labels) / (most or len(labels)))
    return Axis(title, -0.5, len(labels) - 0.5, tuple(enumerate(labels))[::-every][::-1])


def _steps_to_reach(steps: tuple[float, ...], factor: float) -> tuple[float, ...]:
    return steps[: sum(step < factor for step in (1, *steps))]


def _round_step(span: float) -> float:
    rough = (span or 1) / MOST_STEPS
    power = 10.0 ** math.floor(math.log10(rough))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)


@lru_cache(maxsize=1024)  # thousands of locations' charts share a few axes
def _ratio_axis(title: str, below: tuple[float, ...], above: tuple[float, ...]) -> Axis:
    ticks = [(1 / step, f"{1 / step:.2g}") for step in reversed(below)]
    ticks += [(step, f"{step:,g}") for step in (1, *above)]
    return Axis(title, math.log(ticks[0][0]), math.log(ticks[-1][0]), tuple(ticks), 1, is_log=True)


@lru_cache(maxsize=1024)
def _linear_axis(
    title: str, first: int, last: int, step: float, scale: float, signed: bool
) -> Axis:
    written = [step * count for count in range(first, last + 1)]
    ticks = [(tick / scale, f"{tick:{'+' if signed and tick else ''},.10g}") for tick in written]
    return Axis(title, ticks[0][0], ticks[-1][0], tuple(ticks), 0)


class Forest(NamedTuple):
    axis: Axis
    tracks: list[list[tuple[str, str]]]  # each row's marks, as (classes, position in CSS)


def forest(
    measure: Measure, figures: Iterable[Sequence[float]], styles: Iterable[str]
) -> Forest | None:
    """Each of `figures` is a value and the ends of its interval; and for a bar, its start."""
    rows = list(figures)
    if all(math.isnan(row[0]) for row in rows):
        return None
    ends = [end for row in rows for end in (*reach(measure, *row[:3]), *row[3:])]
    axis = _thinned(measure_axis(measure, ends))
    tracks = [
        _track(axis, style, *axis.place(row)) for style, row in zip(styles, rows, strict=True)
    ]
    return Forest(axis, tracks)


def _thinned(axis: Axis) -> Axis:
    """Keep as many ticks as a narrow track has room for, and among them "no gap"."""
    values, texts = zip(*axis.ticks, strict=True)
    every = math.ceil(len(texts) * max(map(len, texts)) / TRACK_LETTERS)
    return axis._replace(ticks=axis.ticks[values.index(axis.no_gap) % every :: every])


def reach(measure: Measure, value: float, low: float, high: float) -> tuple[float, ...]:
    """Return what an axis must hold of an interval. An endless one would flatten all the rest."""
    if math.isnan(value):
        return ()
    if not measure.ratio:
        return value, low, high
    return max(value / FARTHEST_REACH, low), min(value * FARTHEST_REACH, high)


def _track(
    axis: Axis,
    style: str,
    at: float | None,
    low: float | None,
    high: float | None,
    start: float | None = None,
) -> list[tuple[str, str]]:
    def span(*ends: float) -> str:
        return f"left: {min(ends)}%; right: {100 - max(ends):.1f}%"

    marks = [("x-rule", f"left: {axis.rule}%")]
    if at is None:
        return marks
    if start is not None:
        marks.append((f"bar {style}", span(start, at)))
    if low is not None:
        marks.append(("x-range", span(low, 100 if high is None else high)))
    if start is None:
        marks.append((f"dot {style}", f"left: {at}%"))
    return marks


class Marks(NamedTuple):
    """Points of one kind. The words of `style` are classes: "dots", "line", "band", "labels"..."""

    style: str
    name: str  # in the key; empty if it has no entry there
    x: Positions
    y: Positions
    tips: tuple[str, ...] = ()
    low: Positions = ()
    high: Positions = ()
    locations: tuple[str, ...] = ()  # what a click on each opens


class Plot(NamedTuple):
    x: Axis
    y: Axis
    marks: list[Marks]
