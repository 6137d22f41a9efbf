"""Users' text inside a card, where it must stay text."""

import json
import re

from tellapart.storage.errors import printable

# A colon before slashes and the dot of "www." are what make a bare address a link.
_ACTIVE = re.compile(r"[\\`*_\[\]|#~${}]|:(?=//)|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Markdown(str):
    """Text that is already safe to put in a card as it is."""


def one_line(value: object) -> str:
    return printable(re.sub(r"\s+", " ", str(value)))


def escaped(value: object) -> str:
    if isinstance(value, Markdown):
        return value
    return _ACTIVE.sub(r"\\\g<0>", one_line(value)).translate(_ENTITIES)


def shell_block(command: str) -> Markdown:
    """A code block whose fence is longer than any run of backticks in `command`."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return Markdown(f"{fence}bash\n{printable(command)}\n{fence}")


def python_string(text: str) -> Markdown:
    literal = json.dumps(text) if text.isascii() else repr(text)
    return Markdown(literal.replace("`", r"\x60"))
