"""The numbers, dates and times that texts spell. A whole column decides, since `1,200` or `1/2/2020` alone cannot."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from enum import IntEnum
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mark = Literal["decimal point", "decimal comma"]
Spelling = Literal["day first", "month first", Mark]
Numbers = NDArray[np.float64]

MARKS: tuple[Mark, Mark] = "decimal point", "decimal comma"
DAY = 86_400  # seconds
_LEAST_SHARE = 0.9  # Of a column's different texts.
_SAMPLED = 500
_NOTHING = (
    r"(?i)^[(<\[]?(null|none|nil|nan|nat|#?n[./]?a\.?|\\N|unknown|missing|not (available|known|applicable|set)|tb[acd]"
    r"|blank|empty|#(div/0!|value!|ref!|num!|null!|name\?)|0000-00-00[ 0:]*|[^\pL\pN]*)[)>\]]?$"
)

_ZERO = r"^\p{Sc} ?-$|^- ?\p{Sc}$"  # In a spreadsheet's format for accounts.

_UNIT = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_AMOUNT = (
    rf"^(?P<sign>[-+−(]?)(?P<before>{_UNIT})? ?(?P<inner>[-−(]?)(?P<digits>[.,]?\d[\d.,'’ ]*?(?:[eE][-+]?\d\d?)?)"
    rf"(?P<end>[-)]?)(?P<after> ?(?:%|°[CF]?|{_UNIT})| (?:[a-zµ°][\pL/²³]*|[KMGT]B))?(?P<close>\)?)$"
)
_NO_UNIT = r"^(k|bn|mn|mio|hundred|thousand|[a-z]+illion|dozen|lakh|crore|am|pm)$"
_ANY_AMOUNT = (
    rf"^[-+−(]?(?P<before>{_UNIT})? ?-?[.,]?\d[\d.,'’ ]*?"
    rf"(?P<after> ?(?:%|{_UNIT}|[a-zµ°][\pL/²³]*|[KM]B?|[GT]B)| [A-Z]\pL{{0,2}})?\)?$"
)
_ENDING = r"^(st|nd|rd|th|s|am|pm)$"
# More than 15 digits are a code, and would not stay apart as numbers.
_DIGITS = r"^(\d{{0,15}}|[1-9]\d{{0,2}}(({0}\d{{2,3}}){{0,3}}{0}\d{{3}}|([ '’]\d{{3}}){{1,4}}))({1}\d+)?([eE].*)?$"

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?:[-+]\d\d(?::?\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
    r"(?P<year>\d{4})-(?P<month>\d\d)",
    rf"(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?(?: of |[-/ ])?)?{_MONTH},?[-/ ]?(?P<year>\d{{4}})",
    rf"(?P<day>\d\d?)[-/ ]{_MONTH}[-/ ](?P<year>\d\d)",
    rf"{_MONTH}[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<year>\d{{4}})",
)
# With dots, `1.2.10` is more likely a version's number.
_EITHER_ORDER = (
    r"(?P<{}>\d\d?)[-/.](?P<{}>\d\d?)[-/.](?P<year>\d{{4}})",
    r"(?P<{}>\d\d?)/(?P<{}>\d\d?)/(?P<year>\d\d)",
    r"(?P<{}>\d\d)\.(?P<{}>\d\d)\.(?P<year>\d\d)",
)


class ValueType(IntEnum):
    """A date's number is its seconds since 1970, and a time's is those since midnight. Time zones are not applied."""

    THING = 0  # A node that is no value.
    TEXT = 1
    NUMBER = 2
    DATE = 3
    TIME = 4


class Column(NamedTuple):
    """`numbers` has NaN for each text that has none. `unclear` is the position of a text that reads in two ways.

    A column that has such a text stays text.
    """

    type: ValueType
    numbers: Numbers
    unclear: int | None = None


def read_values(
    texts: Sequence[str] | pa.Array, spelling: Spelling | None = None, likely: Mark | None = "decimal point"
) -> Column:
    """The type of a column of trimmed texts, and each one's number. `12%` is 12. `spelling` settles what is unclear.

    `likely` is the mark to take for `9.800` or `1,200` if the column shows none.

    >>> read_values(["1.200,50", "n/a", "7"]).numbers.tolist()
    [1200.5, nan, 7.0]
    """
    given = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    coded = pc.dictionary_encode(given.fill_null(""))
    is_said = says_something(coded.dictionary)
    said = pc.replace_substring_regex(coded.dictionary.filter(is_said), _ZERO, "0")
    sample = sample_of(said)
    is_words = not len(said) or matches(sample, r"\d").mean() < _LEAST_SHARE / 2
    for type_, read in (_READERS | {ValueType.NUMBER: partial(_numbers, likely=likely)}).items():
        if is_words or _share(read(sample, spelling)[0]) < _LEAST_SHARE / 2:
            continue
        found, other = read(said, spelling)
        if _share(found) < _LEAST_SHARE:
            continue
        numbers, differs = np.full(len(is_said), np.nan), np.zeros(len(is_said), bool)
        numbers[is_said], differs[is_said] = found, other is not None and abs(found - other) > 0
        of_text = coded.indices.to_numpy()
        if differs.any():
            return Column(ValueType.TEXT, np.full(len(given), np.nan), int(differs[of_text].argmax()))
        return Column(type_, numbers[of_text])
    return Column(ValueType.TEXT, np.full(len(given), np.nan))


def sample_of(items: Any) -> Any:
    """Some hundreds, evenly spread."""
    return items[:: max(1, len(items) // _SAMPLED)]


def says_something(texts: Sequence[str] | pa.Array) -> NDArray[np.bool_]:
    """False for what stands in for a missing value, such as `null` or `n/a`."""
    given = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    return ~matches(given, _NOTHING) | matches(given, _ZERO)


def shown_mark(texts: pa.Array) -> Mark | None:
    """The decimal mark of a column of numbers, if only one fits it."""
    point, comma = (_share(_numbers(texts, it)[0]) for it in MARKS)
    return None if point == comma else "decimal point" if point > comma else "decimal comma"


def first_of_each_unit(texts: pa.Array) -> list[int]:
    """In a column of amounts, the position at which each unit or currency first stands. In any other, none."""
    sample = sample_of(texts)
    if matches(sample, _ANY_AMOUNT).sum() < max(1, _LEAST_SHARE * says_something(sample).sum()):
        return []
    units = _units(_parts(texts, _ANY_AMOUNT))
    places = np.flatnonzero(matches(units, ".") & ~matches(units, _ENDING))
    return places[np.unique(units.take(places).dictionary_encode().indices, return_index=True)[1]].tolist()


def read_typed(texts: Sequence[str], type_: ValueType) -> Numbers:
    """The numbers of texts whose type is known, as a program writes them. NaN for any other text."""
    if type_ not in _READERS or not texts:
        return np.full(len(texts), np.nan)
    given = pa.array(texts, pa.large_string())
    if type_ == ValueType.NUMBER:
        return _floats(pc.if_else(matches(given, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?\d?)?$"), given, ""))
    found, other = _READERS[type_](given, None)
    return found if other is None else np.where(found == other, found, np.nan)


def plain_text(number: float, type_: ValueType) -> str:
    """A value as programs write it, and `read_typed` reads it: `12`, `0.5`, `2020-03-25T00:00:00` or `14:30:00`."""
    if type_ == ValueType.NUMBER:
        return repr(float(number)).removesuffix(".0")
    moment = datetime(1970, 1, 1) + timedelta(seconds=number)
    return (moment if type_ == ValueType.DATE else moment.time()).isoformat()


# Each reader also returns a second reading, if that is just as likely.
def _numbers(texts: pa.Array, spelling: Spelling | None, likely: Mark | None = None) -> tuple[Numbers, Numbers | None]:
    if matches(texts, r"^-?\d{1,15}(\.(\d\d?|\d{4,}))?$").all() and spelling != "decimal comma":  # Much the fastest.
        return _floats(texts), None
    parts = _parts(texts, _AMOUNT)
    digits, units = parts["digits"], pc.unique(own_units := _units(parts))
    if matches(units, ".").sum() > 1 or matches(units, _NO_UNIT).any():  # Dollars do not compare with euros.
        return np.full(len(texts), np.nan), None
    signs = _joined(*(parts[it] for it in ("sign", "inner", "end", "close")))
    sign = np.select([matches(signs, r"^\+?$"), matches(signs, r"^([-−]|\(\))$")], [1.0, -1.0], np.nan)
    sign[matches(parts["end"], "-") & ~matches(digits, r"[.,]")] = np.nan  # `5.00-` is a debit, and `5-` a range.
    if matches(units, "%").any():  # Beside `12%`, `0.15` may be 15%.
        sign[~matches(own_units, ".") & matches(digits, r"^0?[.,]0*[1-9]")] = np.nan

    def read(group: str, decimal: str) -> Numbers:
        plain = pc.replace_substring(pc.replace_substring_regex(digits, f"[{group} '’]", ""), decimal, ".")
        return sign * _floats(pc.if_else(matches(digits, _DIGITS.format(f"[{group}]", f"[{decimal}]")), plain, ""))

    point, comma = read(",", "."), read(".", ",")
    if spelling in MARKS:
        return point if spelling == "decimal point" else comma, None
    if _share(point) != _share(comma):
        return max(point, comma, key=_share), None
    # A column that pads 1.2 to 1.200 would not leave 950 bare.
    is_bare = matches(digits, r"^\d+$").any()
    padded = {"decimal comma": r"\.\d\d0$", "decimal point": r",\d\d0$"}
    marks = {likely, *(mark for mark, it in padded.items() if is_bare and matches(digits, it).any())} - {None}
    if len(marks) != 1:
        return point, comma
    return point if marks == {"decimal point"} else comma, None


def _units(parts: dict[str, pa.Array]) -> pa.Array:
    return pc.replace_substring_regex(_joined(parts["before"], parts["after"]), r"^ |(\pL\pL)s$", r"\1")


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar("", parts[0].type))


def _dates(texts: pa.Array, spelling: Spelling | None) -> tuple[Numbers, Numbers | None]:
    def read(patterns: Sequence[str], known: Numbers) -> Numbers:
        found = known.copy()
        for pattern in patterns:
            if (rest := np.isnan(found)).any():
                parts = _parts(
                    texts.filter(rest), rf"(?i)^{_WEEKDAY}{pattern}(?:(?:t|,? |,? at ){_CLOCK}|z|[-+]\d\d:\d\d)?$"
                )
                found[rest] = _days(parts) * DAY + _seconds(parts)
        return found

    clear = read(_DATES, np.full(len(texts), np.nan))
    day_first, month_first = (
        read([it.format(*order) for it in _EITHER_ORDER], clear) for order in (("day", "month"), ("month", "day"))
    )
    if spelling in ("day first", "month first"):
        return day_first if spelling == "day first" else month_first, None
    only_day, only_month = (np.isnan(month_first) > np.isnan(day_first)), (np.isnan(day_first) > np.isnan(month_first))
    if only_day.any() != only_month.any():
        return day_first if only_day.any() else month_first, None
    # It shows neither order, or both.
    return np.where(only_month, month_first, day_first), np.where(only_day, day_first, month_first)


def _times(texts: pa.Array, _: Spelling | None) -> tuple[Numbers, None]:
    parts = _parts(texts, f"(?i)^{_CLOCK}$")
    return np.where(matches(parts["hour"], "."), _seconds(parts), np.nan), None


_READERS: dict[ValueType, Callable[[pa.Array, Spelling | None], tuple[Numbers, Numbers | None]]] = {
    ValueType.NUMBER: _numbers,
    ValueType.DATE: _dates,
    ValueType.TIME: _times,
}


def _days(parts: dict[str, pa.Array]) -> Numbers:
    """Since 1970, or NaN where there is no such day."""
    named = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(parts["month"], 0, 3)), pa.array(_MONTHS))
    month = np.fmax(_floats(parts["month"]), named.to_numpy(zero_copy_only=False) + 1.0)
    year, day = _floats(parts["year"]), np.nan_to_num(_floats(parts["day"]), nan=1) if "day" in parts else 1
    year = year + matches(parts["year"], r"^\d\d$") * np.where(year < 50, 2000, 1900)
    months = np.nan_to_num((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    first, following = (it.astype("datetime64[D]").astype(np.float64) for it in (months, months + 1))
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists, first + day - 1, np.nan)


def _seconds(parts: dict[str, pa.Array]) -> Numbers:
    hour, minute, second = (np.nan_to_num(_floats(parts[it])) for it in ("hour", "minute", "second"))
    hour = np.where(matches(parts["half"], "."), hour % 12 + 12 * matches(parts["half"], "[pP]"), hour)
    return np.where(hour < 24, hour * 3600 + minute * 60 + second, np.nan)


def _parts(texts: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """Each named group, which is empty where a text does not match."""
    found = pc.extract_regex(texts, pattern)
    return {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found: NDArray[Any] = pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
    return found


def _floats(texts: pa.Array) -> Numbers:
    plain = pc.if_else(matches(texts, r"^[-+]?\.?\d"), texts, "nan")
    return np.array(plain.cast(pa.float64()))


def _share(numbers: Numbers) -> float:
    return 1 - float(np.isnan(numbers).mean())
