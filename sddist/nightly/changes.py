"""What moved between two rankings, and whether the two can be compared at all."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sddist.design.encoding import Encoding

KEY = ["location", "group"]
# These change what is shown, or the path to the same answer, but not what a score measures.
HARMLESS_OPTIONS = ("suppress_below", "solver", "seed")
NAMED = 5


@dataclass(frozen=True)
class Snapshot:
    """As much of a run as a comparison needs."""

    id: str
    run: dict[str, Any]
    ranking: pd.DataFrame

    @property
    def ranked(self) -> pd.DataFrame:
        return ranked(self.ranking, self.run["options"]["rank_by"])

    @property
    def features(self) -> dict[str, str]:
        encoding = Encoding.from_json(self.run["encoding"])
        numeric = {feature.name for feature in encoding.numeric}
        return {name: "numeric" if name in numeric else "categorical" for name in encoding.features}


def ranked(ranking: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    """Keep the ranked rows, with the score that ordered them and its interval, if it has one."""
    rows = ranking[ranking["rank"].notna()]
    scores = {"score": rank_by, "low": f"{rank_by}_low", "high": f"{rank_by}_high"}
    numbers = rows.reindex(columns=list(scores.values())).astype(float)
    return rows[[*KEY, "rank"]].join(numbers.set_axis(list(scores), axis="columns"))


def compare(before: pd.DataFrame, now: pd.DataFrame, comparable: bool) -> pd.DataFrame:
    """Set two `ranked` frames side by side.

    A move is beyond uncertainty when the two intervals of the score do not overlap, and then the
    score gives its direction. Otherwise the rank does.
    """
    both = now.merge(before, on=KEY, how="outer", suffixes=("", "_before"))
    rank, rank_before = both["rank"].astype(float), both["rank_before"].astype(float)
    apart = (both["low"] > both["high_before"]) | (both["high"] < both["low_before"])
    beyond = apart & comparable
    rise = np.where(beyond, both["score"].abs() - both["score_before"].abs(), rank_before - rank)
    change = np.select(
        [rank_before.isna(), rank.isna(), np.full(len(both), not comparable), rise > 0, rise < 0],
        ["new", "gone", "not_comparable", "risen", "fallen"],
        "unchanged",
    )
    changes = both[KEY].assign(
        change=change,
        rank_before=rank_before.astype("Int64"),
        rank=rank.astype("Int64"),
        score_before=both["score_before"] if comparable else np.nan,
        score=both["score"],
        beyond_uncertainty=beyond,
    )
    return changes.sort_values(["rank", "rank_before", *KEY], ignore_index=True)


def differences(before: Snapshot, now: Snapshot) -> list[str]:
    """Say what changed that a score's meaning depends on. Runs are comparable if nothing did."""
    old, new = before.run["options"], now.run["options"]
    found = [
        f"The option {name} changed from {_spell(old[name])} to {_spell(new[name])}."
        for name in new
        if name not in HARMLESS_OPTIONS and old.get(name, new[name]) != new[name]
    ]
    old, new = before.features, now.features
    found += [
        f"The feature {name!r} was {old.get(name, 'unused')}, and is now {new.get(name, 'unused')}."
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
    # By default the reference is the largest group, which can change with the data.
    old, new = (each.ranking["reference"].iloc[0] for each in (before, now))
    if old != new:
        found.append(f"The reference group changed from {old!r} to {new!r}.")
    return found


def summary(changes: pd.DataFrame) -> list[str]:
    lines = []
    for change in ("new", "gone", "risen", "fallen"):
        rows = changes[changes["change"] == change]
        if rows.empty:
            continue
        if change in ("new", "gone"):
            lines.append(f"  {len(rows)} {change}: {names(rows)}")
        elif (clear := rows[rows["beyond_uncertainty"]]).empty:
            lines.append(f"  {len(rows)} {change}, all within the uncertainty")
        else:
            lines.append(
                f"  {len(rows)} {change}, {len(clear)} beyond the uncertainty: {names(clear)}"
            )
    return lines


def names(rows: pd.DataFrame) -> str:
    pairs = zip(rows["location"][:NAMED], rows["group"][:NAMED], strict=True)
    listed = ", ".join(f"{location} ({group})" for location, group in pairs)
    return listed + (f" and {len(rows) - NAMED} more" if len(rows) > NAMED else "")


def _spell(value: Any) -> str:
    return "its default" if value is None else json.dumps(value, ensure_ascii=False)
