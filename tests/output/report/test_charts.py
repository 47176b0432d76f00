import numpy as np
import pytest

from sddist.output.figures import MEASURES, Measure
from sddist.output.report.charts import forest, measure_axis, number_axis


@pytest.mark.parametrize("name", ["gap", "odds_ratio", "sdd_calibrated"])
def test_an_axis_holds_every_value_and_each_tick_stands_where_its_text_says(name):
    random, measure = np.random.default_rng(0), MEASURES[name]
    straight = np.log if measure.ratio else np.asarray
    for spread in 10 ** random.uniform(-3, 0.2, 200):
        values = random.normal(random.normal(0, spread), spread, 4).clip(-6, 6)
        values = np.exp(values) if measure.ratio else values
        axis = measure_axis(measure, values.tolist())
        positions, texts = zip(*axis.labels, strict=True)
        assert 2 <= len(texts) == len(set(texts)) <= 9
        ticks = straight([float(text.replace(",", "")) / measure.scale for text in texts])
        read_off = np.interp(axis.place(values.tolist()), positions, ticks)
        np.testing.assert_allclose(
            read_off, straight(values), atol=0.011 * measure.ratio + np.ptp(ticks) / 500
        )


def test_years_are_whole_and_have_no_separator():
    assert [text for _, text in number_axis("year", [2019, 2021], "").ticks] == [
        "2019",
        "2020",
        "2021",
    ]


def test_a_forest_of_large_amounts_has_few_ticks_and_zero_among_them():
    drawn = forest(Measure("Gap", 0, signed=True), [(27_000, -4_000, 31_000)], "a")
    assert [text for _, text in drawn.axis.ticks] == ["0", "+20,000", "+40,000"]


def test_an_endless_interval_runs_to_the_edge_and_flattens_nothing():
    drawn = forest(MEASURES["odds_ratio"], [(2, 1.5, 3), (2, 0, np.inf), (np.nan,) * 3], "abc")
    assert [text for _, text in drawn.axis.ticks] == ["0.5", "1", "2", "4", "10"]
    assert ("x-range", "left: 0%; right: 0.0%") in drawn.tracks[1]
    assert [style for style, _ in drawn.tracks[2]] == ["x-rule"]
