"""How near `explained` comes to a split that is known by simulation."""

import logging

import pandas as pd

from tests.generators.case_mixes import FEATURES, make, thinned, true_parts
from tests.synthetic import QUICK, ranked


def parts_of(table, **options):
    options |= {role: role for role in ("unit", "weight") if role in table}
    return ranked(table, **QUICK, **options).explained.set_index("feature")


def against_the_truth(seeds=120):
    logging.getLogger("sddist").setLevel(logging.ERROR)
    truth = true_parts()
    errors = {f"error, seed {s}": parts_of(make(400_000, s))["gap"] - truth for s in (1, 2, 3)}
    yield "400,000 rows, in points"
    yield (100 * pd.DataFrame({"truth": truth, **errors})).round(2).to_string()

    cases = {
        "10,000 rows": (lambda seed: make(10_000, seed), truth),
        "3,000 rows, straight lines": (lambda seed: make(3000, seed, curve=0), true_parts(curve=0)),
        "1,250 places of 8 rows": (lambda seed: make(10_000, seed, 1250), true_parts(1250)),
        "weighted": (lambda seed: thinned(make(15_000, seed), seed), truth),
        "units of 5 rows": (lambda seed: make(20_000, seed, unit_rows=5), truth),
    }
    coverage = {}
    for name, (table_of, expected) in cases.items():
        runs = [parts_of(table_of(seed)).reindex(FEATURES) for seed in range(seeds)]
        covered = [expected.between(parts["gap_low"], parts["gap_high"]) for parts in runs]
        coverage[name] = pd.DataFrame(covered).mean()
    yield f"Coverage of the 95% intervals, over {seeds} seeds"
    yield pd.DataFrame(coverage).T.round(2).to_string()
