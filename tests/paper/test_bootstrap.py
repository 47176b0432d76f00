import pytest

import sddist
from tests.synthetic import plant


def compared(shared, **options):
    table = plant([12_000], affected=0, shared=shared).table.drop(columns="place")
    sets = (table[table["side"] == side].drop(columns="side") for side in ("ref", "other"))
    return sddist.compare(*sets, outcome="event", **options)


def test_the_bootstrap_tells_a_real_distance_from_noise():
    real, noise = (compared(shared, bootstrap=39, tolerance=0.01) for shared in (1.5, 0))
    assert real.ranking["sdd_p_value"][0] == pytest.approx(1 / 40)
    assert noise.ranking["sdd_p_value"][0] > 0.05
    assert len(set(noise.run["bootstrap"])) > 20


def test_resamples_follow_the_seed_and_not_the_workers():
    one, two = (compared(0, bootstrap=6, workers=count).run["bootstrap"] for count in (1, 2))
    assert one == pytest.approx(two, abs=1e-6)
    assert one != pytest.approx(compared(0, bootstrap=6, seed=1).run["bootstrap"], abs=1e-6)
