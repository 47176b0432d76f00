"""The ranking, drawn with matplotlib."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from sddist.columns import SIGNIFICANT, interval
from sddist.errors import InputError
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.figures import MEASURES
from sddist.output.findings import Finding, findings
from sddist.output.suppression import suppress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, GREY = "#0b5fa5", "#6b7480"
# Between two dollar signs, matplotlib would read a name as a formula.
PLAIN = {"parse_math": False, "usetex": False}


def draw(contents: Contents, group: str | None, top: int, ax: "Axes | None") -> "Axes":
    shown = suppress(contents)
    finding = _chosen(findings(shown, contents.run), group)
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
    if (rows := finding.ordered.head(top)).empty:
        raise InputError(
            f"There is no rank to draw for {finding.group!r}. The ranking's status column says "
            "why, unless suppress_below has hidden them all."
        )
    ax = ax or _new_axes(len(rows))

    measure, place = MEASURES[shown.score], np.arange(len(rows))
    value, low, high = measure.scale * rows.reindex(columns=interval(shown.score)).to_numpy().T
    if shown.score != "sdd":
        ax.hlines(place, low, high, color=GREY, label="95% interval")
    clear = (rows["evidence"] < SIGNIFICANT).to_numpy()
    ax.plot(value[clear], place[clear], "o", color=BLUE, label=wording.CLEAR)
    ax.plot(value[~clear], place[~clear], "o", color=GREY, mfc="white", label="Others")
    ax.axvline(1 if measure.ratio else 0, color="black", linewidth=0.8)
    if measure.ratio:
        _make_logarithmic(ax)

    ax.set_yticks(place, rows["name"].tolist(), **PLAIN)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_xlabel(measure.title)
    is_partial = bool(len(finding.ordered) < finding.ranked and finding.rows["hidden"].any())
    title = [finding.title, f"Top {len(rows):,} of {finding.ranked:,} ranked"]
    title += ["Those with small counts are hidden."] * is_partial
    title += [wording.NOISE] * finding.places.order_is_noise
    title += [wording.SYNTHETIC] * wording.is_synthetic(contents.run)
    wrapped = "\n".join(textwrap.fill(line, 62) for line in title)
    ax.set_title(wrapped, None, "left", fontsize="medium", **PLAIN)
    # Below the axes, where it cannot cover an interval.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.5, ncols=3)
    return ax


def _make_logarithmic(ax: "Axes") -> None:
    from matplotlib.ticker import LogLocator, NullLocator

    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:g}")


def _chosen(found: list[Finding], group: str | None) -> Finding:
    finding = next((each for each in found if group in (None, each.group)), None)
    if finding is None:
        groups = ", ".join(repr(each.group) for each in found)
        raise InputError(f"{group!r} is not a compared group. Choose from {groups}.")
    return finding


def _new_axes(rows: int) -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot() needs matplotlib: pip install 'sddist[plot]'") from error
    return pyplot.subplots(figsize=(8, 2.2 + 0.26 * rows), layout="constrained")[1]
