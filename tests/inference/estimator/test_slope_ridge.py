"""The ridge on a location's slopes follows how far the locations' slopes really vary."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from sddist.inference.estimator import shared
from tests.synthetic import ranked


def test_each_direction_gets_the_inverse_of_its_variance(monkeypatch):
    random, places = np.random.default_rng(0), 400
    place = np.arange(places).repeat(300)
    other = random.random(len(place)) < 0.3
    x = random.normal(size=(len(place), 3))
    x[:, 2] += other - 0.3
    slopes = random.normal(0.3, [0, 0.25, 0.9], (places, 3))
    event = random.random(len(place)) < expit((x * slopes[place]).sum(1))
    table = pd.DataFrame(x, columns=["alike", "varying", "wild"])
    table = table.assign(place=place, side=np.where(other, "other", "ref"), event=event)

    ridges, learn = [], shared._slope_ridge
    monkeypatch.setattr(shared, "_slope_ridge", lambda *a: ridges.append(learn(*a)) or ridges[0])
    rows = ranked(table, adjust="linear", min_events=1000).ranking
    alike, varying, wild = np.diag(ridges[0])
    assert alike > 70 and wild < 4.5 and varying == pytest.approx(1 / 0.25**2, rel=0.5)
    assert (rows["odds_ratio_p"] < 0.05).mean() <= 0.08


def test_a_few_places_with_other_slopes_get_no_false_gap():
    random, places = np.random.default_rng(0), 400
    place = np.arange(places).repeat(500)
    other = random.random(len(place)) < 0.4
    x = random.normal(other - 0.4)
    event = random.random(len(place)) < expit(np.where(place < 3, -1.0, 0.5) * x)
    table = pd.DataFrame({"x": x, "place": place, "event": event})
    table["side"] = np.where(other, "other", "ref")
    result = ranked(table, adjust="linear", min_events=1000, accept="odd_records")
    rows = result.ranking.set_index("location")
    assert abs(np.log(rows["odds_ratio"][["0", "1", "2"]]).mean()) < 0.3
