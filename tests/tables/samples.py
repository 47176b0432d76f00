"""A small clean table, and ways to compare what is read with it."""

import re
import shlex
from contextlib import ExitStack, closing
from functools import cache

import numpy as np
import pandas as pd
import pytest

import sddist
from sddist.engine.reading import profile_table, read_records
from sddist.engine.runner import Runner
from sddist.inspection.columns import refuse_first_rows
from sddist.pipeline.inspecting import examine_table
from sddist.progress import Progress
from sddist.spec import Spec
from sddist.tables import open_table

ROLES = {
    "location": "county",
    "group": "race",
    "outcome": "died",
    "exclude": "",
}
COUNTIES = ["007", "01001", "1001", "NA"]


def clean(rows=800):
    rng = np.random.default_rng(1)
    county, is_black = rng.integers(4, size=rows), rng.random(rows) < 0.4
    age = rng.integers(20, 90, rows).astype(float)
    risk = 1 / (1 + np.exp(-(age - 55) / 25 - 0.4 * county * is_black))
    age[rng.random(rows) < 0.05] = np.nan
    return pd.DataFrame(
        {
            "county": np.array(COUNTIES)[county],
            "race": np.where(is_black, "Black", "White"),
            "died": (rng.random(rows) < risk).astype(int),
            "age": age,
            "income": rng.uniform(500, 90_000, rows).round(2),
            "stage": rng.choice(["I", "II", "III"], rows, p=[0.5, 0.3, 0.2]),
        }
    )


def with_column(values, rows=800):
    return clean(rows).assign(x=np.resize(np.array(values, object), rows))


def saved(frame, folder, name="table.csv", **how):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **how)
    return path


def written(text, folder, name="table.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def ranking(data, **options):
    return sddist.rank(data, **ROLES | options).ranking


@cache
def clean_ranking():
    expected = ranking(clean())
    assert sorted(expected["location"]) == COUNTIES and (expected["status"] == "ok").all()
    return expected


def assert_ranks_as(data, expected=None, expected_options=(), **options):
    expected = clean_ranking() if expected is None else ranking(expected, **dict(expected_options))
    pd.testing.assert_frame_equal(ranking(data, **options), expected, atol=1e-6, rtol=0)


def read_all(data, client=None, **options):
    """Return the inventory and the records of each piece."""
    spec = Spec.build(ROLES | options)
    source = open_table(data, spec)
    refuse_first_rows(source, spec)
    with closing(Runner(client, 2)) as runner:
        profiled = profile_table(source, spec, runner, Progress(), spare_bytes=10**9)
        census, pieces = read_records(source, profiled, spec, runner, Progress())
        return census.inventory, [runner.compute(piece) for piece in pieces]


def inspection_of(data, **options):
    spec = Spec.build(ROLES | options)
    with ExitStack() as resources:
        return examine_table(open_table(data, spec), spec, Progress(), resources)[0]


def inventory_of(data, **options):
    return inspection_of(data, **options).inventory


def ledger_of(data, **options):
    return inspection_of(data, **options).ledger


def doubts_of(data, **options):
    return {doubt.code: doubt for doubt in inspection_of(data, **options).doubts}


def column_of(records, name):
    return np.concatenate([getattr(piece, name) for piece in records])


def notices_of(data, **options):
    return {notice.code: notice for notice in inspection_of(data, **options).warnings}


def warnings_of(data, **options):
    return " ".join(map(str, inspection_of(data, **options).warnings))


def advised(message, flag):
    """Return the values that a message offers for an option, as a shell would pass them."""
    offers = re.findall(rf"""{flag} ((?:'[^']*'|"[^"]*")+|\S+?)(?=[.,]?(?:\s|$))""", str(message))
    return [shlex.split(offer)[0] for offer in offers]


def values_of(data, feature, **options):
    inventory, pieces = read_all(data, **options)
    place = [numeric.name for numeric in inventory.numeric].index(feature)
    return np.concatenate([piece.numeric[:, place] for piece in pieces])


def assert_refused(data, *words, **options):
    with pytest.raises(sddist.InputError) as refusal:
        read_all(data, **options)
    for word in words:
        assert word in str(refusal.value)
    return str(refusal.value)
