"""Small synthetic results, and ways to vary them and to read what they write."""

import io
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import sddist
from sddist.columns import interval, score_column
from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output.files import render
from sddist.output.maps import match_shapes, read_atlas
from sddist.spec.presentation import Presentation
from sddist.spec.sections import Alerts

STORED = Path(__file__).with_name("format_1")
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
SMALL = ["few events", "few without", "few rows"]
ROLES = {
    "location": "place",
    "group": "side",
    "outcome": "event",
    "reference": "A",
    "accept": "odd_records",
    "exclude": "",
}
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


def people(seed, gaps, rows=500, shared=0.0, by_age=0.0, trends=0.0, years=1, intercept=-1.0):
    """Draw a place for each of `gaps`, which are in log-odds, as are `by_age` and `trends`."""
    random = np.random.default_rng(seed)
    sizes = (rows * random.lognormal(0, 0.7, len(gaps))).astype(int) + 10
    place = np.arange(len(gaps)).repeat(sizes)
    is_group = random.random(len(place)) < 0.35
    age = random.normal(0.4 * is_group)
    year = random.integers(years, size=len(place))
    level, slope, trend = (
        np.broadcast_to(each, len(gaps))[place] for each in (gaps, by_age, trends)
    )
    gap = shared + level + slope * age + trend * (year - (years - 1) / 2)
    is_event = random.logistic(size=len(place)) < intercept + 0.8 * age + gap * is_group
    side = np.where(is_group, "B", "A")
    return pd.DataFrame(
        {"place": place, "side": side, "event": is_event * 1, "age": age, "year": 2015 + year}
    )


def of_people(table, **options):
    return sddist.rank(table, **ROLES | QUICK | {"features": ["age"], "adjust": "linear"} | options)


@cache
def over_time(**options):
    """Eight places whose gap narrows; but in place 0 it widens, and place 8 is tiny."""
    rows = people(1, [0] * 9, 3000, shared=0.9, trends=[0.3] + [-0.2] * 8, years=5)
    rows = pd.concat([rows[rows["place"] < 8], rows[rows["place"] == 8].head(25)])
    return of_people(rows, period="year", **options)


@cache
def one_place():
    rows = people(2, [0.3], 6000, by_age=0.8)
    return of_people(rows, location=None, event_name="loan denial")


def with_run(result, **entries):
    return replace(result, run=result.run | entries)


def with_options(result, **options):
    return with_run(result, options=result.run["options"] | options)


def reviewed(result, **rules):
    """Review a result after a night on which its best location was last and its second absent."""
    ranking, before = result.ranking, result.ranking.drop(index=1)
    score = score_column(result.run["options"]["rank_by"])
    slight = 0.02 + (score == "odds_ratio_shrunk")
    before.loc[0, ["rank", *interval(score)]] = [ranking["rank"].max(), slight, slight, slight]
    previous = Snapshot("20240101T020000Z", result.run, before)
    now = Snapshot("20240102T020000Z", result.run, ranking)
    return review(Alerts(**rules), now, previous.id, previous, [previous])


def second_night(result, **rules):
    seen = reviewed(result, **(rules or {"risen_at_least": 1}))
    return dict(render(with_run(result, nightly=seen.record), seen.changes, seen.history))


def squares(names, key="name", west=0):
    """Return GeoJSON with a square of one degree for each name, sixty to a row."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
    rings = (corners + np.array([west + at % 60, at // 60]) for at in range(len(names)))
    shapes = [{"type": "Polygon", "coordinates": [ring.tolist()]} for ring in rings]
    features = [
        {"type": "Feature", "properties": {key: name}, "geometry": shape}
        for name, shape in zip(names, shapes, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def shapes_of(document, locations, names=None, **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "map [1].geojson")
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        atlas = read_atlas(Presentation(map=str(path), **options))
    return match_shapes(atlas, locations, names)


def mapped(result):
    """Give every location but the absent one a shape, and add a shape that is no location."""
    locations = result.ranking["location"].unique().tolist()
    names = [*(name for name in locations if name != "absent"), "<b>elsewhere</b>"]
    return replace(result, shapes=shapes_of(squares(names), locations))


def read_csv(content):
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])
