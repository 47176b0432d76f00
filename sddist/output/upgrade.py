"""Bring what any release stored to today's shape. No other module knows of earlier releases.

Columns, tables and keys are added. Nothing that was stored is changed, but for the shareable
warnings that quoted a row's value.
"""

import re
from dataclasses import fields
from typing import Any, cast

import numpy as np
import pandas as pd

from sddist.columns import typed
from sddist.notices import Notice, notice
from sddist.output.contents import CELLS, COLUMNS, Contents
from sddist.output.record import Run
from sddist.spec.method import Method
from sddist.spec.presentation import Presentation
from sddist.spec.reading import Reading

# In the warnings of 0.1 and 0.2, only such shares could reveal a count: 25% of 'Black'.
SHARE = re.compile(r"\d+%(?= of ['\"])")

# In the shareable warnings before 0.4, these quoted a row's value. Each gives way to a plain one.
QUOTING = {
    r"Some values are far from the rest: ": "Some values are far from the rest.",
    r"One row of .* whole weight": "One row has much of its group's whole weight.",
    r"Features? .* numbers and text, such as ": "Some features mix numbers and text.",
}


def cells_of(result: Contents) -> pd.DataFrame:
    """Return the table `cells`, or rebuild it if it was not stored, as before 0.4.

    The rows that are in none of the stored periods, as of unranked locations, have no `period`.
    """
    if len(result.cells):
        return result.cells
    totals = _sides(result.ranking.assign(period=np.nan)).set_index(["location", "group"])
    periods = _sides(result.periods.dropna(subset="location"))
    counts = ["rows", "events"]
    rest = totals[counts].sub(periods.groupby(["location", "group"])[counts].sum(), fill_value=0)
    cells = pd.concat([periods, rest.reset_index()])
    return typed(cells[cells["rows"] > 0].assign(set_aside=False), CELLS)


def upgraded_table(name: str, stored: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that a table lacks, as nulls."""
    lacking = {column: kind for column, kind in COLUMNS[name].items() if column not in stored}
    table = stored.join(typed(stored[[]], lacking))
    if "location_name" in lacking:
        return table.assign(location_name=table["location_name"].fillna(table["location"]))
    return table


def upgraded_run(stored: dict[str, Any]) -> Run:
    run = stored
    if "notices" not in run:
        run = _from_0_1(run)
    if "method_version" not in run:
        run = _from_0_2(run)
    if run["method_version"] < 4:
        run = _from_0_3(run)
    return cast(Run, run | {"options": _default_options() | run["options"]})


def _from_0_1(run: dict[str, Any]) -> dict[str, Any]:
    added = {
        "method_version": 1,
        "options": {"adjust": "linear"} | run["options"],
        "adjustment": {"held_out_loss": {}, "risk_score": False, "trees": 0},
        "expression_types": {},
        "notices": [uncoded(text).coded for text in run["warnings"]],
    }
    if nightly := run.get("nightly"):
        notes = [uncoded(text).coded for text in nightly["notes"]]
        alerts = [_alert_of_0_1(text).coded for text in nightly["alerts"]]
        added["nightly"] = nightly | {"notices": {"notes": notes, "alerts": alerts}}
    return _from_0_2(run | added)


def _from_0_2(run: dict[str, Any]) -> dict[str, Any]:
    shareable = [SHARE.sub("a hidden share", text) for text in run["warnings"]]
    return {"method_version": 2, "spare_columns": [], "shareable_warnings": shareable} | run


def _from_0_3(run: dict[str, Any]) -> dict[str, Any]:
    changed: dict[str, Any] = {"shareable_warnings": [*map(_unquoted, run["shareable_warnings"])]}
    if nightly := run.get("nightly"):
        changed["nightly"] = nightly | {"notices": nightly["notices"] | {"opening": []}}
    return run | changed


def _unquoted(warning: str) -> str:
    return next((plain for start, plain in QUOTING.items() if re.match(start, warning)), warning)


def _sides(comparisons: pd.DataFrame) -> pd.DataFrame:
    """List the cells that these comparisons are between."""
    names = ["location", "group", "period", "rows", "events"]
    sides = (
        comparisons[["location", side, "period", f"n_{side}", f"events_{side}"]]
        for side in ("group", "reference")
    )
    return pd.concat(side.set_axis(names, axis="columns") for side in sides).drop_duplicates()


def _default_options() -> dict[str, Any]:
    """Return how a run behaved in each option that its release did not have."""
    declared = [field for part in (Reading, Method, Presentation) for field in fields(part)]
    return {field.name: [] if field.default == () else field.default for field in declared}


def _alert_of_0_1(text: str) -> Notice:
    rule, _, locations = text.partition(": ")
    return uncoded_alert(rule, locations) if locations else uncoded(text)


@notice
def uncoded(text: str) -> str:
    return text


@notice
def uncoded_alert(rule: str, named_rows: str | None) -> str:
    return f"{rule}: {named_rows or 'the locations are not named, since small counts are hidden.'}"
