"""Features that give away the group or the outcome, other than one at a time."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.inspection.looks import doubts, inspect, offered


def table_of(seed, rows=6_000, shift=0.0):
    random = np.random.default_rng(seed)
    is_black = random.random(rows) < 0.35
    score = random.normal(size=rows) + shift * is_black
    table = {
        "place": random.integers(5, size=rows),
        "race": np.where(is_black, "Black", "White"),
        "score": score.round(3),
        "sex": random.choice(["F", "M"], rows),
        "y": (random.random(rows) < expit(0.5 * score - 1.5)) * 1,
    }
    return random, pd.DataFrame(table), is_black


@pytest.mark.parametrize("boxes", [2, 4, 12])
def test_checkboxes_tell_the_group_together(boxes):
    random, table, is_black = table_of(boxes)
    ticked = np.where(is_black, -1, random.integers(boxes, size=len(table)))
    names = [f"box{box:02}" for box in range(boxes)]
    table = table.assign(**{name: (ticked == box) * 1 for box, name in enumerate(names)})
    doubt = doubts(table)["feature_tells_group"]
    assert doubt.fields["names"] == names and "together" in str(doubt)
    assert not doubts(table, **offered(doubt, "exclude"))


def test_many_weak_features_tell_nothing_together():
    random, table, is_black = table_of(0, rows=1_500)
    flags = random.random((30, len(table))) < 0.4 + 0.2 * is_black
    assert not doubts(table.assign(**{f"flag{i}": flag for i, flag in enumerate(flags)}))


@pytest.mark.parametrize("written", [float, lambda score: f"band {round(score * 2) + 10:02}"])
def test_groups_that_barely_overlap_keep_the_feature_and_the_rows_that_do(written):
    _, table, _ = table_of(1, shift=4)
    table["score"] = table["score"].map(written)
    doubt = doubts(table)["feature_tells_group"]
    assert "--exclude" not in str(doubt)
    mended = inspect(table, **offered(doubt, "where"))
    assert not mended.doubts and mended.inventory.rows.sum(0).min() > 100


def test_a_measurement_without_any_overlap_is_not_to_be_dropped():
    doubt = doubts(table_of(1, shift=12)[1])["feature_tells_group"]
    assert "--exclude" not in str(doubt) and "--where" not in str(doubt)


@pytest.mark.parametrize("always", [0, 1])
def test_a_common_level_with_one_outcome(always):
    random, table, _ = table_of(2)
    is_reached = (table["y"] != always) | (random.random(len(table)) < 0.4)
    table["stage"] = np.where(is_reached, "late", random.choice(["early", "none"], len(table)))
    if always:  # the events are too few to be a common level
        table["y"] = table["y"].mask(random.random(len(table)) < 0.4, 1)
        table["stage"] = table["stage"].mask((table["y"] == 1) & (table.index % 2 == 0), "early")
    doubt = doubts(table)["feature_tells_outcome"]
    assert doubt.fields["levels"] == {"stage": ["early", "none"]}
    assert not doubts(table, **offered(doubt, "exclude"))


def test_a_risk_that_rises_by_degrees_is_no_doubt():
    random, table, _ = table_of(3, rows=20_000)
    band = random.integers(5, size=len(table))
    event = random.random(len(table)) < np.array([0, 0.001, 0.01, 0.06, 0.3])[band]
    assert not doubts(table.assign(band=band, y=event * 1))


def test_a_feature_that_is_computed_from_the_amount():
    random, table, _ = table_of(4)
    table["y"] = random.lognormal(8 + 0.3 * table["score"], 0.4)
    roles = {"outcome": None, "amount": "y"}
    assert not doubts(table, **roles)
    assert doubts(table.assign(tax=table["y"] / 3), **roles).keys() == {"feature_tells_outcome"}


def test_small_levels_lack_a_rare_event_by_chance():
    random, table, _ = table_of(5)
    agent = np.where(table.index % 2, random.integers(3, 400, len(table)), table.index % 3)
    event = random.random(len(table)) < 0.02
    assert not doubts(table.assign(agent=agent, y=event * 1), categorical="agent")
