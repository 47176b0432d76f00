"""Reading --amount."""

import numpy as np
import pytest

from tests.inspection.looks import offered
from tests.tables import samples
from tests.tables.samples import clean, column_of, saved

AMOUNT = {"outcome": None, "amount": "pay"}


def paid(rows=2000, spread=0.6):
    pay = np.random.default_rng(2).lognormal(7, spread, rows).round(2)
    return clean(rows).drop(columns="died").assign(pay=pay, county=np.arange(rows) % 8)


def warnings(table, **options):
    return samples.notices_of(table, **AMOUNT | options)


def refused(table, *words, **options):
    return samples.assert_refused(table, *words, **AMOUNT | options)


def test_amounts_are_read_as_people_write_them(tmp_path):
    table = paid()
    table.loc[:9, "pay"] = 0
    written = table["pay"].map("${:,.2f}".format).mask(table.index >= 1990, "")
    path = saved(table.assign(pay=written), tmp_path)
    inventory, records = samples.read_all(path, **AMOUNT)
    np.testing.assert_array_equal(column_of(records, "amount"), table["pay"][:1990])
    np.testing.assert_array_equal(column_of(records, "outcome"), table["pay"][:1990] > 0)
    assert inventory.left_out["missing outcome"].sum() == 10
    assert [feature.name for feature in inventory.numeric] == ["age", "income"]


def test_negative_amounts_are_counted_and_their_remedy_works():
    table = paid()
    table.loc[:6, "pay"] = [-9, -9, -9, -8, -8, -1, -1]
    message = refused(table, "7 rows", "'-9'", "losses")
    assert samples.read_all(table, **AMOUNT, **offered(message, "na"))[0].rows.sum() == 1993
    table = paid().assign(pay=lambda t: t["pay"] - 500)
    remedy = offered(refused(table, "losses"), "derive")
    assert samples.read_all(table, **AMOUNT, **remedy)[0].rows.sum() == (table["pay"] >= 0).sum()


@pytest.mark.parametrize("option", ["time", "trials", "positive", "outcome"])
def test_options_of_events_are_refused(option):
    refused(paid(), f"--amount cannot be combined with --{option}", **{option: "age"})


def test_each_kind_of_outcome_points_to_the_other():
    refused(clean(), "--outcome died", amount="died")
    refused(clean().replace({"died": {0: "no", 1: "yes"}}), "--outcome died", amount="died")
    refused(paid().assign(pay=5), "always 5")
    for table in paid(), paid(5000), paid().assign(pay=lambda t: t["pay"] // 200):
        samples.assert_refused(table, "--amount pay", outcome="pay")


def test_ordinary_amounts_raise_no_warning():
    assert not warnings(paid(20_000))


@pytest.mark.parametrize(
    ("spread", "rows", "value", "code"),
    [
        (0.6, 1, 5e6, "far_values"),
        (0.6, 1, 45_000, "one_amount_decides"),
        (1.0, 40, 9999, "amounts_like_codes"),
    ],
)
def test_a_wild_amount_is_remarked_and_never_quoted_in_what_is_shared(spread, rows, value, code):
    table = paid(spread=spread)
    table.loc[: rows - 1, "pay"] = value
    warning = warnings(table)[code]
    assert code not in warnings(table, **offered(warning, "na"))
    assert rows > 1 or f"{value:.0f}" not in str(warning.without_counts())


def test_blanks_that_may_be_zeros_are_remarked():
    table = paid().assign(pay=lambda t: t["pay"].mask(t.index % 10 == 0))
    remedy = offered(warnings(table)["blank_amounts"], "derive")
    assert samples.read_all(table, **AMOUNT, **remedy)[0].rows.sum() == 2000
