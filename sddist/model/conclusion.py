"""The tables of a result: a row for every location, whatever became of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sddist.design.encoding import Encoding
from sddist.design.records import Inventory
from sddist.design.status import statuses
from sddist.model.base import Pooled
from sddist.model.chunks import Map
from sddist.model.findings import CONSTRAINED, Models, concatenate, merge, pick
from sddist.model.frames import exclusions_frame, models_frame, text
from sddist.model.locations import Harvest
from sddist.model.ranking import SIGNIFICANT, GroupRanking, rank_group
from sddist.model.significance import benjamini_hochberg
from sddist.numerics.constrained import BAND
from sddist.spec.method import Method

TEXT = pd.StringDtype(na_value=np.nan)
INTERVAL = ("", "_low", "_high")
RANKING = {
    **{f"rank{end}": "Int64" for end in INTERVAL},
    **dict.fromkeys(("location", "group", "reference", "status", "note"), TEXT),
    **dict.fromkeys(("n_group", "n_reference", "events_group", "events_reference"), "int64"),
    **dict.fromkeys(("sdd", *(f"sdd_calibrated{end}" for end in INTERVAL)), "float64"),
    **dict.fromkeys(("p_value", "q_value", "raw_gap"), "float64"),
    **{f"adjusted_gap{end}": "float64" for end in INTERVAL},
    "top_driver": TEXT,
}
DRIVERS = {
    **dict.fromkeys(("location", "group", "feature"), TEXT),
    **{"share": "float64", "direction": "int64", "term": TEXT},
}
SUMMARY = {
    **{"group": TEXT, "reference": TEXT, "ranked": "int64", "discoveries": "int64"},
    "shared_sdd": "float64",
    **{name + end: "float64" for name in ("shared_level", "adjusted_gap") for end in INTERVAL},
    **{"heterogeneity_p": "float64", "locations_differ": "bool"},
}


class Conclusion(NamedTuple):
    ranking: pd.DataFrame
    models: pd.DataFrame
    drivers: pd.DataFrame
    summary: pd.DataFrame
    exclusions: pd.DataFrame
    warnings: list[str]


def conclude(
    harvest: Harvest,
    pooled: Pooled,
    inventory: Inventory,
    encoding: Encoding,
    method: Method,
    each: Map,
) -> Conclusion:
    models, ranked = pooled.base, {}
    if harvest.findings:
        cells, found, gaps = merge(harvest.findings)
        models = concatenate([models, cells])
        order = np.argsort(found.location)
        for group in np.unique(found.group[found.converged & found.ranked]).tolist():
            own = order[((found.group == group) & found.converged)[order]]
            evidence = pick(found, own), pick(gaps, own)
            ranked[group] = rank_group(*evidence, pooled.whitening, encoding, method, each)

    ranking = _every_row(ranked, harvest.failures, inventory, method)
    drivers = [
        part.drivers.assign(
            location=text(inventory.locations, part.drivers["location"].to_numpy()),
            group=inventory.groups[group],
        )
        for group, part in ranked.items()
    ]
    return Conclusion(
        _typed(ranking, RANKING),
        models_frame(models, inventory, encoding.terms),
        _typed(pd.concat(drivers or [pd.DataFrame()]), DRIVERS),
        _typed(_summary(ranked, ranking, inventory), SUMMARY),
        exclusions_frame(inventory),
        _warnings(ranking, models, method),
    )


def _typed(frame: pd.DataFrame, columns: dict[str, object]) -> pd.DataFrame:
    return frame.reindex(columns=list(columns)).astype(columns).reset_index(drop=True)  # type: ignore[arg-type]


def _every_row(
    ranked: dict[int, GroupRanking], failures: dict[int, str], inventory: Inventory, method: Method
) -> pd.DataFrame:
    parts = []
    for group, status in enumerate(statuses(inventory, method).T, start=1):
        counts = pd.DataFrame(
            {
                "location": inventory.locations,
                "group": inventory.groups[group],
                "reference": inventory.groups[0],
                "status": status,
                "n_group": inventory.rows[:, group],
                "n_reference": inventory.rows[:, 0],
                "events_group": inventory.events[:, group],
                "events_reference": inventory.events[:, 0],
            }
        )
        parts.append(counts.join(ranked[group].scores) if group in ranked else counts)
    rows = pd.concat(parts).reindex(columns=[*RANKING, "apart_in", "widest"])
    scored = rows["rank"].notna().to_numpy()
    rows.loc[(rows["status"] == "ok").to_numpy() & ~scored, "status"] = "failed"
    rows.loc[scored, "q_value"] = benjamini_hochberg(rows["p_value"].to_numpy()[scored])
    rows["note"] = [
        _note(status, widest, apart_in, failures.get(location), method)
        for location, status, widest, apart_in in rows[
            ["status", "widest", "apart_in"]
        ].itertuples()
    ]
    return rows.sort_values("rank", kind="stable")


def _note(status: str, widest: bool, apart_in: object, error: str | None, method: Method) -> str:
    """Say why a row is unranked, or what to bear in mind. Never with counts: they may be hidden."""
    if status != "ok":
        return {
            "group_absent": "One of the two groups has no usable rows here.",
            "too_few_rows": f"A group has fewer than {method.min_rows} rows.",
            "too_few_events": f"A group has under {method.min_events or 1} rows of one outcome.",
            "failed": error or "A fit did not converge.",
        }[status]
    notes = []
    if isinstance(apart_in, str):
        notes.append(f"The groups hardly overlap, above all in {apart_in!r}.")
    if widest:
        notes.append("No box met the tolerance, so sdd uses the widest, a = 5.")
    return " ".join(notes)


def _summary(
    ranked: dict[int, GroupRanking], rows: pd.DataFrame, inventory: Inventory
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": name,
            "reference": inventory.groups[0],
            "ranked": (q_values := rows.loc[rows["group"] == name, "q_value"]).count(),
            "discoveries": (q_values < SIGNIFICANT).sum(),
            **(ranked[group].summary if group in ranked else {"locations_differ": False}),
        }
        for group, name in enumerate(inventory.groups[1:], start=1)
    )


def _warnings(rows: pd.DataFrame, models: Models, method: Method) -> list[str]:
    warnings = []
    if rows["rank"].isna().all():
        warnings.append(
            "No location has enough rows of both groups and both outcomes to be ranked. "
            "Use larger locations, or lower --min-rows and --min-events."
        )
    if failed := (rows["status"] == "failed").sum():
        warnings.append(f"The fits failed for {failed} of the rows. Their notes say why.")
    apart = rows.dropna(subset="apart_in")
    if len(apart):
        places = apart["location"].drop_duplicates()
        warnings.append(
            f"The groups' features hardly overlap in {len(places)} of the locations "
            f"({', '.join(places[:3])}{', ...' * (len(places) > 3)}), most often in "
            f"{apart['apart_in'].mode()[0]!r}. Scores and adjusted gaps there extrapolate."
        )
    widths = models.width[models.kind == CONSTRAINED]
    if method.rank_by == "sdd" and len(widths) and (early := np.mean(widths <= BAND / 100)) >= 0.9:
        warnings.append(
            f"{early:.0%} of the cells stopped in Algorithm 1's first band, where noise alone "
            "reaches the largest possible sdd. This order says little: use --rank-by "
            "sdd_calibrated, or a smaller --tolerance."
        )
    return warnings
