"""The paper's figures, and the counts, stay as each release computed them.

Ours are free to improve, and are held by oracles and known truths instead.
"""

import numpy as np
import pandas as pd
import pytest

from tests.released.cases import EVERY_CASE, FOLDER, compute, predict

KEYS = ["location", "group", "kind", "term", "reason"]
COUNTS = ["location", "group", "n_group", "n_reference", "events_group", "events_reference"]
TOLERANCE = 1e-6  # what a solver's path may change


def assert_same(found, golden):
    keys = [key for key in KEYS if key in golden]
    found, golden = (
        frame[golden.columns].sort_values(keys, ignore_index=True).convert_dtypes()
        for frame in (found, golden)
    )
    pd.testing.assert_frame_equal(found, golden, rtol=0, atol=TOLERANCE, check_dtype=False)


@pytest.mark.parametrize(("release", "case"), EVERY_CASE)
def test_the_papers_figures_do_not_move(release, case):
    def golden(name):
        return pd.read_parquet(FOLDER / release / case / f"{name}.parquet")

    result = compute(release, case, suppress_below=None)  # a threshold sets rows aside

    assert_same(result.ranking, golden("ranking")[[*COUNTS, "sdd"]])
    assert_same(result.models, golden("models"))
    assert_same(result.exclusions, golden("exclusions"))
    predictions = pd.read_parquet(FOLDER / release / "predictions.parquet")[case]
    assert predictions.notna().any()
    np.testing.assert_allclose(predict(result, release, case), predictions, rtol=0, atol=TOLERANCE)
