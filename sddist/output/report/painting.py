"""How the map is painted. Only a clear gap has a strong colour."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sddist.output.figures import Measure, counted
from sddist.output.findings import Finding
from sddist.output.findings.verdict import Verdict
from sddist.output.report.packing import Pool
from sddist.output.report.tables import floats, written
from sddist.output.wording import capitalised, listed

# The sizes at which a clear gap's colour deepens: the last pair that a tenth of them reach. The
# first pair is a floor, or trifling gaps would be painted as deeply as grave ones.
RATIO_STEPS = ((1.25, 1.5), (1.5, 2), (2, 3), (3, 5))
AMOUNT_STEPS = ((1.05, 1.1), (1.1, 1.25), *RATIO_STEPS)
GAP_STEPS = ((0.025, 0.05), (0.05, 0.1), (0.1, 0.2))  # for results stored without ratios
DEEPEST_SHARE = 0.1
MOST_NAMES = 20


class Painting(NamedTuple):
    """The lists have an entry for each shape."""

    outlines: tuple[str, ...]
    locations: tuple[str, ...]
    styles: list[str]
    tips: list[str]
    badges: list[tuple[int, str]]  # (shape, text)
    title: str  # of the figure that is painted
    key: list[tuple[str, list[tuple[str, str]]]]  # lines, each with (style, text)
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
    name = str(rows[["odds_ratio_shrunk", "adjusted_gap"]].count().idxmax())
    measure = study.measures[name]
    styles, steps = _styles(rows, floats(rows[name]), measure, study.is_amount)
    named = [place.location for place in finding.places.named]
    styles = styles.mask(rows["location"].isin(named), styles + " named")

    figures = [
        f". {measure.title}: {text}" if text else "" for text in written(rows[name], measure)
    ]
    rests = np.where(styles.str.contains("borrowed"), ", mostly from similar locations", "")
    tips = rows["name"] + ": " + rows["verdict_text"] + pd.Series(figures, rows.index) + rests
    of_shapes = pd.DataFrame({"style": styles, "tip": tips}).set_index(rows["location"])
    of_shapes = of_shapes.reindex(shapes["location"]).fillna(
        {"style": "outside", "tip": "Not in the data"}
    )

    locations = tuple(shapes["location"].fillna("").tolist())
    numbers = {location: str(number) for number, location in enumerate(named, start=1)}
    return Painting(
        tuple(shapes["outline"].tolist()),
        locations,
        of_shapes["style"].tolist(),
        of_shapes["tip"].tolist(),
        [(locations.index(each), number) for each, number in numbers.items() if each in locations],
        measure.title,
        _key(finding, measure, steps, set(" ".join(of_shapes["style"].unique()).split())),
        _remarks(rows, shapes["location"], numbers),
    )


def _styles(
    rows: pd.DataFrame, values: Any, measure: Measure, is_amount: bool
) -> tuple["pd.Series[str]", Sequence[float]]:
    """Return each location's style, and the two sizes at which a clear gap's colour deepens."""
    straight = np.log if measure.ratio else np.asarray
    signed = straight(values)
    way = rows["way"].to_numpy(int)
    size = np.nan_to_num(way * signed)
    choices = GAP_STEPS if not measure.ratio else AMOUNT_STEPS if is_amount else RATIO_STEPS
    reach = np.quantile(size[way != 0], 1 - DEEPEST_SHARE) if way.any() else 0
    steps = max((pair for pair in choices if straight(pair[1]) <= reach), default=choices[0])

    depth = 1 + np.searchsorted(straight(steps), size, side="right")
    leans = np.abs(signed) >= straight(choices[0][0])
    side = np.where(np.where(way == 0, signed, way) > 0, "more-", "less-")
    styles = np.select(
        [np.isnan(values), rows["verdict"] == Verdict.MIXED, way != 0, leans],
        [
            "unknown",
            "clear mixed",
            np.char.add(np.char.add("clear ", side), depth.astype(str)),
            np.char.add(side, "0"),
        ],
        "level",
    )
    is_borrowed = rows["borrowed"].to_numpy(bool) & ~np.isnan(values)
    marked = np.char.add(styles, np.where(is_borrowed, " borrowed", ""))
    return pd.Series(marked, rows.index, dtype=str), steps


def _key(
    finding: Finding, measure: Measure, steps: Sequence[float], used: set[str]
) -> list[tuple[str, list[tuple[str, str]]]]:
    words, group = finding.subject.study.words, finding.subject.group
    lines = []
    for side, way in (("more", words.more), ("less", words.less)):
        ends = steps if side == "more" else [1 / step if measure.ratio else -step for step in steps]
        near, far = map(measure.text, ends)
        inside, beyond = ("under", "over") if side == "more" else ("over", "under")
        texts = [f"{inside} {near}", f"{near} to {far}", f"{beyond} {far}"]
        swatches = [(f"{side}-{depth}", text) for depth, text in enumerate(texts, start=1)]
        if used & {style for style, _ in swatches}:
            lines.append((f"Clearly {way} for {group}:", swatches))
    others = {
        "Not clear:": {
            "less-0": f"may be {words.less}",
            "level": "near no gap",
            "more-0": f"may be {words.more}",
        },
        "": {
            "mixed": "a clear gap, in no one direction",
            "borrowed": "rests mostly on similar locations",
            "unknown": "no figure of its own, or hidden"
            if finding.rows["hidden"].any()
            else "no figure of its own",
            "outside": "not in the data",
        },
    }
    for title, kinds in others.items():
        if swatches := [
            (style, text if title else capitalised(text))
            for style, text in kinds.items()
            if style in used
        ]:
            lines.append((title, swatches))
    return lines


def _remarks(rows: pd.DataFrame, drawn: "pd.Series[str]", numbers: dict[str, str]) -> list[str]:
    """Say which locations the findings name, and which the map leaves out."""
    titles = rows.set_index("location")["title"]
    shapeless = titles[~titles.index.isin(drawn)]
    remarks = [
        f"Number {number}, {titles[location]}, has no shape on this map."
        if location in shapeless.index
        else f"Number {number} is {titles[location]}."
        for location, number in numbers.items()
    ]
    kinds = {
        "No shape was found": shapeless,
        "Several shapes, which may be different places, were found": titles[
            titles.index.isin(drawn[drawn.duplicated()])
        ],
    }
    for opening, names in kinds.items():
        if len(names):
            some = listed(sorted(names), MOST_NAMES)
            remarks.append(f"{opening} for {counted(len(names), 'location')}: {some}.")
    return remarks
