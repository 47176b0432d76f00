"""What moved between two rankings, and whether the two can be compared at all."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from sddist.columns import interval, score_size
from sddist.design.encoding import Encoding
from sddist.notices import Notice
from sddist.notices import nightly as notices
from sddist.output.contents import empty_table
from sddist.output.record import Run
from sddist.output.suppression import rounding
from sddist.output.suppression.counts import COUNTS, KEY, Threshold
from sddist.output.suppression.cover import SMALL_COUNTS, unsound_groups_of
from sddist.output.suppression.nights import FIGURES, NIGHTS, score_columns
from sddist.output.suppression.places import without_biased_estimates
from sddist.output.wording import distinct_names

# These change what is said or shown, or the path to the same answer, and no figure.
HARMLESS_OPTIONS = ("event_name", "label", "map", "map_key", "name", "solver")
FEATURE_OPTIONS = ("features", "exclude")  # judged by the features that they choose
ODD_RECORDS = "odd_records"


@dataclass(frozen=True)
class Snapshot:
    """As much of a run as a comparison needs."""

    TABLES: ClassVar = ("ranking", "overall")

    id: str
    run: Run
    ranking: pd.DataFrame
    overall: pd.DataFrame = field(default_factory=lambda: empty_table("overall"))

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
        rows = without_biased_estimates(self.ranking, unsound_groups_of(self.run), self.options)
        rank_by = self.options["rank_by"]
        score, low, high = (rows.get(name, np.nan) for name in score_columns(self.options))
        fewest = Threshold.of(self.options).fewest_in(rows)
        return rows.assign(
            location_name=distinct_names(rows) if self.options["location"] else "",
            score=score,
            score_low=low,
            score_high=high,
            size=score_size(score, rank_by, self.options["direction"]),
            # What was set aside had a small count, if only in one period.
            fewest=fewest.mask(rows["status"] == SMALL_COUNTS, 1),
        )

    @property
    def ranked(self) -> pd.DataFrame:
        return self.comparisons.dropna(subset="rank")

    @property
    def odd_places(self) -> set[str]:
        rows = self.comparisons
        return set(rows.loc[rows["status"] == ODD_RECORDS, "location_name"])

    @property
    def gaps(self) -> pd.DataFrame:
        """The adjusted overall gaps that may be shown, by group, rounded as in a shared file."""
        adjusted = self.overall[self.overall["step"] == "adjusted"].set_index("group")
        gaps = adjusted.loc[~adjusted.index.isin(unsound_groups_of(self.run)), [*interval("gap")]]
        return rounding.of_pool(gaps.dropna(), bool(self.options["amount"]))

    @property
    def settings(self) -> dict[str, Any]:
        """The options that can move a figure. A doubt that is accepted moves none."""
        ignored = (*HARMLESS_OPTIONS, *FEATURE_OPTIONS)
        options = {name: value for name, value in self.options.items() if name not in ignored}
        return options | {"accept": [code for code in options["accept"] if code == ODD_RECORDS]}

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
    columns = [*KEY, "location_name", "status", *FIGURES, *COUNTS, "size", "fewest"]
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
    whole_numbers = [name + night for name in ("rank", *COUNTS) for night in NIGHTS]
    changes = changes.assign(
        beyond_uncertainty=change.isin(["risen", "fallen"]),
        location_name=both["location_name"].fillna(both["location_name_before"]),
        reason=_reasons(change, both),
        **{name: both[name].astype("Int64") for name in whole_numbers},
        **{name + night: both[name + night] for name in ("status", "fewest") for night in NIGHTS},
    )
    return changes.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def opening(before: Snapshot, now: Snapshot) -> Iterator[Notice]:
    """Say what happened to the rows and to the overall gaps, between two comparable nights."""
    used = [night.run["rows"]["used"] for night in (before, now)]
    yield notices.rows_used(int(np.sign(used[1] - used[0])), used)
    if left := now.odd_places - before.odd_places:
        yield notices.odd_records_changed(sorted(left), is_left_out=True)
    if back := before.odd_places & set(now.ranked["location_name"]):
        yield notices.odd_records_changed(sorted(back), is_left_out=False)
    gaps = now.gaps.join(before.gaps["gap"].rename("before"), how="inner")
    for group, (*estimate, was) in zip(gaps.index, gaps.to_numpy().tolist(), strict=True):
        yield notices.overall_gap(group, was, estimate, bool(now.options["amount"]))


def _reasons(change: "pd.Series[str]", both: pd.DataFrame) -> "pd.Series[str]":
    """Say why each comparison that entered or left the ranking had no rank on the other night."""
    was, now_is = (
        both[column].fillna("absent").map({s: why[tense] for s, why in notices.UNRANKED.items()})
        for tense, column in enumerate(("status_before", "status"))
    )
    return was.where(change == "new", now_is.where(change == "gone", ""))


def differences(before: Snapshot, now: Snapshot) -> list[Notice]:
    """Say what changed, other than the rows, that figures depend on. Nothing, if they compare."""
    if before.run["method_version"] != now.run["method_version"]:
        return [notices.method_changed(before.version, now.version)]
    reasons = [
        notices.option_changed(name, before.options[name], now.options[name])
        for name, value in now.settings.items()
        if before.settings[name] != value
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
