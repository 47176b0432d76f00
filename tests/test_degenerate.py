"""On any table, every figure is possible or absent, and nothing warns or crashes.

DEGENERATE_TABLES=3000 runs more of them.
"""

import os
import re

import numpy as np
import pytest

import sddist
from sddist.output.files import render
from tests.generators import degenerate
from tests.shared import shared

TABLES = (
    "ranking",
    "overall",
    "summary",
    "periods",
    "explained",
    "robustness",
    "subgroups",
    "curves",
)
LARGEST_RATIO = 1e9
NON_NUMBER = re.compile(r"\b(nan|inf)\b|(?<![.\w])\d{17}", re.IGNORECASE)

pytestmark = pytest.mark.filterwarnings("error")


def bounds(name, is_amount):
    """Return the least and the most that a column may hold."""
    if re.search(r"(_p|_q|p_value|q_value|own_share)$", name):
        return 0, 1
    if re.fullmatch(r"rate_(group|reference|expected)", name):
        return 0, np.inf if is_amount else 1
    if re.fullmatch(r"(raw_|adjusted_)?gap(_shrunk)?(_low|_high)?", name) and not is_amount:
        return -1, 1
    if re.fullmatch(r"(odds_ratio|mean_ratio|rate_ratio|trend).*|typical.*|e_value.*", name):
        return 0, np.inf if name.endswith("_high") else LARGEST_RATIO
    return -np.inf, np.inf


def assert_possible(result):
    is_amount = bool(result.run["options"]["amount"])
    for title in TABLES:
        table = getattr(result, title).select_dtypes("float")
        for name, values in table.items():
            assert values.dropna().between(*bounds(name, is_amount)).all(), (title, name)
            assert name.endswith("_high") or not np.isinf(values).any(), (title, name)
            if f"{name}_low" in table:
                rounding = 1e-9 * (1 + values.abs())
                is_outside = values + rounding < table[f"{name}_low"]
                is_outside |= values - rounding > table[f"{name}_high"]
                assert not is_outside.any(), (title, name)
    assert not NON_NUMBER.search(sentences(result))


def sentences(result):
    page = re.sub(
        r"<(script|style)\b.*?</\1>|<[^>]*>",
        " ",
        render(result)["report.html"].decode(),
        flags=re.DOTALL,
    )
    return " ".join([page, *result.ranking["note"].dropna(), *result.run["warnings"]])


@pytest.mark.parametrize("seed", range(int(os.environ.get("DEGENERATE_TABLES", 60))))
def test_a_degenerate_table_is_refused_or_gives_possible_figures(seed):
    table, options = degenerate.make(seed)
    try:
        result = sddist.rank(table, **options)
    except (sddist.InputError, sddist.RunError) as refusal:
        assert not NON_NUMBER.search(str(refusal))
    else:
        assert_possible(result)


@pytest.mark.parametrize(
    ("number", "options"),
    [
        (449, {"count": "cnt"}),
        (1031, {"count": "cnt", "weight": "w", "peers": "reg,pop"}),
        (678, {"period": "yr", "peers": "reg", "time": "days", "horizon": 365, "strata": "s"}),
        (303, {"period": "yr", "strata": "s"}),
    ],
)
def test_the_files_that_gave_impossible_figures(number, options):
    roles = {"location": "site", "group": "arm", "outcome": "y", "reference": "g0", "exclude": ""}
    path = shared(f"data/faults/degenerate_{number}.csv.gz")
    assert_possible(sddist.rank(path, **roles, **options, accept=list(degenerate.DOUBTS)))
