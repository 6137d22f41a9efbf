"""The errors that users are meant to see, and their own text made safe to show."""

import re
from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message says where, what and what to do; the command line prints it and exits 2."""


class ColumnsError(InputError):
    """A table lacks the columns that were looked for, or leaves it open which they are."""


class NoTableError(InputError):
    """A file has no rows, or no columns."""


class DamagedError(InputError):
    """A stored file is missing, or is no longer what was written."""


class WriteError(InputError, OSError):
    """An output could not be written, as on a full disk."""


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
