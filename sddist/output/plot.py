"""The ranking, drawn with matplotlib."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from sddist.columns import SIGNIFICANT
from sddist.errors import InputError
from sddist.output import wording
from sddist.output.contents import Contents
from sddist.output.suppression import suppress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CLEAR, UNCLEAR = "#0b5fa5", "#6b7480"
# Between two dollar signs, matplotlib would read a name as a formula.
PLAIN = {"parse_math": False, "usetex": False}


def draw(contents: Contents, group: str | None, top: int, ax: "Axes | None") -> "Axes":
    shown, rank_by = suppress(contents), contents.run["options"]["rank_by"]
    finding = _chosen(wording.findings(shown, contents.run), group)
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
    ranked = shown.ranked(finding.group)
    if (rows := ranked.head(top)).empty:
        raise InputError(
            f"There is no rank to draw for {finding.group!r}. The ranking's status column says "
            "why, unless suppress_below has hidden them all."
        )
    ax = ax or _new_axes(len(rows))

    scale = 100 if rank_by == "adjusted_gap" else 1
    value, place = scale * rows[rank_by].to_numpy(), np.arange(len(rows))
    if rank_by != "sdd":
        low, high = (scale * rows[f"{rank_by}_{end}"] for end in ("low", "high"))
        ax.hlines(place, low, high, color=UNCLEAR, label="95% interval")
    clear = (rows["q_value"] < SIGNIFICANT).to_numpy()
    ax.plot(value[clear], place[clear], "o", color=CLEAR, label="Clear difference (q < 0.05)")
    ax.plot(value[~clear], place[~clear], "o", color=UNCLEAR, mfc="white", label="Others")
    ax.axvline(0, color="black", linewidth=0.8)

    ax.set_yticks(place, rows["location"].tolist(), **PLAIN)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.set_xlabel(wording.MEASURES[rank_by])
    title = [textwrap.fill(finding.title, 60), f"Top {len(rows):,} of {finding.ranked:,} ranked"]
    title += ["Those with small counts are hidden."] * (len(ranked) < finding.ranked)
    title += ["These locations don't differ by more than noise."] * finding.order_is_noise
    title += [wording.SYNTHETIC] * wording.is_synthetic(contents.run)
    ax.set_title("\n".join(title), None, "left", fontsize="medium", **PLAIN)
    # Below the axes, where it cannot cover an interval.
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=3.5, ncols=3)
    return ax


def _chosen(findings: list[wording.Finding], group: str | None) -> wording.Finding:
    finding = next((each for each in findings if group in (None, each.group)), None)
    if finding is None:
        groups = ", ".join(repr(each.group) for each in findings)
        raise InputError(f"{group!r} is not a compared group. Choose from {groups}.")
    return finding


def _new_axes(rows: int) -> "Axes":
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plot() needs matplotlib: pip install 'sddist[plot]'") from error
    return pyplot.subplots(figsize=(8, 2.2 + 0.26 * rows), layout="constrained")[1]
