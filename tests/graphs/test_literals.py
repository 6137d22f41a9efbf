from datetime import UTC, datetime
from math import nan

import numpy as np
import pytest

from tellapart.graphs.literals import ValueType, read_values


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["007", "12", "-3.5"], [7, 12, -3.5]),
        (["1,200", "950"], [1200, 950]),
        (["1,200", "1,200,300.5", "1,20,000"], [1200, 1200300.5, 120000]),
        (["1.200,50", "1.200", "0,5"], [1200.5, 1200, 0.5]),
        (["1,200", "2,5"], [1.2, 2.5]),
        (["3.141", "2", "1e-05", ".5"], [3.141, 2, 1e-5, 0.5]),
        (["1 200,5", "−4"], [1200.5, -4]),
        (["$9.99", "-$1", "($2.50)", "3"], [9.99, -1, -2.5, 3]),
        (["$(2,000.00)", "$ -", "$5", "(null)"], [-2000, 0, 5, nan]),
        (["(5.0%)", "(3.2)%", "1"], [-5, -3.2, 1]),
        (["1,200.00-", "3"], [-1200, 3]),
        (["-5°C", "3 °C"], [-5, 3]),
        (["9,99 €", "12 €"], [9.99, 12]),
        (["1 second", "344 seconds", "2"], [1, 344, 2]),
        (["12%", "0.5 %"], [12, 0.5]),
        (["1", "null", "N/A", "", "-", "?", "#DIV/0!", "1"], [1, nan, nan, nan, nan, nan, nan, 1]),
        ([*"123456789", "about ten"], [*range(1, 10), nan]),
    ],
)
def test_a_column_of_numbers_is_read_as_it_is_spelt(texts, numbers):
    column = read_values(texts)
    assert (column.type, column.unclear) == (ValueType.NUMBER, None)
    np.testing.assert_array_equal(column.numbers, numbers)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["null"],
        ["1984", "Emma", "2001"],
        ["$5", "€5"],
        ["12%", "0.15"],
        ["5-", "-(6)"],
        ["5 kg", "500 g"],
        ["2 million", "900000"],
        ["1.2.10", "1.3.11"],
        ["117-66-8129", "555 1234", "(12"],
        ["12345678901234567890"],
        ["2021-02-30", "2021-13-01"],
        ["45:10"],
    ],
)
def test_other_columns_are_text(texts):
    column = read_values(texts)
    assert (column.type, column.unclear, len(column.numbers)) == (ValueType.TEXT, None, len(texts))
    assert np.isnan(column.numbers).all()


@pytest.mark.parametrize(
    "texts",
    [
        ["1999-02-01", "2020-03-25T14:30:00Z"],
        ["1999/2/1", "2020-03-25 14:30:00.000+01:00"],
        ["1999-02-01", "2020-03-25 14:30 CET"],
        ["1/2/1999", "25/3/2020 14:30"],
        ["2/1/99", "3/25/20 2:30 PM"],
        ["01.02.1999", "25.03.2020, 14:30"],
        ["1st of February 1999", "25-MAR-20 14:30"],
        ["Feb. 1, 1999", "Wednesday, March 25th, 2020 at 2:30 p.m."],
        ["February 1999", "25 Mar 2020 14:30"],
    ],
)
def test_every_spelling_of_dates_gives_the_same_values(texts):
    column = read_values(texts)
    assert column.type == ValueType.DATE
    expected = [datetime(1999, 2, 1, tzinfo=UTC), datetime(2020, 3, 25, 14, 30, tzinfo=UTC)]
    assert column.numbers.tolist() == [it.timestamp() for it in expected]


def test_times_are_seconds_since_midnight():
    column = read_values(["00:32", "12:05 am", "1:00:01 PM"])
    assert (column.type, column.numbers.tolist()) == (ValueType.TIME, [1920, 300, 46801])


@pytest.mark.parametrize("texts", [["1/1/1970", "1/2/1970"], ["13/1/1970", "1/2/1970", "1/13/1970"]])
def test_dates_that_do_not_show_their_order_stay_text_until_it_is_given(texts):
    column = read_values(texts)
    assert (column.type, column.unclear) == (ValueType.TEXT, 1)
    assert [read_values(texts[1:2], it).numbers[0] / 86400 for it in ("day first", "month first")] == [31, 1]


@pytest.mark.parametrize(
    ("texts", "likely"),
    [(["1,200"], None), (["1.200"], None), (["1.200", "950"], "decimal point"), (["1,200", "950"], "decimal comma")],
)
def test_a_mark_that_may_be_decimal_gives_no_value_until_it_is_told(texts, likely):
    column = read_values(texts, likely=likely)
    assert (column.type, column.unclear, np.isnan(column.numbers).all()) == (ValueType.TEXT, 0, True)
    assert {read_values(texts, it).numbers[0] for it in ("decimal point", "decimal comma")} == {1.2, 1200}
