import numpy as np

from tests.synthetic import assert_same_scores, codes, plant, ranked

TABLE = plant([400] * 3).table


def test_a_feature_that_no_usable_row_has_is_no_second_intercept():
    unusable = TABLE.index < 50
    table = TABLE.assign(event=TABLE["event"].mask(unusable))
    result = ranked(table.assign(late=np.where(unusable, TABLE["x0"], np.nan)))
    assert_same_scores(result, ranked(table))
    assert "constant_features" in codes(result)


def test_a_level_called_missing_keeps_a_term_of_its_own():
    kind = np.array(["usual", "usual", "(missing)", None])[TABLE.index % 4]
    result = ranked(TABLE.assign(kind=kind))
    assert {"kind=(missing)", "kind=((missing))"} < set(result.run["encoding"]["terms"])
    assert len(result.differences) == 3 * len(result.run["encoding"]["terms"])
