"""Synthetic results that try the report, and ways to read a page without a browser."""

import io
import json
import re
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd

from sddist.nightly.changes import Snapshot
from sddist.nightly.review import review
from sddist.output import report
from sddist.output.report.redraw import Stored, redrawn
from sddist.output.suppression import suppress
from sddist.spec.presentation import Presentation
from sddist.spec.sections import Alerts
from tests.output import results


class Page(HTMLParser):
    """`text` is what is read without the scripts, and the methods give what they are to place."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self._parts = html, [], []
        self.feed(html)
        self.text = " ".join("".join(self._parts).split())
        data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html, re.DOTALL)[1])
        self.views, self.pool = data["views"], data["pool"]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._parts.append(" " * (tag in ("td", "th", "p", "button")))

    def handle_data(self, data):
        if not self.cdata_elem:
            self._parts.append(data)

    def rows(self, number, count):
        values, numbers = self.pool[number]
        return [values[at] for at in numbers] + [""] * (count - len(numbers))

    def sheet(self, location, view=0):
        """Return a location's sentences and plots, and its figures by their titles."""
        places = self.views[view]["places"]
        row = self.rows(places["locations"], places["rows"]).index(location)
        texts = {name: places[name] for name in places.keys() & {"described", "course"}}
        texts |= {column["title"]: column["texts"] for column in places["figures"]}
        sheet = {name: self.rows(number, places["rows"])[row] for name, number in texts.items()}
        plots = places.keys() & {"series", "curve", "past"}
        return sheet | {name: self.pool[places[name][row]] for name in plots}

    def marks(self, plot):
        """Return a plot's (x, y) positions, by each kind of mark's name or else its style."""
        kinds = [[self.pool[number] for number in kind] for kind in plot[2:]]
        return {name or style: (x, y) for style, name, x, y, *_ in kinds}

    def listed(self, view=0):
        return read_csv(self.pool[self.views[view]["places"]["csv"]]).set_index("Location")

    def download(self, figure):
        found = re.search(rf'<figure id="{figure}".*?data-csv="(\d+)"', self.html, re.DOTALL)
        return read_csv(self.pool[int(found[1])])

    def painted(self, view=0):
        painting = self.views[view]["map"]
        locations = self.pool[painting["locations"]]
        styles = (set(each.split()) for each in self.rows(painting["styles"], len(locations)))
        return dict(zip(locations, styles, strict=True))


def read_csv(text):
    missing = {"keep_default_na": False, "na_values": [""]}
    return pd.read_csv(io.StringIO(text), dtype={"Location": str}, low_memory=False, **missing)


def page_of(result, changes=None, history=None):
    return Page(report.page(result, suppress(result, changes, history)))


def page_of_several(stored, **given):
    stored = {name: Stored(result) for name, result in stored.items()}
    return Page(redrawn(stored, Presentation(**given)).decode())


@cache
def stops():
    """In place 0 every outcome is higher for B. In place 1 only searches are, and C has no gap."""
    random, rows = np.random.default_rng(0), 12_000
    place, side = random.integers(12, size=rows), random.choice(list("AABC"), rows)
    age = random.normal(size=rows)
    first, second = ((side == "B") & (place == number) for number in (0, 1))
    searched = random.logistic(size=rows) < -1 + 0.5 * age + 1.6 * (first | second)
    cited = random.logistic(size=rows) < -0.5 + 1.6 * first
    held = random.gamma(4, 5 * np.exp(0.2 * age + 0.5 * first))
    table = {"place": place, "side": side, "age": age}
    return pd.DataFrame(table | {"searched": searched * 1, "cited": cited * 1, "held": held})


@cache
def outcomes(**options):
    roles = {
        "searches": {"outcome": "searched", "event_name": "a search"},
        "citations": {"outcome": "cited", "event_name": "a citation"},
        "holds": {"outcome": None, "amount": "held", "event_name": "the hold (minutes)"},
    }
    return {name: results.of_people(stops(), **own | options) for name, own in roles.items()}


@cache
def annual():
    return page_of_several(outcomes())


@cache
def sparse():
    """Place 0 has years without events, place 20 has no events at all, and place 21 is tiny."""
    rows = results.people(4, [0] * 22, 900, shared=0.7, years=5)
    is_first, is_group, year = rows["place"] == 0, rows["side"] == "B", rows["year"]
    is_quiet = (year == 2016) & is_group | (year == 2017) & ~is_group | (year == 2018)
    rows.loc[is_first & is_quiet | (rows["place"] == 20), "event"] = 0
    small = rows[rows["place"] >= 20].groupby("place").head(24)
    return results.of_people(pd.concat([rows[rows["place"] < 20], small]), period="year")


@cache
def nights():
    """Over four nights, place 0 rises, place 1 falls, place 2 leaves and place 3 enters."""
    snapshots = []
    for day in range(1, 5):
        is_last = day == 4
        first, second = (0, 1.8)[:: -1 if is_last else 1]
        rows = results.people(5, [first, second, 0.9, 0.9, *[0] * 6], 2000)
        is_short = rows["place"] == (2 if is_last else 3)
        result = results.of_people(pd.concat([rows[~is_short], rows[is_short].head(50)]))
        snapshots.append(
            Snapshot(f"2024010{day}T020000Z", result.run, result.ranking, result.overall)
        )
    *earlier, now = snapshots
    rules = Alerts(risen_at_least=1, gone_at_least=1, entered_top=3)
    seen = review(rules, now, earlier[-1].id, earlier[-1], earlier)
    return page_of(results.with_run(result, nightly=seen.record), seen.changes, seen.history), seen
