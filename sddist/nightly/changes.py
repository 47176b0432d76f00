"""What moved between two rankings, and whether the two can be compared at all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sddist.columns import interval, score_column, score_size
from sddist.design.encoding import Encoding
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.record import Run
from sddist.output.suppression import KEY, fewest
from sddist.output.wording import distinct_names

# These change what is shown, or the path to the same answer, but not what a score measures.
HARMLESS_OPTIONS = ("suppress_below", "map", "map_key", "solver", "seed")


@dataclass(frozen=True)
class Snapshot:
    """As much of a run as a comparison needs."""

    id: str
    run: Run
    ranking: pd.DataFrame

    @property
    def options(self) -> dict[str, Any]:
        return self.run["options"]

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The ranked rows, with the `score` that ordered them, its `size` and its interval."""
        rows = self.ranking
        rows = rows.assign(location_name=distinct_names(rows)).dropna(subset="rank")
        rank_by = self.options["rank_by"]
        column = score_column(rank_by)
        score, low, high = (rows.get(name, np.nan) for name in interval(column))
        size = score_size(score, rank_by, self.options["direction"])
        return rows.assign(score=score, low=low, high=high, size=size, fewest=fewest(rows, column))

    @property
    def features(self) -> dict[str, str]:
        encoding = Encoding.from_json(self.run["encoding"])
        numeric = {feature.name for feature in encoding.numeric}
        return {name: "numeric" if name in numeric else "categorical" for name in encoding.features}


def compare(before: pd.DataFrame, now: pd.DataFrame, comparable: bool) -> pd.DataFrame:
    """Set two `ranked` frames side by side.

    A move is beyond uncertainty when the two intervals of the score do not overlap, and then the
    score's size gives its direction. Otherwise the rank does.
    """
    both = now.merge(before, on=KEY, how="outer", suffixes=("", "_before"))
    rank, rank_before = both["rank"].astype(float), both["rank_before"].astype(float)
    apart = (both["low"] > both["high_before"]) | (both["high"] < both["low_before"])
    beyond = apart & comparable
    rise = np.where(beyond, both["size"] - both["size_before"], rank_before - rank)
    change = np.select(
        [np.full(len(both), not comparable), rank_before.isna(), rank.isna(), rise > 0, rise < 0],
        ["not_comparable", "new", "gone", "risen", "fallen"],
        "unchanged",
    )
    changes = both[KEY].assign(
        change=change,
        rank_before=rank_before.astype("Int64"),
        rank=rank.astype("Int64"),
        score_before=both["score_before"] if comparable else np.nan,
        score=both["score"],
        beyond_uncertainty=beyond,
        location_name=both["location_name"].fillna(both["location_name_before"]),
        fewest=both["fewest"],
        fewest_before=both["fewest_before"],
    )
    return changes.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def differences(before: Snapshot, now: Snapshot) -> list[Notice]:
    """Say what changed that a score's meaning depends on. Runs are comparable if nothing did."""
    if before.run["method_version"] != now.run["method_version"]:
        return [notices.method_changed(*(each.run["versions"]["sddist"] for each in (before, now)))]
    old, new = before.options, now.options
    found = [
        notices.option_changed(name, old[name], new[name])
        for name in new
        if name not in HARMLESS_OPTIONS and old[name] != new[name]
    ]
    old, new = before.features, now.features
    found += [
        notices.feature_changed(name, old.get(name, "unused"), new.get(name, "unused"))
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
    # By default the reference is the largest group, which can change with the data.
    was, reference = (each.ranking["reference"].iloc[0] for each in (before, now))
    if was != reference:
        found.append(notices.reference_changed(was, reference))
    return found
