"""Users' text, made safe to show."""

import re
from collections.abc import Collection

# Controls but tab and line feed, marks of direction, line separators, and halves of characters.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that none of it can steer a terminal."""
    return _CONTROL.sub(lambda match: _spelt_out(match[0]), text)


def first_few(names: Collection[str]) -> str:
    """A list that may be long, as in "a, b, c and 12 more"."""
    return ", ".join(sorted(names)[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def _spelt_out(character: str) -> str:
    # JSON leaves those from DEL upwards as they are, and in this form it still reads them back.
    return character.encode("unicode_escape").decode() if character < " " else f"\\u{ord(character):04x}"
