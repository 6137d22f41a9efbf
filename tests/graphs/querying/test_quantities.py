from datetime import UTC, datetime

import pytest

from tellapart.graphs.literals import ValueType
from tellapart.graphs.querying.quantities import find_quantities


def number(value):
    return (ValueType.NUMBER, value, value)


def span(*ends):
    return (ValueType.DATE, *(datetime.fromisoformat(it).replace(tzinfo=UTC).timestamp() for it in ends))


READINGS = {
    "150": [number(150)],
    "-5": [number(-5)],
    "1,200": [number(1200)],
    "$9.99": [number(9.99)],
    "12%": [number(12)],
    "4.1 million": [number(4_100_000)],
    "5k": [number(5000)],
    "800m": [number(800), number(8e8)],
    "$8m": [number(8e6)],
    "Twenty-five": [number(25)],
    "a hundred and five": [number(105)],
    "2003-10-07": [span("2003-10-07", "2003-10-08")],
    "August 22, 2017": [span("2017-08-22", "2017-08-23")],
    "19th Aug. 2017": [span("2017-08-19", "2017-08-20")],
    "the 3rd of May 2020": [span("2020-05-03", "2020-05-04")],
    "19/08/70": [span("1970-08-19", "1970-08-20")],
    "4/08/2017": [span("2017-08-04", "2017-08-05"), span("2017-04-08", "2017-04-09")],
    "December 2010": [span("2010-12-01", "2011-01-01")],
    "2020-05-03T10:15:30": [span("2020-05-03 10:15:30", "2020-05-03 10:15:31")],
    "3 May 2020 at 7 pm": [span("2020-05-03 19:00", "2020-05-03 19:01")],
    "1999": [number(1999), span("1999-01-01", "2000-01-01")],
    "the 1990s": [(ValueType.NUMBER, 1990, 2000), span("1990-01-01", "2000-01-01")],
    "19:49": [(ValueType.TIME, 71_340, 71_340)],
    "7 p.m.": [(ValueType.TIME, 68_400, 68_400)],
}


@pytest.mark.parametrize("text", READINGS)
def test_a_quantity_has_its_place_and_all_its_readings(text):
    assert find_quantities(f"over {text}?") == [(5, 5 + len(text), tuple(READINGS[text]))]


@pytest.mark.parametrize(
    ("question", "texts"),
    [
        ("a 45-second call (under 3.5).", ["45", "3.5"]),
        ("between two and five, in 1990-1995 or the 80s", ["two", "five", "1990", "1995", "the 80s"]),
        ("0-(990)661-7067, 271-78-8919, +1 (780) 428-9482, A5, OL2 6NL, B-52, 1.2.3, 007 or someone", []),
        ("on 30 February 2020, on August 22 or at 25:61", []),
    ],
)
def test_only_whole_quantities_are_found(question, texts):
    assert [question[it.start : it.end] for it in find_quantities(question)] == texts
