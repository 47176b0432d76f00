"""Whom the gap touches: the features along which it clearly differs, and no others."""

from typing import NamedTuple

import pandas as pd

from sddist.columns import SIGNIFICANT
from sddist.output import wording
from sddist.output.findings.gap import GapFinding
from sddist.output.findings.subject import Study

TOLD_FEATURES = 2


class SubgroupsFinding(NamedTuple):
    lead: str
    rows: pd.DataFrame  # the levels of the features that clearly differ, the surest first
    masked: str = ""  # what an unclear overall gap would hide from whoever reads no further


def describe_subgroups(table: pd.DataFrame, gap: GapFinding, study: Study) -> SubgroupsFinding:
    rows = table[table["differs_q"] < SIGNIFICANT].sort_values("differs_p", kind="stable")
    if rows.empty:
        tested = table.dropna(subset="differs_q")["feature"].unique().tolist()
        if not tested:
            return SubgroupsFinding("", rows)
        which = wording.listed(tested, last="or") if len(tested) <= wording.NAMED else "any feature"
        return SubgroupsFinding(
            f"The {study.words.ratio} does not clearly differ by {which}.", rows
        )

    features = list(rows.groupby("feature", sort=False))
    told = [f"by {name}{_extremes(levels, study)}" for name, levels in features[:TOLD_FEATURES]]
    if others := [str(name) for name, _ in features[TOLD_FEATURES:]]:
        told.append(f"by {wording.listed(others)}")
    lead = f"The {study.words.ratio} differs {wording.listed(told)}."
    if gap.is_clear or gap.last is None:
        return SubgroupsFinding(lead, rows)
    names = wording.listed([str(name) for name, _ in features])
    masked = f"The overall figure is not true of everyone: the gap clearly differs by {names}."
    return SubgroupsFinding(lead, rows, masked)


def _extremes(levels: pd.DataFrame, study: Study) -> str:
    """Quote the ratio, which is what was tested, where it is most surely high and low.

    To go by the estimates alone would name the smallest levels.
    """
    known = levels.dropna(subset=["odds_ratio", "odds_ratio_low", "odds_ratio_high"])
    if len(known) < 2:
        return ""
    high = known["odds_ratio_low"].idxmax()
    low = known["odds_ratio_high"].drop(high).idxmin()
    ratio = study.measures["odds_ratio"]
    told = [
        f"{ratio.text(line['odds_ratio'])} for '{line['level']}'"
        for line in known.loc[[high, low]].to_dict("records")
    ]
    return f" ({', '.join(told)})"
