import doctest

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sddist
from sddist import api
from sddist.spec import NOT_FOR_PAIRS, OPTIONS
from sddist.spec.keywords import CompareOptions, RankOptions
from sddist.spec.placement import COMMAND_ONLY
from tests.synthetic import assert_same_scores, plant, ranked

TABLE = plant([300] * 4).table


def test_the_public_surface():
    assert dir(sddist) == sorted(
        ["InputError", "Result", "RunError", "__version__", "compare", "load", "rank"]
    )
    assert {name for name in dir(ranked(TABLE)) if not name.startswith("_")} == {
        *("ranking", "models", "drivers", "summary", "exclusions", "run"),
        *(
            "overall",
            "curves",
            "shapes",
            "explained",
            "periods",
            "robustness",
            "subgroups",
            "cells",
        ),
        *("differences", "predict_proba", "plot", "save"),
    }


def test_an_editor_knows_every_keyword():
    keywords = OPTIONS.keys() - {"location", "group", "outcome", *COMMAND_ONLY}
    assert RankOptions.__optional_keys__ == keywords
    assert CompareOptions.__optional_keys__ == keywords - set(NOT_FOR_PAIRS)


def test_the_docstrings_examples_run():
    failed, tried = doctest.testmod(api)
    assert tried and not failed


@pytest.mark.parametrize(
    "convert", [pa.table, pl.from_pandas, lambda table: dd.from_pandas(table, npartitions=3)]
)
def test_every_kind_of_table_gives_one_result(convert):
    assert_same_scores(ranked(convert(TABLE)), ranked(TABLE))


def test_a_saved_result_loads_whole_and_predicts_alike(tmp_path):
    before = TABLE.copy()
    result = ranked(TABLE)
    result.save(tmp_path / "out")
    loaded = sddist.load(tmp_path / "out")
    assert_same_scores(loaded, result, atol=0)
    assert (loaded.predict_proba(TABLE) == result.predict_proba(TABLE)).all()
    pd.testing.assert_frame_equal(TABLE, before)


def test_compare_is_a_ranking_of_one_location():
    table = TABLE.assign(place="everywhere")
    sets = [
        table[table["side"] == side].drop(columns=["place", "side"]) for side in ("ref", "other")
    ]
    pair, one = sddist.compare(*sets, outcome="event"), ranked(table)
    pd.testing.assert_frame_equal(*(r.ranking.select_dtypes("number") for r in (pair, one)))
    assert list(pair.differences["term"]) == pair.run["encoding"]["terms"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerence": 0.1}, "tolerance"),
        ({"folds": 1}, "folds"),
        ({"select": "auc"}, "accuracy"),
        ({"reference": "nobody"}, "nobody"),
        ({"outcome": "evnt"}, "'event'"),
        ({"direction": "higher", "rank_by": "sdd"}, "no direction"),
        ({"deadline": "1h"}, "command line"),
    ],
)
def test_bad_options_raise_input_error(options, message):
    with pytest.raises(sddist.InputError, match=message):
        ranked(TABLE, **options)
