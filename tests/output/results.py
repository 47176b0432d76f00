"""Small synthetic results, and ways to vary them and to read what they write."""

import io
import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import sddist
from sddist.nightly import changes
from sddist.output.files import render

AWKWARD = [
    "</script><b>bold</b>",
    '<a href="x.html">link</a>',
    "=1+1",
    "$5 to $9^ &amp; %{x}",
    "<img src=x onerror=alert(1)>",
    "Évora",
]
GROUP = "<i>B</i>"
# Rows and events of the reference, and then of the compared group.
CELLS = {
    **{name: (400, 120, 300, 255 - 20 * step) for step, name in enumerate(AWKWARD)},
    **{f"place {number}": (400, 120, 300, 80 + number) for number in range(14)},
    "few events": (400, 120, 300, 7),
    "few without": (400, 393, 300, 200),
    "few rows": (400, 120, 8, 3),
    "absent": (400, 120, 0, 0),
}
ROLES = {"location": "place", "group": "side", "outcome": "event", "reference": "A"}
QUICK = {"penalty": 1, "folds": 2}


def table(cells=CELLS):
    parts = [
        pd.DataFrame({"place": place, "side": side, "event": (np.arange(rows) < events) * 1})
        for place, counts in cells.items()
        for side, rows, events in (("A", *counts[:2]), (GROUP, *counts[2:]))
    ]
    whole = pd.concat(parts, ignore_index=True)
    return whole.assign(**{"<u>age</u>": np.random.default_rng(0).normal(size=len(whole))})


@cache
def ranked(**options):
    """Rank the table, with 4 and 40 more rows that lack an outcome."""
    blank = pd.DataFrame({"place": ["place 0"] * 4 + ["place 1"] * 40, "side": "A"})
    return sddist.rank(pd.concat([table(), blank]), **ROLES, **QUICK, **options)


@cache
def several():
    """Add a group like the reference, and one too small to rank anywhere."""
    rows = table()
    more = [rows[rows["side"] == "A"].assign(side="C"), rows[:5].assign(side="D")]
    return sddist.rank(pd.concat([rows, *more]), **ROLES, **QUICK)


@cache
def compared(place="=1+1", **options):
    rows = table().query("place == @place", local_dict={"place": place})
    sets = [part.drop(columns=["place", "side"]) for _, part in rows.groupby("side", sort=False)]
    return sddist.compare(*sets, outcome="event", **QUICK, **options)


def with_run(result, **entries):
    return replace(result, run=result.run | entries)


def second_night(result):
    """Render a result after a night on which its best location was last and its second absent."""
    now = changes.ranked(result.ranking, result.run["options"]["rank_by"])
    before = now.drop(now.index[1])
    before.loc[now.index[0], ["rank", "score", "low", "high"]] = [len(now), 0.02, 0.01, 0.03]
    nights = [
        rows.assign(run=f"night {day}", time=pd.Timestamp(2024, 1, day, tz="UTC"))
        for day, rows in enumerate((before, now), start=1)
    ]
    nightly = {"id": "night 2", "previous": "night 1", "notes": [], "alerts": ["<b>Rose</b>."]}
    moves = changes.compare(before, now, comparable=True)
    return render(with_run(result, nightly=nightly), moves, pd.concat(nights, ignore_index=True))


def read_csv(content):
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])


def embedded(page):
    return json.loads(re.search(rb'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
