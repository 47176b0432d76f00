"""What a result of an earlier release lacks, filled in so that nothing else has to know."""

import re
from dataclasses import fields
from typing import Any

import pandas as pd

from sddist.columns import RANKING, typed
from sddist.notices import Notice
from sddist.notices.nightly import uncoded, uncoded_alert
from sddist.spec.method import Method
from sddist.spec.presentation import Presentation
from sddist.spec.reading import Reading

# How release 0.1 behaved, where that is not the option's default today.
BEHAVED_AS = {"adjust": "linear"}
SHARE = re.compile(r"(\d+%)(?= of ['\"])")


def options_of(run: dict[str, Any]) -> dict[str, Any]:
    """Return a run's options, and for those that it predates, the value that it behaved as."""
    declared = (field for part in (Reading, Method, Presentation) for field in fields(part))
    defaults = {f.name: list(f.default) if f.default == () else f.default for f in declared}
    recorded: dict[str, Any] = run["options"]
    return defaults | BEHAVED_AS | recorded


def whole_ranking(ranking: pd.DataFrame) -> pd.DataFrame:
    """Return a ranking with every column of today's, and any others that it has."""
    lacking = {name: kind for name, kind in RANKING.items() if name not in ranking}
    whole = (
        ranking.join(typed(ranking[[]], lacking).set_axis(ranking.index)) if lacking else ranking
    )
    return whole.assign(location_name=whole["location_name"].fillna(whole["location"]))


def warning_notices(run: dict[str, Any]) -> list[Notice]:
    if "notices" in run:
        return [Notice(**stored) for stored in run["notices"]]
    return [uncoded(parts[::2], parts[1::2]) for parts in map(SHARE.split, run["warnings"])]


def alert_notices(nightly: dict[str, Any]) -> list[Notice]:
    if "notices" in nightly:
        return [Notice(**stored) for stored in nightly["notices"]["alerts"]]
    return [uncoded_alert(*text.partition(": ")[::2]) for text in nightly["alerts"]]
