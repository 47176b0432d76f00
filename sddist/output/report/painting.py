"""How the map is painted. Only a clear gap has a strong colour."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.output.figures import Measure, counted
from sddist.output.findings import Finding
from sddist.output.findings.verdict import Verdict
from sddist.output.report.packing import Pool
from sddist.output.report.tables import Floats, floats, written
from sddist.output.wording import listed

# The sizes at which a clear gap's colour deepens: the last pair that a tenth of them reach. The
# first pair is a floor, or trifling gaps would be painted as deeply as grave ones.
RATIO_STEPS = ((1.25, 1.5), (1.5, 2), (2, 3), (3, 5))
AMOUNT_STEPS = ((1.05, 1.1), (1.1, 1.25), *RATIO_STEPS)
GAP_STEPS = ((0.025, 0.05), (0.05, 0.1), (0.1, 0.2))  # for results stored without ratios
DEEPEST_SHARE = 0.1
MOST_NAMES = 20
OUTSIDE = "outside", "Not in the data"  # the style and the tip of a shape that is no location
Key = list[tuple[str, list[tuple[str, str]]]]  # lines, each a title and its (style, text)


class Painting(NamedTuple):
    """The lists have an entry for each shape."""

    outlines: tuple[str, ...]
    locations: tuple[str, ...]
    styles: list[str]
    tips: list[str]
    badges: list[tuple[int, str]]  # (shape, text)
    title: str  # of the figure that is painted
    key: Key
    remarks: list[str]

    def packed(self, pool: Pool) -> dict[str, Any]:
        return {
            "outlines": pool.add(self.outlines),
            "locations": pool.add(self.locations),
            "styles": pool.add_rows(self.styles),
            "tips": pool.add_rows(self.tips),
            "badges": self.badges,
        }


def painted(finding: Finding, shapes: pd.DataFrame) -> Painting | None:
    """Paint from the whole ranking, since the page's list may keep only its top."""
    study, rows = finding.subject.study, finding.rows
    if shapes.empty or not study.location:
        return None
    # The earliest release stored no ratios.
    is_old = rows["adjusted_gap"].count() and not rows["odds_ratio"].count()
    name = "adjusted_gap" if is_old else "odds_ratio_shrunk"
    measure, values = study.measures[name], floats(rows[name])
    styles, steps = _styles(rows, values, measure, study.is_amount)
    numbers = {place.location: str(at) for at, place in enumerate(finding.places.named, start=1)}

    of_location = {}
    parts = (rows[column].tolist() for column in ("location", "name", "verdict_text", "borrowed"))
    for style, text, *row in zip(styles, written(values, measure), *parts, strict=True):
        location, title, verdict, is_borrowed = row
        tip = f"{title}: {verdict}" + (text and f". {measure.title}: {text}")
        if is_borrowed:
            style, tip = f"{style} borrowed", f"{tip}, mostly from similar locations"
        of_location[location] = f"{style} named" if location in numbers else style, tip

    locations = tuple(shapes["location"].fillna("").tolist())
    styles, tips = map(
        list, zip(*(of_location.get(each, OUTSIDE) for each in locations), strict=True)
    )
    return Painting(
        tuple(shapes["outline"].tolist()),
        locations,
        styles,
        tips,
        [(locations.index(each), number) for each, number in numbers.items() if each in locations],
        measure.title,
        _key(finding, measure, steps, set(" ".join(set(styles)).split())),
        _remarks(rows, shapes["location"], numbers),
    )


def _styles(
    rows: pd.DataFrame, values: Floats, measure: Measure, is_amount: bool
) -> tuple[list[str], tuple[float, float]]:
    """Return each location's style, and the two sizes at which a clear gap's colour deepens."""
    straight = np.log if measure.ratio else np.asarray
    signed, ways = straight(values), rows["way"].to_numpy(int)
    sizes = np.nan_to_num(ways * signed)
    choices = GAP_STEPS if not measure.ratio else AMOUNT_STEPS if is_amount else RATIO_STEPS
    reach = np.quantile(sizes[ways != 0], 1 - DEEPEST_SHARE) if ways.any() else 0
    steps = max((pair for pair in choices if straight(pair[1]) <= reach), default=choices[0])
    depths = 1 + np.searchsorted(straight(steps), sizes, side="right")
    least_lean = straight(choices[0][0])

    def style(value: float, verdict: str, way: int, depth: int) -> str:
        if math.isnan(value):
            return "unknown"
        if verdict == Verdict.MIXED:
            return "clear mixed"
        if way:
            return f"clear {'more' if way > 0 else 'less'}-{depth}"
        if abs(value) < least_lean:
            return "level"
        return "more-0" if value > 0 else "less-0"

    parts = (signed, rows["verdict"], ways, depths)
    return list(map(style, *(part.tolist() for part in parts))), steps


def _key(finding: Finding, measure: Measure, steps: tuple[float, float], used: set[str]) -> Key:
    words, group = finding.subject.study.words, finding.subject.group
    near, far = map(measure.text, steps)
    more = {"more-1": f"under {near}", "more-2": f"{near} to {far}", "more-3": f"over {far}"}
    near, far = (measure.text(1 / step if measure.ratio else -step) for step in steps)
    less = {"less-1": f"over {near}", "less-2": f"{near} to {far}", "less-3": f"under {far}"}
    scales = {
        f"Clearly {words.more} for {group}:": more,
        f"Clearly {words.less} for {group}:": less,
    }
    key = [(title, list(scale.items())) for title, scale in scales.items() if used & scale.keys()]

    unclear = {
        "less-0": f"may be {words.less}",
        "level": "leans neither way",
        "more-0": f"may be {words.more}",
    }
    or_hidden = ", or hidden" if finding.rows["hidden"].any() else ""
    others = {
        "mixed": "A clear gap, in no one direction",
        "borrowed": "Rests mostly on similar locations",
        "unknown": f"No figure of its own{or_hidden}",
        OUTSIDE[0]: OUTSIDE[1],
    }
    for title, kinds in (("Not clear:", unclear), ("", others)):
        if swatches := [(style, text) for style, text in kinds.items() if style in used]:
            key.append((title, swatches))
    return key


def _remarks(rows: pd.DataFrame, drawn: "pd.Series[str]", numbers: dict[str, str]) -> list[str]:
    """Say which locations the findings name, and which the map leaves out."""
    titles = dict(zip(rows["location"].tolist(), rows["title"].tolist(), strict=True))
    shapes = Counter(drawn.tolist())
    remarks = []
    for location, number in numbers.items():
        if shapes[location]:
            remarks.append(f"Number {number} is {titles[location]}.")
        else:
            remarks.append(f"Number {number}, {titles[location]}, has no shape on this map.")

    shapeless = [title for location, title in titles.items() if not shapes[location]]
    repeated = [title for location, title in titles.items() if shapes[location] > 1]
    kinds = {
        "No shape was found": shapeless,
        "Several shapes, which may be different places, were found": repeated,
    }
    for opening, names in kinds.items():
        if names:
            some = listed(sorted(names), MOST_NAMES)
            remarks.append(f"{opening} for {counted(len(names), 'location')}: {some}.")
    return remarks
