"""The figures of release 0.1.1 hold to 1e-9.

Tests of significance are left out, since they keep their questions and may get better answers. So
is, under sampling weights, all that depends on a variance.
"""

import numpy as np
import pandas as pd
import pytest

from tests.released.cases import CASES, STORED, compute, predict

FREE = {"p_value", "q_value", "discoveries", "heterogeneity_p", "locations_differ", "note"}
COUNTS = ["status", "n_group", "n_reference", "events_group", "events_reference"]
KEYS = ["location", "group", "kind", "feature", "reason"]


def assert_golden(result, case, name, columns=None):
    golden = pd.read_parquet(STORED / case / f"{name}.parquet")
    keys = [key for key in KEYS if key in golden]
    columns = [*keys, *columns] if columns else [each for each in golden if each not in FREE]
    found, expected = (
        frame[columns].sort_values(keys, kind="stable", ignore_index=True).convert_dtypes()
        for frame in (getattr(result, name), golden)
    )
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-9, obj=name, check_dtype=False)


def assert_golden_paper(result, case):
    assert_golden(result, case, "ranking", [*COUNTS, "sdd", "raw_gap"])
    assert_golden(result, case, "models")
    golden = pd.read_parquet(STORED / "predictions.parquet")[case]
    assert golden.notna().any()
    np.testing.assert_allclose(predict(result, case), golden, rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", CASES)
def test_linear_adjustment_gives_the_released_figures(case):
    result = compute(case, adjust="linear")
    assert_golden_paper(result, case)
    if case == "weights":
        assert_golden(result, case, "ranking", ["adjusted_gap"])
    else:
        for name in "ranking", "drivers", "summary", "exclusions":
            assert_golden(result, case, name)


@pytest.mark.parametrize("case", CASES)
def test_the_default_adjustment_leaves_the_papers_figures(case):
    assert_golden_paper(compute(case), case)
