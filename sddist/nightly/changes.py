"""What moved between two rankings, and whether the two can be compared at all."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import interval, score_column, score_size
from sddist.design.encoding import Encoding
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.record import Run
from sddist.output.suppression.counts import KEY, fewest
from sddist.output.suppression.nights import FIGURES
from sddist.output.wording import distinct_names
from sddist.spec.presentation import Presentation

# These change what is said or shown, or the path to the same answer, and no figure.
HARMLESS_OPTIONS = (
    *(field.name for field in fields(Presentation)),
    "accept",
    "label",
    "name",
    "solver",
)

FEATURE_OPTIONS = ("features", "exclude")  # judged by the features that they choose


@dataclass(frozen=True)
class Snapshot:
    """As much of a run as a comparison needs."""

    id: str
    run: Run
    ranking: pd.DataFrame

    @property
    def options(self) -> dict[str, Any]:
        return self.run["options"]

    @property
    def version(self) -> str:
        return self.run["versions"]["sddist"]

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Every row, with the `score` that orders them, its interval and its `size`.

        Without --location there is no place to name, and the `location_name` is empty.
        """
        rows, rank_by = self.ranking, self.options["rank_by"]
        score, low, high = (rows.get(name, np.nan) for name in interval(score_column(rank_by)))
        return rows.assign(
            location_name=distinct_names(rows) if self.options["location"] else "",
            score=score,
            score_low=low,
            score_high=high,
            size=score_size(score, rank_by, self.options["direction"]),
            fewest=fewest(rows),
        )

    @property
    def ranked(self) -> pd.DataFrame:
        return self.comparisons.dropna(subset="rank")

    @property
    def features(self) -> dict[str, str]:
        encoding = Encoding.from_json(self.run["encoding"])
        numeric = {feature.name for feature in encoding.numeric}
        return {name: "numeric" if name in numeric else "categorical" for name in encoding.features}


def compare(before: Snapshot, now: Snapshot, comparable: bool) -> pd.DataFrame:
    """Set side by side the comparisons that are ranked on either night.

    A score has risen or fallen only if its two intervals do not overlap. Ranks are no guide, since
    noise alone shuffles them.
    """
    columns = [*KEY, "location_name", *FIGURES, "size", "fewest"]
    both = now.comparisons[columns].merge(
        before.comparisons[columns], on=KEY, how="outer", suffixes=("", "_before")
    )
    both = both.dropna(subset=["rank", "rank_before"], how="all")
    is_above = both["score_low"] > both["score_high_before"]
    is_below = both["score_high"] < both["score_low_before"]
    kinds: dict[str, Any] = {
        "not_comparable": np.full(len(both), not comparable),
        "new": both["rank_before"].isna(),
        "gone": both["rank"].isna(),
        "unchanged": ~(is_above | is_below),
        "risen": both["size"] > both["size_before"],
    }
    first_that_holds = np.select(list(kinds.values()), list(map(np.str_, kinds)), "fallen")
    change = pd.Series(first_that_holds, both.index)

    changes = both[KEY].assign(change=change)
    for name in FIGURES:
        changes[f"{name}_before"] = both[f"{name}_before"] if comparable else np.nan
        changes[name] = both[name]
    changes = changes.assign(
        rank_before=both["rank_before"].astype("Int64"),
        rank=both["rank"].astype("Int64"),
        beyond_uncertainty=change.isin(["risen", "fallen"]),
        location_name=both["location_name"].fillna(both["location_name_before"]),
        fewest=both["fewest"],
        fewest_before=both["fewest_before"],
    )
    return changes.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def differences(before: Snapshot, now: Snapshot) -> list[Notice]:
    """Say what changed, other than the rows, that figures depend on. Nothing, if they compare."""
    if before.run["method_version"] != now.run["method_version"]:
        return [notices.method_changed(before.version, now.version)]
    reasons = [
        notices.option_changed(name, before.options[name], value)
        for name, value in now.options.items()
        if name not in (*HARMLESS_OPTIONS, *FEATURE_OPTIONS) and before.options[name] != value
    ]
    old, new = before.features, now.features
    reasons += [
        notices.feature_changed(name, old.get(name, "unused"), new.get(name, "unused"))
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
    # By default the reference is the largest group, which can change with the data.
    was, reference = (night.ranking["reference"].iloc[0] for night in (before, now))
    if was != reference:
        reasons.append(notices.reference_changed(was, reference))
    return reasons
