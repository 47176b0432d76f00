"""The program seldom looks for reference cycles, so an array that is caught in one is a leak."""

import gc

import numpy as np

import sddist
from sddist.demo import registry


def test_a_run_leaves_no_rows_in_cycles():
    patients, roles = registry().patients, {"group": "race", "outcome": "survived"}
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        result = sddist.rank(patients, location="county", **roles, exclude="", cluster="threads")
        gc.collect()
        held = gc.get_referents(*gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert result.run["adjustment"]["risk_score"]
    assert sum(each.nbytes for each in held if isinstance(each, np.ndarray)) < 8 * len(patients)
