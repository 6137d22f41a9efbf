"""The numbers, dates and times in a question. Unlike a column, it cannot settle `4/08/2017`, so both readings stay."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta
from text_to_num import text2num

from tellapart.graphs.literals import ValueType


class Reading(NamedTuple):
    """One value if `low == high`. Otherwise, all from `low` up to but not including `high`."""

    type: ValueType
    low: float
    high: float


class Quantity(NamedTuple):
    """What `question[start:end]` may mean."""

    start: int
    end: int
    readings: tuple[Reading, ...]


_EPOCH = datetime(1970, 1, 1)
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "m": 10**6, "mn": 10**6, "bn": 10**9}

_YEAR = r"(?:1\d|2[01])\d\d"
_MONTH = "(?:{})\\.?".format("|".join(name for names in parser.parserinfo.MONTHS for name in names))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DAY_OF_MONTH = rf"(?:the )?{_DAY}(?: of |[-/ ]){_MONTH}|{_MONTH} (?:the )?{_DAY}"
_CLOCK = r"\d\d?(?::\d\d){0,2} ?[ap](?:\.m\.?|m)|\d\d?(?::\d\d){1,2}"
_DATE = (
    rf"(?P<day>\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:{_DAY_OF_MONTH})(?:, ?| of |[-/ ])\d{{4}}"
    rf"|(?P<either>\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d))(?:(?:t|,? |,? at )(?P<clock>{_CLOCK})z?)?"
)
_NUMBER = (
    r"(?P<sign>[-−]?)[$€£¥₹]?(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{0,14}|0)(?:\.\d+)?|\.\d+)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})|(?P<suffix>{'|'.join(_SUFFIXES)})| ?%|[$€£¥₹]"
    r"|[kcm]m|[km]g|[kmgt]b|ms|lbs?|ft|mins?|secs?|hrs?)?"
)
_NUMBER_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    rf"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|{'|'.join(_SCALES)})\b"
)


def find_quantities(question: str) -> list[Quantity]:
    """In the question's order. Digits that are part of a code, and dates with no year or that do not exist, are none.

    >>> [it.readings[0].low for it in find_quantities("Which two rooms on floor B2 cost over $1.5k?")]
    [2.0, 1500.0]
    """
    found = []
    for pattern, read in _READERS:
        for match in pattern.finditer(question):
            start, end = match.span()
            with suppress(ValueError, OverflowError):
                if readings := read(match):
                    found.append(Quantity(start, end, tuple(dict.fromkeys(readings))))
            question = question[:start] + "_" * (end - start) + question[end:]  # A date's parts are no numbers.
    return sorted(found)


def _span(start: datetime, length: relativedelta) -> Reading:
    return Reading(ValueType.DATE, (start - _EPOCH).total_seconds(), (start + length - _EPOCH).total_seconds())


def _point(type_: ValueType, value: float | Decimal) -> Reading:
    return Reading(type_, float(value), float(value))


def _day(match: re.Match[str]) -> list[Reading]:
    text, clock = match["day"].lower().replace("the ", ""), match["clock"] or ""
    if short := re.fullmatch(r"(.*/)(\d\d)", text) if match["either"] else None:
        text = f"{short[1]}{datetime.strptime(short[2], '%y').year}"  # dateutil would ask today's date.
    length = relativedelta(seconds=1 if clock.count(":") == 2 else 60) if clock else relativedelta(days=1)
    orders = (True, False) if match["either"] else (False,)
    return [_span(parser.parse(f"{text} {clock.lower()}", default=_EPOCH, dayfirst=it), length) for it in orders]


def _month(match: re.Match[str]) -> list[Reading]:
    return [_span(parser.parse(match[0], default=_EPOCH), relativedelta(months=1))]


def _time(match: re.Match[str]) -> list[Reading]:
    return [_point(ValueType.TIME, (parser.parse(match[0].lower(), default=_EPOCH) - _EPOCH).total_seconds())]


def _decade(match: re.Match[str]) -> list[Reading]:
    digits = match["decade"]
    year = int(digits) if len(digits) == 4 else int(digits) + (1900 if digits >= "30" else 2000)
    years = 100 if year % 100 == 0 and year < 2000 else 10
    return [Reading(ValueType.NUMBER, year, year + years), _span(datetime(year, 1, 1), relativedelta(years=years))]


def _year(match: re.Match[str]) -> list[Reading]:
    return [_point(ValueType.NUMBER, int(match[0])), _span(datetime(int(match[0]), 1, 1), relativedelta(years=1))]


def _number(match: re.Match[str]) -> list[Reading]:
    if re.fullmatch(_YEAR, match[0]):
        return _year(match)
    value = Decimal(match["sign"].replace("−", "-") + match["digits"].replace(",", ""))
    scales = [(_SCALES | _SUFFIXES).get((match["scale"] or match["suffix"] or "").lower(), 1)]
    if match["suffix"] == "m" and match.start("digits") == match.end("sign"):  # With no currency, it may be metres.
        scales.insert(0, 1)
    return [_point(ValueType.NUMBER, value * it) for it in scales]


def _words(match: re.Match[str]) -> list[Reading]:
    return [_point(ValueType.NUMBER, text2num(re.sub("^a ", "one ", match[0].lower()), "en"))]


def _alone(pattern: str) -> re.Pattern[str]:
    """Not joined to more of a code. A hyphen and a word may follow, as in `45-second`."""
    before, after = r"(?<![\w#@+−])(?<![\w)][-/.:])(?<!\d[,()])", r"(?![\w@]|[-/.,:()]\(?\d|\) \d+-\d|-\w*\d)"
    return re.compile(f"{before}(?:{pattern}){after}", re.IGNORECASE)


# Each takes its text away from those after it.
_READERS: tuple[tuple[re.Pattern[str], Callable[[re.Match[str]], list[Reading]]], ...] = (
    (_alone(_DATE), _day),
    (_alone(rf"{_MONTH}(?:,? | of )\d{{4}}|{_YEAR}-(?:0\d|1[0-2])"), _month),
    (_alone(_CLOCK), _time),
    (_alone(rf"(?!\d+ may )(?:{_DAY_OF_MONTH})"), lambda _: []),
    (_alone(r"(?:the )?(?P<decade>(?:1\d|20)\d0|(?:(?<=the )|(?<=['’]))\d0)['’]?s"), _decade),
    (re.compile(rf"(?<!\S){_YEAR}(?=[-–]{_YEAR}\b(?!-))|(?<=(?<!\S){_YEAR}[-–]){_YEAR}\b(?!-)"), _year),
    (_alone(_NUMBER), _number),
    (
        _alone(
            rf"(?:a (?={'|'.join(_SCALES)}))?{_NUMBER_WORD}"
            rf"(?:(?:[- ]|(?:(?<=hundred)|(?<=thousand)) and (?!\w+ hundred|\w+ thousand)){_NUMBER_WORD})*"
        ),
        _words,
    ),
)
