"""Tables that are not what their options say. Following each warning's advice mends it."""

import numpy as np
import pytest

from tests.tables.samples import advised, assert_ranks_as, clean, inventory_of, notices_of


def coarse():
    return clean(3_000).drop(columns="income").assign(age=lambda f: f["age"] // 5)


def test_counts_given_as_weights():
    counts = coarse().value_counts(dropna=False).rename("people").reset_index()
    (column,) = advised(notices_of(counts, weight="people")["weights_like_counts"], "--count")
    assert inventory_of(counts, count=column).rows.tolist() == inventory_of(coarse()).rows.tolist()
    assert "weights_like_counts" in notices_of(clean().assign(n=2), weight="n")


@pytest.mark.parametrize("frame", [coarse(), clean()])
def test_whole_sampling_weights_are_no_counts(frame):
    weights = np.random.default_rng(0).integers(1, 6, len(frame))
    assert "weights_like_counts" not in notices_of(frame.assign(w=weights), weight="w")


@pytest.mark.parametrize(("name", "states"), [("area", ["ME", "OR"]), ("state_fips", [23, 41])])
def test_one_name_in_two_states(name, states):
    place = np.arange(2_400) % 8
    frame = clean(2_400).assign(county=place % 7, **{name: np.take(states, place // 4)})
    warning = notices_of(frame)["location_in_two_places"]
    assert warning.fields["locations"] == ["0"]
    apart = frame.assign(county=lambda f: f.pop(name).astype(str) + " / " + f["county"].astype(str))
    assert_ranks_as(frame, apart, location=advised(warning, "--location")[0])
    assert "location_in_two_places" not in notices_of(frame.assign(county=place))


def test_a_rare_level_is_no_state():
    frame = clean(2_400).assign(county=np.arange(2_400) % 40, rare=["yes"] * 3 + ["no"] * 2_397)
    assert "location_in_two_places" not in notices_of(frame)


def test_one_warning_covers_every_column_and_label():
    twins = np.resize(["St Mary", "St. Mary", "01", "1", "N/A", "?"], 800)
    notices = notices_of(clean().assign(county=twins, ward=np.sort(twins)))
    assert notices["labels_look_alike"].fields["counts"] == {"county": 2, "ward": 2}
    markers = advised(notices["markers_kept"], "--na")
    assert markers == ["county=?", "county=N/A", "ward=?", "ward=N/A"]
    assert "markers_kept" not in notices_of(
        clean().assign(county=twins, ward=np.sort(twins)), na=markers
    )
